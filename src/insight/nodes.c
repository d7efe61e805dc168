#include "insight/nodes.h"

#include "insight/present.h"
#include "store/demand.h"

static int masters_by_address(const void *left, const void *right)
{
    const WireNimbusSummary *a = *(WireNimbusSummary *const *)left, *b = *(WireNimbusSummary *const *)right;
    return g_strcmp0(a->host, b->host) != 0 ? g_strcmp0(a->host, b->host) : a->port - b->port;
}

static int supervisors_by_host(const void *left, const void *right)
{
    const WireSupervisorSummary *a = *(WireSupervisorSummary *const *)left;
    const WireSupervisorSummary *b = *(WireSupervisorSummary *const *)right;
    return g_strcmp0(a->host, b->host) != 0 ? g_strcmp0(a->host, b->host) : g_strcmp0(a->id, b->id);
}

void nodes_sort(WireClusterSummary *cluster)
{
    g_ptr_array_sort(cluster->masters, masters_by_address);
    g_ptr_array_sort(cluster->supervisors, supervisors_by_host);
}

double nodes_capacity(const WireSupervisorSummary *node, const char *resource)
{
    const double *amount = g_hash_table_lookup(node->total_resources, resource);
    return amount != NULL ? *amount : 0;
}

static json_object *describe_master(const WireNimbusSummary *master)
{
    json_object *object = json_object_new_object();
    conf_set_string(object, "host", master->host);
    conf_set_int(object, "port", master->port);
    conf_set_bool(object, "leader", master->is_leader);
    conf_set_int(object, "uptime_secs", master->uptime_secs);
    return object;
}

static json_object *describe_supervisor(const WireSupervisorSummary *node)
{
    json_object *object = json_object_new_object();
    conf_set_string(object, "host", node->host);
    conf_set_string(object, "id", node->id);
    present_set_text(object, "version", node->version);
    conf_set_int(object, "uptime_secs", node->uptime_secs);
    conf_set_bool(object, "blacklisted", node->blacklisted);
    conf_set_int(object, "slots", node->n_slots);
    conf_set_int(object, "used_slots", node->n_used_slots);
    present_set_figure(object, "cpu_percent", nodes_capacity(node, DEMAND_CPU));
    present_set_figure(object, "used_cpu_percent", node->used_cpu);
    present_set_figure(object, "memory_mb", nodes_capacity(node, DEMAND_MEMORY));
    present_set_figure(object, "used_memory_mb", node->used_memory);
    return object;
}

json_object *nodes_json(const WireClusterSummary *cluster)
{
    json_object *masters = json_object_new_array(), *supervisors = json_object_new_array();
    for (unsigned i = 0; i < cluster->masters->len; i++)
        json_object_array_add(masters, describe_master(cluster->masters->pdata[i]));
    for (unsigned i = 0; i < cluster->supervisors->len; i++)
        json_object_array_add(supervisors, describe_supervisor(cluster->supervisors->pdata[i]));
    json_object *object = json_object_new_object();
    json_object_object_add(object, "masters", masters);
    json_object_object_add(object, "supervisors", supervisors);
    return object;
}
