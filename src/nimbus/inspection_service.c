/* The methods of thrift/inspection.thrift. */
#include "base/error.h"
#include "nimbus/handler.h"
#include "store/log_levels.h"

#include <wire_inspection.h>

/* ---- Code ---- */

static gboolean get_user_topology(WireInspectionIf *call, WireTopology **result, const char *id,
                                  WireNotAlive **not_alive, GError **error)
{
    g_autoptr(json_object) conf = master_code(handler_master(call), id, *result, error);
    return conf != NULL || handler_refuse_topology(not_alive, error);
}

static gboolean get_topology(WireInspectionIf *call, WireTopology **result, const char *id,
                             WireNotAlive **not_alive, GError **error)
{
    g_autoptr(json_object) conf = master_code(handler_master(call), id, *result, error);
    g_autoptr(Topology) graph = conf != NULL ? code_seal(*result, conf, error) : NULL;
    if (graph == NULL)
        return handler_refuse_topology(not_alive, error);
    code_add_system(*result, graph);
    return true;
}

/* Without authentication, every user may see all of it. */
static gboolean get_topology_history(WireInspectionIf *call, WireHistory **result, GError **error)
{
    GPtrArray *ids = master_history(handler_master(call), error);
    if (ids == NULL)
        return handler_refuse(error);
    g_ptr_array_extend_and_steal((*result)->topology_ids, ids);
    (*result)->__isset_topology_ids = true;
    return true;
}

/* ---- Logging ---- */

static gboolean set_log_config(WireInspectionIf *call, const char *id, const WireLogConfig *config,
                               GError **error)
{
    g_autoptr(json_object) changes = log_levels_read_changes(config, wall_clock_ms(), error);
    return (changes != NULL && master_change_log_levels(handler_master(call), id, changes, error)) ||
           handler_refuse(error);
}

static gboolean get_log_config(WireInspectionIf *call, WireLogConfig **result, const char *id, GError **error)
{
    g_autoptr(TopologyRecord) record = master_find(handler_master(call), BY_ID, id, error);
    if (record == NULL)
        return handler_refuse(error);
    log_levels_report(record->log_levels, wall_clock_ms(), *result);
    return true;
}

static gboolean debug(WireInspectionIf *call, const char *name, const char *component, gboolean enable,
                      gdouble percent, WireNotAlive **not_alive, GError **error)
{
    return master_switch_events(handler_master(call), name, component, enable, percent, error) ||
           handler_refuse_topology(not_alive, error);
}

/* ---- Storm's profiler, which is always off ---- */

static gboolean set_worker_profiler(G_GNUC_UNUSED WireInspectionIf *call, GError **error)
{
    error_set(error, ERROR_INVALID,
              "Bora does not profile or restart a worker on request: use jcmd or kill on the pid in its "
              "worker.pid");
    return handler_refuse(error);
}

static gboolean get_component_pending_profile_actions(WireInspectionIf *call,
                                                      G_GNUC_UNUSED GPtrArray **result, const char *id,
                                                      GError **error)
{
    g_autoptr(TopologyRecord) record = master_find(handler_master(call), BY_ID, id, error);
    return record != NULL || handler_refuse(error);
}

static void install(void *handler_class, G_GNUC_UNUSED void *data)
{
    WireInspectionHandlerClass *class = handler_class;
    class->get_topology = get_topology;
    class->get_user_topology = get_user_topology;
    class->get_topology_history = get_topology_history;
    class->set_log_config = set_log_config;
    class->get_log_config = get_log_config;
    class->debug = debug;
    class->set_worker_profiler = set_worker_profiler;
    class->get_component_pending_profile_actions = get_component_pending_profile_actions;
}

const ServicePart inspection_service = SERVICE_PART(inspection, Inspection, install);
