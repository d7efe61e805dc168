/* The store's operations. Each change writes only the znodes that differ, since supervisors watch them. */
#include "base/error.h"
#include "base/log.h"
#include "store/zookeeper_state.h"

const char *const zookeeper_piece_dirs[N_PIECES] = {
    [PIECE_BASE] = ZNODE_STORMS,
    [PIECE_ASSIGNMENT] = ZNODE_ASSIGNMENTS,
    [PIECE_CREDENTIALS] = ZNODE_CREDENTIALS,
    [PIECE_LOG_LEVELS] = ZNODE_LOG_CONFIGS,
    [PIECE_WHEREABOUTS] = ZNODE_WHEREABOUTS,
    [PIECE_DOCUMENT] = ZNODE_TOPOLOGIES,
};

/* If ZooKeeper turns out to differ from memory, someone has edited it by hand. A new term reads it again. */
static bool commit(ZookeeperStore *self, const ZooBatch *batch, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (fence_commit(self->fence, batch, &failure))
        return true;
    if (failure->code == ERROR_NOT_FOUND || failure->code == ERROR_EXISTS ||
        failure->code == ERROR_CONFLICT) {
        log_warn("nimbus", "reading the state again, because %s", failure->message);
        fence_break(self->fence);
        return error_set(error, ERROR_UNAVAILABLE, "%s, and nothing was changed: try again",
                         failure->message);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* NULL contents remove it. */
static void set_znode(ZooBatch *batch, const char *path, bool exists, GBytes *contents)
{
    if (contents != NULL && exists)
        zoo_batch_write(batch, path, contents, ZOO_ANY_VERSION);
    else if (contents != NULL)
        zoo_batch_add(batch, path, contents, ZOO_MODE_PERSISTENT);
    else if (exists)
        zoo_batch_remove(batch, path, ZOO_ANY_VERSION);
}

/* ---- The ledger ---- */

static void write_ledger(ZooBatch *batch, json_object *ledger)
{
    g_autoptr(GBytes) contents = document_pack(ledger);
    zoo_batch_write(batch, ZNODE_LEDGER, contents, ZOO_ANY_VERSION);
}

static void keep_ledger(ZookeeperStore *self, json_object *ledger)
{
    json_object_put(self->ledger);
    self->ledger = json_object_get(ledger);
}

static bool replace_ledger(ZookeeperStore *self, json_object *ledger, GError **error)
{
    g_autoptr(ZooBatch) batch = fence_batch(self->fence);
    write_ledger(batch, ledger);
    if (!commit(self, batch, error))
        return false;
    keep_ledger(self, ledger);
    return true;
}

static bool next_number(Store *store, int64_t *number, GError **error)
{
    ZookeeperStore *self = (ZookeeperStore *)store;
    g_autoptr(json_object) ledger = conf_copy(self->ledger);
    *number = conf_count(ledger, "submissions") + 1;
    conf_set_int(ledger, "submissions", *number);
    return replace_ledger(self, ledger, error);
}

static json_object *ledger_with(json_object *ledger, const char *id)
{
    json_object *longer = conf_copy(ledger);
    json_object *ids = conf_as_list(json_object_object_get(longer, "history"));
    json_object_array_add(ids, json_object_new_string(id));
    if (json_object_array_length(ids) > STORE_HISTORY_LENGTH)
        json_object_array_del_idx(ids, 0, 1);
    json_object_object_add(longer, "history", ids);
    return longer;
}

static GPtrArray *list_ids(Store *store, const char *key)
{
    g_auto(GStrv) ids = conf_strings(((ZookeeperStore *)store)->ledger, key);
    GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
    for (char **id = ids; *id != NULL; id++)
        g_ptr_array_add(copies, g_strdup(*id));
    return copies;
}

static GPtrArray *history(Store *store, G_GNUC_UNUSED GError **error)
{
    return list_ids(store, "history");
}

static GPtrArray *draining(Store *store, G_GNUC_UNUSED GError **error)
{
    return list_ids(store, "draining");
}

static bool set_draining(Store *store, const char *node_id, bool is_draining, GError **error)
{
    ZookeeperStore *self = (ZookeeperStore *)store;
    g_autoptr(GPtrArray) before = list_ids(store, "draining");
    json_object *ids = json_object_new_array();
    for (unsigned i = 0; i < before->len; i++)
        if (!g_str_equal(before->pdata[i], node_id))
            json_object_array_add(ids, json_object_new_string(before->pdata[i]));
    if (is_draining)
        json_object_array_add(ids, json_object_new_string(node_id));
    g_autoptr(json_object) ledger = conf_copy(self->ledger);
    json_object_object_add(ledger, "draining", ids);
    return replace_ledger(self, ledger, error);
}

/* ---- Topologies ---- */

static void entry_free(void *pointer)
{
    Entry *entry = pointer;
    topology_record_free(entry->record);
    g_free(entry);
}

static Entry *find_entry(const ZookeeperStore *self, const char *id)
{
    for (unsigned i = 0; i < self->entries->len; i++) {
        Entry *entry = self->entries->pdata[i];
        if (g_str_equal(entry->record->id, id))
            return entry;
    }
    return NULL;
}

static GPtrArray *topologies(Store *store, GError **error)
{
    const ZookeeperStore *self = (ZookeeperStore *)store;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)topology_record_free);
    for (unsigned i = 0; i < self->entries->len; i++) {
        const Entry *entry = self->entries->pdata[i];
        if (entry->is_stray) {
            error_set(error, ERROR_INVALID, "%s has not been taken over from Storm's Nimbus",
                      entry->record->id);
            return NULL;
        }
        g_ptr_array_add(records, topology_record_copy(entry->record));
    }
    return g_steal_pointer(&records);
}

