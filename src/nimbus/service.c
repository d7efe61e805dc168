/* The generated processor hands each method an empty result to fill in. A method that returns false sets
 * either one of its declared exceptions or, for an application exception, the GError. */
#include "nimbus/service.h"

#include "base/error.h"
#include "base/log.h"
#include "nimbus/reports.h"
#include "rpc/dispatch.h"

#include <thrift/c_glib/thrift_application_exception.h>
#include <wire_nimbus.h>

/* One for each call. */
typedef struct {
    WireNimbusHandler parent;
    const Service *service;
    const char *dialled;
} Handler;
typedef WireNimbusHandlerClass HandlerClass;

GType handler_get_type(void);
G_DEFINE_TYPE(Handler, handler, WIRE_TYPE_NIMBUS_HANDLER)

static const Service *service_of(WireNimbusIf *call)
{
    return ((Handler *)call)->service;
}

static Master *master_of(WireNimbusIf *call)
{
    return service_of(call)->master;
}

/* ---- Refusals. Each takes the cause from *error, and returns false. ---- */

static bool refuse(GError **error)
{
    (*error)->code = THRIFT_APPLICATION_EXCEPTION_ERROR_INTERNAL_ERROR;
    return false;
}

static void *take_as(GType exception, GError **error)
{
    void *thrown = g_object_new(exception, "message", (*error)->message, NULL);
    g_clear_error(error);
    return thrown;
}

static bool refuse_topology(WireNotAlive **not_alive, GError **error)
{
    if (!g_error_matches(*error, BORA_ERROR, ERROR_NOT_FOUND))
        return refuse(error);
    *not_alive = take_as(WIRE_TYPE_NOT_ALIVE, error);
    return false;
}

static bool refuse_submission(const char *name, WireAlreadyAlive **alive, WireInvalidTopology **invalid,
                              GError **error)
{
    log_warn("nimbus", "refused the topology '%.200s': %.1000s", name, (*error)->message);
    if (g_error_matches(*error, BORA_ERROR, ERROR_EXISTS))
        *alive = take_as(WIRE_TYPE_ALREADY_ALIVE, error);
    else if (g_error_matches(*error, BORA_ERROR, ERROR_INVALID))
        *invalid = take_as(WIRE_TYPE_INVALID_TOPOLOGY, error);
    else
        refuse(error);
    return false;
}

/* ---- The cluster ---- */

static gboolean get_leader(WireNimbusIf *call, WireNimbusSummary **result, G_GNUC_UNUSED GError **error)
{
    reports_leader(*result, service_of(call), ((Handler *)call)->dialled);
    return true;
}

static gboolean get_nimbus_conf(WireNimbusIf *call, char **result, G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_object) private_copy = conf_copy(service_of(call)->conf);
    *result = g_strdup(conf_text(private_copy));
    return true;
}

static gboolean get_cluster_info(WireNimbusIf *call, WireClusterSummary **result,
                                 G_GNUC_UNUSED GError **error)
{
    reports_cluster(*result, service_of(call), ((Handler *)call)->dialled);
    return true;
}

/* ---- Submitting ---- */

static gboolean is_topology_name_allowed(WireNimbusIf *call, gboolean *result, const char *name,
                                         G_GNUC_UNUSED GError **error)
{
    g_autoptr(TopologyRecord) holder = master_find(master_of(call), BY_NAME, name, NULL);
    *result = holder == NULL && submission_check_name(name, NULL);
    return true;
}

static gboolean begin_file_upload(WireNimbusIf *call, char **result, GError **error)
{
    *result = inbox_begin(master_inbox(master_of(call)), clock_now(), error);
    return *result != NULL || refuse(error);
}

static gboolean upload_chunk(WireNimbusIf *call, const char *location, const GByteArray *chunk,
                             GError **error)
{
    return inbox_append(master_inbox(master_of(call)), location, chunk->data, chunk->len, clock_now(),
                        error) ||
           refuse(error);
}

