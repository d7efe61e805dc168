/* The methods of thrift/extras.thrift. */
#include "base/error.h"
#include "nimbus/handler.h"
#include "nimbus/reports_fields.h"
#include "supervisor/desk_logs.h"
#include "worker/query.h"

#include <wire_extras.h>

static bool check_version(int version, GError **error)
{
    return version == WIRE_EXTRAS_VERSION ||
           error_set(error, ERROR_INVALID,
                     "it speaks version %d of Bora's own calls, not %d: use the `bora` of its release",
                     WIRE_EXTRAS_VERSION, version);
}

/* ---- Workers ---- */

static void describe_failures(json_object *worker, const WorkerReport *report)
{
    conf_set_int(worker, "failures", report->failures);
    conf_set_int(worker, "failures_in_a_row", report->failures_in_a_row);
    conf_set_bool(worker, "looping", worker_report_is_looping(report));
    if (report->failure == NULL)
        return;
    g_autofree char *failure = g_utf8_make_valid(report->failure, -1);
    conf_set_string(worker, "failure", failure);
    conf_set_int(worker, "failed_secs_ago", fields_secs_since(report->failed_ms));
    if (report->failed_component != NULL)
        conf_set_string(worker, "failed_component", report->failed_component);
}

/* A worker's entry in the answer, and the question that will complete it. */
typedef struct {
    json_object *worker;
    Query query;
} Inquiry;

static Inquiry begin_inquiry(const Service *service, const TopologyRecord *record)
{
    g_autoptr(WorkerReport) report = roster_find(service->roster, record->id);
    json_object *worker = json_object_new_object();
    conf_set_string(worker, "host", service->hostname);
    conf_set_int(worker, "port", record->port);
    describe_failures(worker, report);
    if (report->pid == 0)
        return (Inquiry){worker, {.socket = -1}};
    conf_set_int(worker, "pid", report->pid);
    conf_set_int(worker, "uptime_secs", fields_uptime_secs(report));
    g_autoptr(json_object) question = json_object_new_object();
    conf_set_string(question, "ask", "components");
    return (Inquiry){worker, query_send(report->dir, question)};
}

/* All are asked before any is waited for. */
static char *describe_workers(const Service *service, TopologyRecord *const *records, unsigned count)
{
    g_autoptr(json_object) workers = json_object_new_object();
    g_autofree Inquiry *inquiries = g_new(Inquiry, count);
    unsigned n_inquiries = 0;
    for (unsigned i = 0; i < count; i++) {
        if (records[i]->port == 0)
            continue;
        inquiries[n_inquiries] = begin_inquiry(service, records[i]);
        json_object_object_add(workers, records[i]->id, inquiries[n_inquiries++].worker);
    }
    for (unsigned i = 0; i < n_inquiries; i++) {
        json_object *figures = query_receive(inquiries[i].query, NULL);
        if (figures != NULL)
            json_object_object_add(inquiries[i].worker, "figures", figures);
    }
    return g_strdup(conf_text(workers));
}

static gboolean bora_workers(WireExtrasIf *call, char **result, gint32 version, const char *id,
                             WireNotAlive **not_alive, GError **error)
{
    if (!check_version(version, error))
        return handler_refuse(error);
    if (*id == '\0') {
        g_autoptr(GPtrArray) records = master_topologies(handler_master(call));
        *result = describe_workers(handler_service(call), (TopologyRecord **)records->pdata, records->len);
        return true;
    }
    g_autoptr(TopologyRecord) record = master_find(handler_master(call), BY_ID, id, error);
    if (record == NULL)
        return handler_refuse_topology(not_alive, error);
    *result = describe_workers(handler_service(call), &record, 1);
    return true;
}

static gboolean bora_tap(WireExtrasIf *call, char **result, gint32 version, const char *id, const char *text,
                         WireNotAlive **not_alive, GError **error)
{
    g_autoptr(json_object) question = check_version(version, error) ? conf_parse(text, error) : NULL;
    g_autoptr(TopologyRecord) record =
        question != NULL ? master_find(handler_master(call), BY_ID, id, error) : NULL;
    if (record == NULL)
        return handler_refuse_topology(not_alive, error);

    conf_set_string(question, "ask", "tap");
    g_autoptr(json_object) answer = roster_ask(handler_service(call)->roster, id, question, error);
    if (answer == NULL && !g_error_matches(*error, BORA_ERROR, ERROR_NOT_FOUND))
        return handler_refuse(error);
    g_clear_error(error);
    *result = answer != NULL ? g_utf8_make_valid(conf_text(answer), -1) : g_strdup("{\"away\":true}");
    return true;
}

/* ---- Logs ---- */

static char *find_logs(const Service *service, const char *topology, bool *may_grow)
{
    g_autoptr(TopologyRecord) record = master_find(service->master, BY_ID, topology, NULL);
    if (record == NULL)
        record = master_find(service->master, BY_NAME, topology, NULL);
    char *id = record != NULL ? g_strdup(record->id) : desk_logs_find(service->artifacts_dir, topology);
    g_autoptr(WorkerReport) report = roster_find(service->roster, id != NULL ? id : "");
    *may_grow = record != NULL || report->pid != 0;
    return id;
}

static gboolean bora_list_logs(WireExtrasIf *call, WireLogListing **result, gint32 version,
                               const char *topology, WireNotAlive **not_alive, GError **error)
{
    if (!check_version(version, error))
        return handler_refuse(error);
    /* Known before the sizes are, so that those of a log that cannot grow are final. */
    bool may_grow;
    char *id = find_logs(handler_service(call), topology, &may_grow);
    if (id == NULL) {
        error_set(error, ERROR_NOT_FOUND, "there is no topology '%s', and no logs of one", topology);
        return handler_refuse_topology(not_alive, error);
    }
    (*result)->topology_id = id;
    (*result)->may_grow = may_grow;
    g_autoptr(GPtrArray) files = desk_logs_list(handler_service(call)->artifacts_dir, id);
    for (unsigned i = 0; i < files->len; i++) {
        const FoundLog *file = files->pdata[i];
        g_ptr_array_add((*result)->files,
                        g_object_new(WIRE_TYPE_LOG_FILE, "key", file->key, "size", file->size, NULL));
    }
    return true;
}

static gboolean bora_read_log(WireExtrasIf *call, WireLogPiece **result, gint32 version,
                              const WireLogRange *range, GError **error)
{
    (*result)->bytes = g_byte_array_set_size(g_byte_array_new(), CLAMP(range->size, 0, WIRE_LOG_PIECE_SIZE));
    return (check_version(version, error) &&
            desk_logs_read(handler_service(call)->artifacts_dir, range->topology_id, range->key,
                           range->offset, (*result)->bytes, error)) ||
           handler_refuse(error);
}

static void install(void *handler_class, G_GNUC_UNUSED void *data)
{
    WireExtrasHandlerClass *class = handler_class;
    class->bora_workers = bora_workers;
    class->bora_tap = bora_tap;
    class->bora_list_logs = bora_list_logs;
    class->bora_read_log = bora_read_log;
}

const ServicePart extras_service = SERVICE_PART(extras, Extras, install);