static bool differs(Piece piece, const TopologyRecord *old, const TopologyRecord *new)
{
    switch (piece) {
    case PIECE_BASE:
        return old->status != new->status || old->remove_ms != new->remove_ms ||
               old->revision != new->revision || old->n_workers != new->n_workers ||
               g_strcmp0(old->shape, new->shape) != 0 ||
               g_strcmp0(old->event_switches, new->event_switches) != 0;
    case PIECE_ASSIGNMENT:
        return g_strcmp0(old->layout, new->layout) != 0 || g_strcmp0(old->shape, new->shape) != 0;
    case PIECE_CREDENTIALS:
        return g_strcmp0(old->credentials, new->credentials) != 0;
    case PIECE_LOG_LEVELS:
        return g_strcmp0(old->log_levels, new->log_levels) != 0;
    case PIECE_WHEREABOUTS:
        return g_strcmp0(old->whereabouts, new->whereabouts) != 0;
    default:
        return true;
    }
}

/* NULL if there is to be no such znode. */
static GBytes *pack(Piece piece, const TopologyRecord *record)
{
    if (piece == PIECE_BASE || piece == PIECE_ASSIGNMENT) {
        g_autoptr(GObject) wire = piece == PIECE_BASE ? G_OBJECT(record_to_base(record, wall_clock_ms()))
                                                      : G_OBJECT(zookeeper_assignment(record));
        return wire != NULL ? znode_pack(wire) : NULL;
    }
    if (piece == PIECE_WHEREABOUTS)
        return zookeeper_pack_whereabouts(record->whereabouts);
    if (piece == PIECE_DOCUMENT) {
        g_autoptr(json_object) document = record_to_document(record);
        return document_pack(document);
    }
    g_autoptr(json_object) field =
        record_field_read(piece == PIECE_CREDENTIALS ? record->credentials : record->log_levels);
    return piece == PIECE_CREDENTIALS ? znode_pack_credentials(field) : znode_pack_log_levels(field);
}

static void set_piece(ZooBatch *batch, Entry *entry, Piece piece, const char *id, GBytes *contents)
{
    g_autofree char *path = znode_path(zookeeper_piece_dirs[piece], id);
    set_znode(batch, path, entry->has[piece], contents);
    entry->has[piece] = contents != NULL;
}

static void add_dir(ZooBatch *batch, const char *parent, const char *id)
{
    g_autofree char *path = znode_path(parent, id);
    zoo_batch_add(batch, path, NULL, ZOO_MODE_PERSISTENT);
}

static bool put_topology(Store *store, const TopologyRecord *record, GError **error)
{
    static const TopologyRecord nothing;
    ZookeeperStore *self = (ZookeeperStore *)store;
    Entry *entry = find_entry(self, record->id);
    Entry next = entry != NULL ? *entry : (Entry){0};
    g_autoptr(ZooBatch) batch = fence_batch(self->fence);
    g_autoptr(json_object) ledger = next.has[PIECE_DOCUMENT] ? NULL : ledger_with(self->ledger, record->id);
    if (ledger != NULL)
        write_ledger(batch, ledger);
    if (entry == NULL) {
        add_dir(batch, ZNODE_WORKER_BEATS, record->id);
        add_dir(batch, ZNODE_ERRORS, record->id);
    }
    for (Piece piece = 0; piece < N_PIECES; piece++) {
        if (differs(piece, entry != NULL ? entry->record : &nothing, record)) {
            g_autoptr(GBytes) contents = pack(piece, record);
            set_piece(batch, &next, piece, record->id, contents);
        }
    }
    if (!commit(self, batch, error))
        return false;

    if (ledger != NULL)
        keep_ledger(self, ledger);
    if (entry == NULL) {
        entry = g_new0(Entry, 1);
        g_ptr_array_add(self->entries, entry);
    }
    g_clear_pointer(&entry->record, topology_record_free);
    next.record = topology_record_copy(record);
    g_clear_pointer(&next.record->shortfall, g_free);
    next.is_stray = false;
    *entry = next;
    return true;
}