static gboolean finish_file_upload(WireNimbusIf *call, const char *location, GError **error)
{
    return inbox_finish(master_inbox(master_of(call)), location, error) || refuse(error);
}

static bool submit(WireNimbusIf *call, const char *name, const char *location, const char *conf,
                   const WireTopology *wire, WireInitialStatus status, GError **error)
{
    if (status != WIRE_INITIAL_STATUS_ACTIVE && status != WIRE_INITIAL_STATUS_INACTIVE)
        return error_set(error, ERROR_INVALID, "the initial status is %d: give ACTIVE or INACTIVE", status);
    const SubmitOptions options = {
        .name = name,
        .jar = location,
        .storm_version = wire->storm_version,
        .active = status == WIRE_INITIAL_STATUS_ACTIVE,
    };
    g_autoptr(Submission) submission = submission_prepare(service_of(call)->conf, conf, wire, error);
    return submission != NULL && master_submit(master_of(call), &options, submission, error);
}

static gboolean submit_topology(WireNimbusIf *call, const char *name, const char *location, const char *conf,
                                const WireTopology *wire, WireAlreadyAlive **alive,
                                WireInvalidTopology **invalid, GError **error)
{
    return submit(call, name, location, conf, wire, WIRE_INITIAL_STATUS_ACTIVE, error) ||
           refuse_submission(name, alive, invalid, error);
}

static gboolean submit_topology_with_opts(WireNimbusIf *call, const char *name, const char *location,
                                          const char *conf, const WireTopology *wire,
                                          const WireSubmitOptions *options, WireAlreadyAlive **alive,
                                          WireInvalidTopology **invalid, GError **error)
{
    return submit(call, name, location, conf, wire, options->initial_status, error) ||
           refuse_submission(name, alive, invalid, error);
}

/* ---- Changing a topology ---- */

static gboolean activate(WireNimbusIf *call, const char *name, WireNotAlive **not_alive, GError **error)
{
    return master_set_active(master_of(call), name, true, error) || refuse_topology(not_alive, error);
}

static gboolean deactivate(WireNimbusIf *call, const char *name, WireNotAlive **not_alive, GError **error)
{
    return master_set_active(master_of(call), name, false, error) || refuse_topology(not_alive, error);
}

static gboolean kill_topology(WireNimbusIf *call, const char *name, WireNotAlive **not_alive, GError **error)
{
    return master_kill(master_of(call), name, NULL, error) || refuse_topology(not_alive, error);
}

static gboolean kill_topology_with_opts(WireNimbusIf *call, const char *name, const WireKillOptions *options,
                                        WireNotAlive **not_alive, GError **error)
{
    const int *wait_secs = options->__isset_wait_secs ? &options->wait_secs : NULL;
    return master_kill(master_of(call), name, wait_secs, error) || refuse_topology(not_alive, error);
}

/* ---- Asking about topologies ---- */

static gboolean get_topology_summaries(WireNimbusIf *call, GPtrArray **result, G_GNUC_UNUSED GError **error)
{
    reports_topologies(*result, service_of(call));
    return true;
}

static bool summarize(WireNimbusIf *call, WireTopologySummary *summary, Lookup lookup, const char *key,
                      GError **error)
{
    g_autoptr(TopologyRecord) record = master_find(master_of(call), lookup, key, error);
    if (record != NULL)
        reports_topology(summary, record);
    return record != NULL;
}

static gboolean get_topology_summary(WireNimbusIf *call, WireTopologySummary **result, const char *id,
                                     WireNotAlive **not_alive, GError **error)
{
    return summarize(call, *result, BY_ID, id, error) || refuse_topology(not_alive, error);
}

static gboolean get_topology_summary_by_name(WireNimbusIf *call, WireTopologySummary **result,
                                             const char *name, WireNotAlive **not_alive, GError **error)
{
    return summarize(call, *result, BY_NAME, name, error) || refuse_topology(not_alive, error);
}

