#include "store/zookeeper_records.h"

#include "base/error.h"
#include "base/gzip.h"
#include "policy/shape.h"
#include "store/event_switches.h"

#define MAX_DOCUMENT_BYTES (64U << 20)

GBytes *document_pack(json_object *document)
{
    conf_set_int(document, "format", ZOOKEEPER_STORE_FORMAT);
    const char *text = conf_text(document);
    return gzip_pack(text, strlen(text));
}

json_object *document_unpack(GBytes *contents, const char *path, GError **error)
{
    g_autoptr(GBytes) plain =
        gzip_unpack(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents), MAX_DOCUMENT_BYTES);
    g_autofree char *text =
        plain != NULL ? g_strndup(g_bytes_get_data(plain, NULL), g_bytes_get_size(plain)) : NULL;
    g_autoptr(json_object) document = text != NULL ? conf_parse(text, NULL) : NULL;
    int format = document != NULL ? conf_int(document, "format", 0) : 0;
    if (format == ZOOKEEPER_STORE_FORMAT)
        return g_steal_pointer(&document);
    if (format > ZOOKEEPER_STORE_FORMAT)
        error_set(
            error, ERROR_INVALID,
            "the znode %s is in format %d, newer than this Bora's %d: run the newer Bora, or choose another "
            "storm.zookeeper.root",
            path, format, ZOOKEEPER_STORE_FORMAT);
    else
        error_set(error, ERROR_NOT_FOUND, "the znode %s is damaged: delete it", path);
    return NULL;
}

/* ---- A topology's document ---- */

typedef struct {
    const char *key;
    enum {
        FIELD_TEXT,
        FIELD_INT,
        FIELD_INT64
    } type;
    size_t offset;
} Field;

/* clang-format off */
#define FIELD(member) \
    {#member, _Generic((TopologyRecord){0}.member, char *: FIELD_TEXT, int64_t: FIELD_INT64, default: FIELD_INT), \
     offsetof(TopologyRecord, member)}

/* The keys are stored: renaming a member changes the format. */
static const Field fields[] = {
    FIELD(name), FIELD(owner), FIELD(storm_version), FIELD(topology_version), FIELD(n_tasks), FIELD(n_executors),
    FIELD(n_workers), FIELD(shape), FIELD(demand), FIELD(submitted_ms), FIELD(status), FIELD(remove_ms),
    FIELD(revision), FIELD(placed_secs), FIELD(blob_uses), FIELD(event_switches),
    FIELD(rebalance.due_ms), FIELD(rebalance.status), FIELD(rebalance.revision), FIELD(rebalance.n_workers),
    FIELD(rebalance.n_executors), FIELD(rebalance.shape), FIELD(rebalance.demand), FIELD(rebalance.blob_uses),
};
/* clang-format on */

json_object *record_to_document(const TopologyRecord *record)
{
    json_object *document = json_object_new_object();
    for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        const void *member = (const char *)record + field->offset;
        if (field->type == FIELD_INT)
            conf_set_int(document, field->key, *(const int *)member);
        else if (field->type == FIELD_INT64)
            conf_set_int(document, field->key, *(const int64_t *)member);
        else if (*(char *const *)member != NULL)
            conf_set_string(document, field->key, *(char *const *)member);
    }
    return document;
}

TopologyRecord *record_from_document(json_object *document, const char *id)
{
    TopologyRecord *record = g_new0(TopologyRecord, 1);
    record->id = g_strdup(id);
    for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        void *member = (char *)record + field->offset;
        if (field->type == FIELD_INT)
            *(int *)member = conf_int(document, field->key, 0);
        else if (field->type == FIELD_INT64)
            *(int64_t *)member = conf_count(document, field->key);
        else
            *(char **)member = g_strdup(conf_string(document, field->key, NULL));
    }
    return record;
}

/* ---- Its whereabouts ---- */

GBytes *zookeeper_pack_whereabouts(const char *field)
{
    g_autoptr(json_object) document = record_field_read(field);
    return field != NULL ? document_pack(document) : NULL;
}

json_object *zookeeper_unpack_whereabouts(GBytes *contents, GError **error)
{
    json_object *document = document_unpack(contents, ZNODE_WHEREABOUTS "/ID", error);
    if (document != NULL)
        json_object_object_del(document, "format");
    return document;
}

/* ---- Storm's structs ---- */

