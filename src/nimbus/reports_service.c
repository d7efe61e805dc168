/* The methods of thrift/reports.thrift. */
#include "nimbus/handler.h"
#include "nimbus/reports.h"

#include <wire_reports.h>

/* ---- The cluster ---- */

static gboolean get_leader(WireReportsIf *call, WireNimbusSummary **result, G_GNUC_UNUSED GError **error)
{
    reports_leader(*result, handler_service(call), handler_dialled(call));
    return true;
}

static gboolean get_nimbus_conf(WireReportsIf *call, char **result, G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_object) private_copy = conf_copy(handler_service(call)->conf);
    *result = g_strdup(conf_text(private_copy));
    return true;
}

static gboolean get_cluster_info(WireReportsIf *call, WireClusterSummary **result,
                                 G_GNUC_UNUSED GError **error)
{
    reports_cluster(*result, handler_service(call), handler_dialled(call));
    return true;
}

/* ---- Asking about topologies ---- */

static gboolean get_topology_summaries(WireReportsIf *call, GPtrArray **result, G_GNUC_UNUSED GError **error)
{
    reports_topologies(*result, handler_service(call));
    return true;
}

static bool summarize(WireReportsIf *call, WireTopologySummary *summary, Lookup lookup, const char *key,
                      GError **error)
{
    g_autoptr(TopologyRecord) record = master_find(handler_master(call), lookup, key, error);
    if (record != NULL)
        reports_topology(summary, record);
    return record != NULL;
}

static gboolean get_topology_summary(WireReportsIf *call, WireTopologySummary **result, const char *id,
                                     WireNotAlive **not_alive, GError **error)
{
    return summarize(call, *result, BY_ID, id, error) || handler_refuse_topology(not_alive, error);
}

static gboolean get_topology_summary_by_name(WireReportsIf *call, WireTopologySummary **result,
                                             const char *name, WireNotAlive **not_alive, GError **error)
{
    return summarize(call, *result, BY_NAME, name, error) || handler_refuse_topology(not_alive, error);
}

static gboolean get_topology_conf(WireReportsIf *call, char **result, const char *id,
                                  WireNotAlive **not_alive, GError **error)
{
    g_autoptr(json_object) conf = master_conf(handler_master(call), id, error);
    if (conf == NULL)
        return handler_refuse_topology(not_alive, error);
    *result = g_strdup(conf_text(conf));
    return true;
}

static unsigned errors_wanted(const WireInfoOptions *options)
{
    if (options != NULL && options->__isset_errors_wanted && options->errors_wanted != WIRE_ERRORS_WANTED_ALL)
        return options->errors_wanted == WIRE_ERRORS_WANTED_ONE ? 1 : 0;
    return STORE_ERRORS_PER_COMPONENT;
}

static bool inform(WireReportsIf *call, WireTopologyInfo *info, Lookup lookup, const char *key,
                   const WireInfoOptions *options, GError **error)
{
    g_autoptr(TopologyRecord) record = master_find(handler_master(call), lookup, key, error);
    return record != NULL && reports_info(info, handler_service(call), record, errors_wanted(options), error);
}

static gboolean get_topology_info(WireReportsIf *call, WireTopologyInfo **result, const char *id,
                                  WireNotAlive **not_alive, GError **error)
{
    return inform(call, *result, BY_ID, id, NULL, error) || handler_refuse_topology(not_alive, error);
}

static gboolean get_topology_info_by_name(WireReportsIf *call, WireTopologyInfo **result, const char *name,
                                          WireNotAlive **not_alive, GError **error)
{
    return inform(call, *result, BY_NAME, name, NULL, error) || handler_refuse_topology(not_alive, error);
}

static gboolean get_topology_info_with_opts(WireReportsIf *call, WireTopologyInfo **result, const char *id,
                                            const WireInfoOptions *options, WireNotAlive **not_alive,
                                            GError **error)
{
    return inform(call, *result, BY_ID, id, options, error) || handler_refuse_topology(not_alive, error);
}

static gboolean get_topology_info_by_name_with_opts(WireReportsIf *call, WireTopologyInfo **result,
                                                    const char *name, const WireInfoOptions *options,
                                                    WireNotAlive **not_alive, GError **error)
{
    return inform(call, *result, BY_NAME, name, options, error) || handler_refuse_topology(not_alive, error);
}

static void install(void *handler_class, G_GNUC_UNUSED void *data)
{
    WireReportsHandlerClass *class = handler_class;
    class->get_leader = get_leader;
    class->get_nimbus_conf = get_nimbus_conf;
    class->get_cluster_info = get_cluster_info;
    class->get_topology_summaries = get_topology_summaries;
    class->get_topology_summary = get_topology_summary;
    class->get_topology_summary_by_name = get_topology_summary_by_name;
    class->get_topology_conf = get_topology_conf;
    class->get_topology_info = get_topology_info;
    class->get_topology_info_by_name = get_topology_info_by_name;
    class->get_topology_info_with_opts = get_topology_info_with_opts;
    class->get_topology_info_by_name_with_opts = get_topology_info_by_name_with_opts;
}

const ServicePart reports_service = SERVICE_PART(reports, Reports, install);