static gboolean get_topology_conf(WireNimbusIf *call, char **result, const char *id, WireNotAlive **not_alive,
                                  GError **error)
{
    g_autoptr(json_object) conf = master_conf(master_of(call), id, error);
    if (conf == NULL)
        return refuse_topology(not_alive, error);
    *result = g_strdup(conf_text(conf));
    return true;
}

static unsigned errors_wanted(const WireInfoOptions *options)
{
    if (options != NULL && options->__isset_errors_wanted && options->errors_wanted != WIRE_ERRORS_WANTED_ALL)
        return options->errors_wanted == WIRE_ERRORS_WANTED_ONE ? 1 : 0;
    return STORE_ERRORS_PER_COMPONENT;
}

static bool inform(WireNimbusIf *call, WireTopologyInfo *info, Lookup lookup, const char *key,
                   const WireInfoOptions *options, GError **error)
{
    g_autoptr(TopologyRecord) record = master_find(master_of(call), lookup, key, error);
    return record != NULL && reports_info(info, service_of(call), record, errors_wanted(options), error);
}

static gboolean get_topology_info(WireNimbusIf *call, WireTopologyInfo **result, const char *id,
                                  WireNotAlive **not_alive, GError **error)
{
    return inform(call, *result, BY_ID, id, NULL, error) || refuse_topology(not_alive, error);
}

static gboolean get_topology_info_by_name(WireNimbusIf *call, WireTopologyInfo **result, const char *name,
                                          WireNotAlive **not_alive, GError **error)
{
    return inform(call, *result, BY_NAME, name, NULL, error) || refuse_topology(not_alive, error);
}

static gboolean get_topology_info_with_opts(WireNimbusIf *call, WireTopologyInfo **result, const char *id,
                                            const WireInfoOptions *options, WireNotAlive **not_alive,
                                            GError **error)
{
    return inform(call, *result, BY_ID, id, options, error) || refuse_topology(not_alive, error);
}

static gboolean get_topology_info_by_name_with_opts(WireNimbusIf *call, WireTopologyInfo **result,
                                                    const char *name, const WireInfoOptions *options,
                                                    WireNotAlive **not_alive, GError **error)
{
    return inform(call, *result, BY_NAME, name, options, error) || refuse_topology(not_alive, error);
}

/* Every method in the IDL needs its line here: the processor calls through these without checking. */
static void handler_class_init(HandlerClass *class)
{
    class->get_leader = get_leader;
    class->get_nimbus_conf = get_nimbus_conf;
    class->get_cluster_info = get_cluster_info;
    class->is_topology_name_allowed = is_topology_name_allowed;
    class->begin_file_upload = begin_file_upload;
    class->upload_chunk = upload_chunk;
    class->finish_file_upload = finish_file_upload;
    class->submit_topology = submit_topology;
    class->submit_topology_with_opts = submit_topology_with_opts;
    class->activate = activate;
    class->deactivate = deactivate;
    class->kill_topology = kill_topology;
    class->kill_topology_with_opts = kill_topology_with_opts;
    class->get_topology_summaries = get_topology_summaries;
    class->get_topology_summary = get_topology_summary;
    class->get_topology_summary_by_name = get_topology_summary_by_name;
    class->get_topology_conf = get_topology_conf;
    class->get_topology_info = get_topology_info;
    class->get_topology_info_by_name = get_topology_info_by_name;
    class->get_topology_info_with_opts = get_topology_info_with_opts;
    class->get_topology_info_by_name_with_opts = get_topology_info_by_name_with_opts;
}

static void handler_init(G_GNUC_UNUSED Handler *handler)
{
}

bool service_answer(void *service, const Request *request, GByteArray *reply)
{
    Handler *handler = g_object_new(handler_get_type(), NULL);
    handler->service = service;
    handler->dialled = request->dialled;
    WireNimbusProcessor *processor = g_object_new(WIRE_TYPE_NIMBUS_PROCESSOR, "handler", handler, NULL);
    bool answered =
        dispatch_call(THRIFT_DISPATCH_PROCESSOR(processor), processor->process_map, request, reply);
    g_object_unref(processor);
    g_object_unref(handler);
    return answered;
}