static void count_executors(GHashTable *counts, const char *shape_text)
{
    g_autoptr(Shape) shape = shape_from_text(shape_text, NULL);
    for (unsigned i = 0; shape != NULL && i < shape->parts->len; i++) {
        const Part *part = &g_array_index(shape->parts, Part, i);
        g_hash_table_insert(counts, g_strdup(part->id), g_memdup2(&part->n_executors, sizeof(gint32)));
    }
    g_hash_table_insert(counts, g_strdup("__system"), g_new0(gint32, 1));
}

static int secs_until(int64_t due_ms, int64_t now_ms)
{
    return (int)CLAMP((due_ms - now_ms + 999) / 1000, 0, INT_MAX);
}

/* With this, a Storm master that takes over finishes the kill or the rebalance. */
static void describe_wait(WireTopologyBase *base, const TopologyRecord *record, int64_t now_ms)
{
    WirePendingAction *action = base->action;
    if (record->status == STATUS_KILLED) {
        g_object_set(action->kill, "wait_secs", secs_until(record->remove_ms, now_ms), NULL);
        base->__isset_action = action->__isset_kill = true;
    } else if (record->status == STATUS_REBALANCING) {
        const PendingRebalance *next = &record->rebalance;
        g_object_set(action->rebalance, "wait_secs", secs_until(next->due_ms, now_ms), "n_workers",
                     next->n_workers, NULL);
        count_executors(action->rebalance->n_executors, next->shape);
        g_object_set(base, "previous_status", next->status, NULL);
        base->__isset_action = action->__isset_rebalance = action->rebalance->__isset_n_executors = true;
    }
}

WireTopologyBase *record_to_base(const TopologyRecord *record, int64_t now_ms)
{
    WireTopologyBase *base =
        g_object_new(WIRE_TYPE_TOPOLOGY_BASE, "name", record->name, "status", record->status, "n_workers",
                     record->n_workers, "launch_secs", (int)(record->submitted_ms / 1000), "owner",
                     record->owner, "principal", "", NULL);
    if (record->topology_version != NULL)
        g_object_set(base, "topology_version", record->topology_version, NULL);
    count_executors(base->n_executors, record->shape);
    event_switches_report(record->event_switches, base->debug_by_component);
    base->__isset_n_executors = base->__isset_debug_by_component = true;
    describe_wait(base, record, now_ms);
    return base;
}

static void replace(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

bool record_follow_base(TopologyRecord *record, const WireTopologyBase *base, int64_t now_ms, GError **error)
{
    if (base->status < STATUS_ACTIVE || base->status > STATUS_KILLED)
        return error_set(error, ERROR_INVALID, "its status is %d, which is none of Storm's", base->status);
    record->status = (TopologyStatus)base->status;
    if (record->status == STATUS_REBALANCING)
        record->status = base->previous_status == STATUS_INACTIVE ? STATUS_INACTIVE : STATUS_ACTIVE;
    record->remove_ms =
        record->status == STATUS_KILLED ? now_ms + (int64_t)base->action->kill->wait_secs * 1000 : 0;
    replace(&record->name, base->name);
    replace(&record->owner, base->owner != NULL ? base->owner : "");
    replace(&record->topology_version, base->topology_version);
    event_switches_read(&record->event_switches, base->debug_by_component);
    record->n_workers = MAX(base->n_workers, 1);
    if (record->submitted_ms == 0)
        record->submitted_ms = (int64_t)base->launch_secs * 1000;

    /* Its code may have changed too, so whatever files Bora had of it are out of date. */
    record->revision = MAX(record->revision, record->rebalance.revision) + 1;
    g_free(record->rebalance.shape);
    g_free(record->rebalance.demand);
    g_free(record->rebalance.blob_uses);
    record->rebalance = (PendingRebalance){0};
    return true;
}

WireAssignment *zookeeper_assignment(const TopologyRecord *record)
{
    g_autoptr(Layout) layout = record->layout != NULL ? layout_from_text(record->layout, NULL) : NULL;
    if (layout == NULL)
        return NULL;
    WireAssignment *assignment = znode_assignment_from_layout(layout, record->owner);
    g_autoptr(Shape) shape = shape_from_text(record->shape, NULL);
    for (unsigned i = 0; shape != NULL && i < layout->sites->len; i++) {
        g_autoptr(json_object) demand = shape_site_demand(shape, layout->sites->pdata[i]);
        znode_assignment_add_resources(assignment, layout->sites->pdata[i], demand);
    }
    return assignment;
}