static bool remove_topology(Store *store, const char *id, GError **error)
{
    ZookeeperStore *self = (ZookeeperStore *)store;
    Entry *entry = find_entry(self, id);
    if (entry == NULL)
        return true;
    Entry next = *entry;
    g_autoptr(ZooBatch) batch = fence_batch(self->fence);
    for (Piece piece = 0; piece < N_PIECES; piece++)
        set_piece(batch, &next, piece, id, NULL);
    if (!commit(self, batch, error))
        return false;

    /* Supervisors may still be writing in these. What remains is for zookeeper_sweep. */
    g_autofree char *errors = znode_path(ZNODE_ERRORS, id);
    g_autofree char *beats = znode_path(ZNODE_WORKER_BEATS, id);
    fence_remove_tree(self->fence, errors, NULL);
    fence_remove_tree(self->fence, beats, NULL);
    g_ptr_array_remove(self->entries, entry);
    return true;
}

/* ---- Blobs ---- */

static char *blob_path(const char *key)
{
    g_autofree char *name = g_uri_escape_string(key, NULL, false);
    return znode_path(ZNODE_BLOB_RECORDS, name);
}

static BlobRecord *read_blob(Zoo *zoo, const char *name, GError **error)
{
    g_autofree char *path = znode_path(ZNODE_BLOB_RECORDS, name);
    g_autoptr(GBytes) contents = zoo_read(zoo, path, NULL, error);
    g_autoptr(json_object) document = contents != NULL ? document_unpack(contents, path, error) : NULL;
    if (document == NULL)
        return NULL;
    return blob_record_copy(&(BlobRecord){.key = (char *)conf_string(document, "key", name),
                                          .version = conf_count(document, "version"),
                                          .acl = (char *)conf_string(document, "acl", "")});
}

static GPtrArray *blobs(Store *store, GError **error)
{
    Zoo *zoo = ((ZookeeperStore *)store)->zoo;
    g_auto(GStrv) names = zoo_list(zoo, ZNODE_BLOB_RECORDS, error);
    if (names == NULL)
        return NULL;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)blob_record_free);
    for (char **name = names; *name != NULL; name++) {
        BlobRecord *record = read_blob(zoo, *name, error);
        if (record == NULL)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return g_steal_pointer(&records);
}

static bool set_blob(ZookeeperStore *self, const char *key, GBytes *contents, GError **error)
{
    g_autofree char *path = blob_path(key);
    g_autoptr(GBytes) earlier = NULL;
    if (!zoo_read_if_any(self->zoo, path, &earlier, NULL, error))
        return false;
    g_autoptr(ZooBatch) batch = fence_batch(self->fence);
    set_znode(batch, path, earlier != NULL, contents);
    return commit(self, batch, error);
}

static bool put_blob(Store *store, const BlobRecord *record, GError **error)
{
    g_autoptr(json_object) document = json_object_new_object();
    conf_set_string(document, "key", record->key);
    conf_set_int(document, "version", record->version);
    conf_set_string(document, "acl", record->acl);
    g_autoptr(GBytes) contents = document_pack(document);
    return set_blob((ZookeeperStore *)store, record->key, contents, error);
}

static bool remove_blob(Store *store, const char *key, GError **error)
{
    return set_blob((ZookeeperStore *)store, key, NULL, error);
}

/* ---- Opening and closing ---- */

static void stray_free(void *pointer)
{
    Stray *stray = pointer;
    topology_record_free(stray->record);
    g_object_unref(stray->base);
    g_free(stray);
}

static void close_store(Store *store)
{
    ZookeeperStore *self = (ZookeeperStore *)store;
    json_object_put(self->ledger);
    g_ptr_array_unref(self->entries);
    g_ptr_array_unref(self->strays);
    g_free(self);
}

Store *zookeeper_store_open(Fence *fence, GError **error)
{
    ZookeeperStore *self = g_new0(ZookeeperStore, 1);
    self->operations = (Store){
        .next_number = next_number,
        .topologies = topologies,
        .put_topology = put_topology,
        .remove_topology = remove_topology,
        .history = history,
        .draining = draining,
        .set_draining = set_draining,
        .profile = zookeeper_profile,
        .put_profile = zookeeper_put_profile,
        .blobs = blobs,
        .put_blob = put_blob,
        .remove_blob = remove_blob,
        .errors = zookeeper_errors,
        .add_error = zookeeper_add_error,
        .close = close_store,
    };
    self->fence = fence;
    self->zoo = fence_zoo(fence);
    self->entries = g_ptr_array_new_with_free_func(entry_free);
    self->strays = g_ptr_array_new_with_free_func(stray_free);
    g_autoptr(Store) store = &self->operations;
    return zookeeper_load(self, error) ? g_steal_pointer(&store) : NULL;
}

const GPtrArray *zookeeper_store_strays(Store *store)
{
    return ((ZookeeperStore *)store)->strays;
}
