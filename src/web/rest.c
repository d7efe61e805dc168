#include "web/rest.h"

#include "web/rest_answers.h"

#define TOPOLOGY "/api/v1/topology/*"

const Route rest_routes[] = {
    {ROUTE_GET, "/api/v1/cluster/configuration", rest_configuration},
    {ROUTE_GET, "/api/v1/cluster/summary", rest_cluster},
    {ROUTE_GET, "/api/v1/nimbus/summary", rest_masters},
    {ROUTE_GET, "/api/v1/supervisor/summary", rest_supervisors},
    {ROUTE_GET, "/api/v1/supervisor", rest_supervisor},
    {ROUTE_GET, "/api/v1/owner-resources", rest_owners},
    {ROUTE_GET, "/api/v1/owner-resources/*", rest_owner},
    {ROUTE_GET, "/api/v1/history/summary", rest_history},
    {ROUTE_GET, "/api/v1/topology/summary", rest_topologies},
    {ROUTE_GET, "/api/v1/topology-workers/*", rest_topology_workers},

    {ROUTE_GET, TOPOLOGY, rest_topology},
    {ROUTE_GET, TOPOLOGY "/metrics", rest_topology}, /* as in Storm 2, whatever its manual says */
    {ROUTE_GET, TOPOLOGY "/lag", rest_lag},
    {ROUTE_GET, TOPOLOGY "/visualization", rest_graph},
    {ROUTE_GET, TOPOLOGY "/visualization-init", rest_graph_streams},
    {ROUTE_GET, TOPOLOGY "/component/*", rest_component},
    {ROUTE_GET, TOPOLOGY "/logconfig", rest_log_levels},
    {ROUTE_GET, TOPOLOGY "/profiling/*/*", rest_profile},
    {ROUTE_GET, TOPOLOGY "/profiling/start/*/*", rest_profile},

    {ROUTE_ACTION, TOPOLOGY "/activate", rest_activate},
    {ROUTE_ACTION, TOPOLOGY "/deactivate", rest_deactivate},
    {ROUTE_ACTION, TOPOLOGY "/kill/*", rest_kill},
    {ROUTE_ACTION, TOPOLOGY "/rebalance/*", rest_rebalance},
    {ROUTE_ACTION, TOPOLOGY "/logconfig", rest_change_log_levels},
    {ROUTE_ACTION, TOPOLOGY "/debug/*/*", rest_debug_topology},
    {ROUTE_ACTION, TOPOLOGY "/component/*/debug/*/*", rest_debug_component},
    {0},
};
