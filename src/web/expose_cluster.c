#include "web/expose_cluster.h"

#include "insight/health.h"

static void expose_node(Exposition *page, const WireSupervisorSummary *node)
{
    g_autofree char *by_host = labels_with("", "host", node->host);
    g_autofree char *labels = labels_with(by_host, "node", node->id);
    expose(page, METRIC_NODE_SLOTS, labels, node->n_slots);
    expose(page, METRIC_NODE_SLOTS_USED, labels, node->n_used_slots);
    expose(page, METRIC_NODE_BLACKLISTED, labels, node->blacklisted);
    expose(page, METRIC_NODE_UPTIME, labels, node->uptime_secs);
}

/* Every state has its series at all times, so that a rule can ask for a 0. */
static void expose_status(Exposition *page, const char *labels, const char *status)
{
    static const char *const statuses[] = {"active", "inactive", "rebalancing", "killed"};
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        g_autofree char *own = labels_with(labels, "status", statuses[i]);
        expose(page, METRIC_TOPOLOGY_STATUS, own, g_ascii_strcasecmp(status, statuses[i]) == 0);
    }
}

static void expose_health(Exposition *page, const char *labels, json_object *state)
{
    g_autofree char *remark = NULL;
    Health health = health_judge(state, &remark);
    for (Health each = HEALTH_HEALTHY; each <= HEALTH_CRASH_LOOP; each++) {
        g_autofree char *own = labels_with(labels, "health", health_name(each));
        expose(page, METRIC_TOPOLOGY_HEALTH, own, each == health);
    }
}

static void expose_topology(Exposition *page, const WireTopologySummary *topology, json_object *state)
{
    g_autofree char *labels = labels_with("", "topology", topology->name);
    expose_status(page, labels, topology->status);
    expose_health(page, labels, state);
    expose(page, METRIC_TOPOLOGY_UPTIME, labels, topology->uptime_secs);
    expose(page, METRIC_TOPOLOGY_TASKS, labels, topology->n_tasks);
    expose(page, METRIC_TOPOLOGY_UNPLACED, labels, conf_int(state, "unplaced", 0));

    json_object *workers = json_object_object_get(state, "workers");
    unsigned n_up = 0;
    for (size_t i = 0; i < conf_length(workers); i++)
        n_up += json_object_object_get(json_object_array_get_idx(workers, i), "figures") != NULL;
    expose(page, METRIC_TOPOLOGY_WORKERS, labels, (double)conf_length(workers));
    expose(page, METRIC_TOPOLOGY_WORKERS_UP, labels, n_up);
}

void expose_cluster(Exposition *page, const WireClusterSummary *cluster, json_object *states)
{
    expose(page, METRIC_CLUSTER_MASTERS, "", cluster->masters->len);
    expose(page, METRIC_CLUSTER_SUPERVISORS, "", cluster->supervisors->len);
    expose(page, METRIC_CLUSTER_TOPOLOGIES, "", cluster->topologies->len);
    for (unsigned i = 0; i < cluster->supervisors->len; i++)
        expose_node(page, cluster->supervisors->pdata[i]);
    for (unsigned i = 0; i < cluster->topologies->len; i++) {
        const WireTopologySummary *topology = cluster->topologies->pdata[i];
        json_object *state = json_object_object_get(states, topology->id);
        if (state != NULL) /* or else it has just gone */
            expose_topology(page, topology, state);
    }
}
