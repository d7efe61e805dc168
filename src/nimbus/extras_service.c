/* The methods of thrift/extras.thrift. */
#include "base/error.h"
#include "nimbus/extras_logs.h"
#include "nimbus/handler.h"

#include <wire_extras.h>

static bool check_version(int version, GError **error)
{
    return version == WIRE_EXTRAS_VERSION ||
           error_set(error, ERROR_INVALID,
                     "it speaks version %d of Bora's own calls, not %d: use the `bora` of its release",
                     WIRE_EXTRAS_VERSION, version);
}

/* ---- Workers ---- */

static int64_t secs_since(int64_t then_ms)
{
    return MAX((g_get_real_time() / 1000 - then_ms) / 1000, 0);
}

static void describe_failures(json_object *worker, const WorkerReport *report)
{
    conf_set_int(worker, "failures", report->failures);
    conf_set_int(worker, "failures_in_a_row", report->failures_in_a_row);
    if (report->failure == NULL)
        return;
    g_autofree char *failure = g_utf8_make_valid(report->failure, -1);
    conf_set_string(worker, "failure", failure);
    conf_set_int(worker, "failed_secs_ago", secs_since(report->failed_ms));
    if (report->failed_component != NULL)
        conf_set_string(worker, "failed_component", report->failed_component);
}

static void add_worker(json_object *workers, const Service *service, const TopologyRecord *record)
{
    if (record->port == 0)
        return;
    g_autoptr(json_object) question = json_object_new_object();
    conf_set_string(question, "ask", "components");
    g_autoptr(WorkerReport) report = roster_find(service->roster, record->id);

    json_object *worker = json_object_new_object();
    json_object_object_add(workers, record->id, worker);
    conf_set_string(worker, "host", service->hostname);
    conf_set_int(worker, "port", record->port);
    describe_failures(worker, report);
    if (report->pid == 0)
        return;
    conf_set_int(worker, "pid", report->pid);
    conf_set_int(worker, "uptime_secs", secs_since(report->started_ms));
    json_object *figures = roster_ask(service->roster, record->id, question, NULL);
    if (figures != NULL)
        json_object_object_add(worker, "figures", figures);
}

static gboolean bora_workers(WireExtrasIf *call, char **result, gint32 version, const char *id,
                             WireNotAlive **not_alive, GError **error)
{
    if (!check_version(version, error))
        return handler_refuse(error);
    g_autoptr(json_object) workers = json_object_new_object();
    if (*id != '\0') {
        g_autoptr(TopologyRecord) record = master_find(handler_master(call), BY_ID, id, error);
        if (record == NULL)
            return handler_refuse_topology(not_alive, error);
        add_worker(workers, handler_service(call), record);
    } else {
        g_autoptr(GPtrArray) records = master_topologies(handler_master(call));
        for (unsigned i = 0; i < records->len; i++)
            add_worker(workers, handler_service(call), records->pdata[i]);
    }
    *result = g_strdup(conf_text(workers));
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
    char *id = record != NULL ? g_strdup(record->id) : extras_logs_find(service->artifacts_dir, topology);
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
    g_autoptr(GPtrArray) files = extras_logs_list(handler_service(call)->artifacts_dir, id);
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
            extras_logs_read(handler_service(call)->artifacts_dir, range->topology_id, range->key,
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
