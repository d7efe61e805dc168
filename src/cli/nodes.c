/* `bora nodes`: the cluster's masters and supervisors. It makes only Storm's calls. */
#include "cli/output.h"
#include "cli/remote.h"
#include "insight/table.h"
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

static double capacity_of(const WireSupervisorSummary *node, const char *resource)
{
    const double *amount = g_hash_table_lookup(node->total_resources, resource);
    return amount != NULL ? *amount : 0;
}

/* ---- For a program ---- */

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
    present_set_figure(object, "cpu_percent", capacity_of(node, DEMAND_CPU));
    present_set_figure(object, "used_cpu_percent", node->used_cpu);
    present_set_figure(object, "memory_mb", capacity_of(node, DEMAND_MEMORY));
    present_set_figure(object, "used_memory_mb", node->used_memory);
    return object;
}

static void print_json(const WireClusterSummary *cluster)
{
    json_object *masters = json_object_new_array(), *supervisors = json_object_new_array();
    for (unsigned i = 0; i < cluster->masters->len; i++)
        json_object_array_add(masters, describe_master(cluster->masters->pdata[i]));
    for (unsigned i = 0; i < cluster->supervisors->len; i++)
        json_object_array_add(supervisors, describe_supervisor(cluster->supervisors->pdata[i]));
    g_autoptr(json_object) object = json_object_new_object();
    json_object_object_add(object, "masters", masters);
    json_object_object_add(object, "supervisors", supervisors);
    output_json(object);
}

/* ---- For a person ---- */

static void print_masters(const GPtrArray *masters)
{
    g_autoptr(Table) table = table_new((const char *const[]){"MASTER", "ROLE", ">UPTIME", NULL});
    for (unsigned i = 0; i < masters->len; i++) {
        const WireNimbusSummary *master = masters->pdata[i];
        g_autofree char *uptime = present_duration(master->uptime_secs);
        table_add(table, "%s:%d", master->host, master->port);
        table_add(table, "%s", master->is_leader ? "leader" : "standby");
        table_add(table, "%s", uptime);
    }
    g_autofree char *text = table_text(table);
    output_write(text);
}

static void print_supervisors(const GPtrArray *supervisors)
{
    g_autoptr(Table) table = table_new(
        (const char *const[]){"SUPERVISOR", ">SLOTS", ">CPU %", ">MEMORY MB", ">UPTIME", "ID", NULL});
    for (unsigned i = 0; i < supervisors->len; i++) {
        const WireSupervisorSummary *node = supervisors->pdata[i];
        g_autofree char *uptime = present_duration(node->uptime_secs);
        table_add(table, "%s%s", node->host, node->blacklisted ? " (blacklisted)" : "");
        table_add(table, "%d of %d", node->n_used_slots, node->n_slots);
        table_add(table, "%.0f of %.0f", node->used_cpu, capacity_of(node, DEMAND_CPU));
        table_add(table, "%.0f of %.0f", node->used_memory, capacity_of(node, DEMAND_MEMORY));
        table_add(table, "%s", uptime);
        table_add(table, "%s", node->id);
    }
    g_autofree char *text = table_text(table);
    output_write("\n");
    output_write(text);
}

static void show_nodes(const Remote *remote, G_GNUC_UNUSED void *options, GError **error)
{
    g_autoptr(WireClusterSummary) cluster = remote_cluster(remote, error);
    if (cluster == NULL)
        return;
    g_ptr_array_sort(cluster->masters, masters_by_address);
    g_ptr_array_sort(cluster->supervisors, supervisors_by_host);
    if (remote->json) {
        print_json(cluster);
        return;
    }
    print_masters(cluster->masters);
    if (cluster->supervisors->len > 0)
        print_supervisors(cluster->supervisors);
    else
        output_note(
            "no supervisor is registered: start `bora supervisor` with this cluster's ZooKeeper settings");
}

int command_nodes(int argc, char **argv)
{
    const RemoteSpec spec = {
        .command = {.name = "nodes",
                    .summary =
                        "Lists the masters and the supervisors, with the slots, CPU and memory that are "
                        "assigned on each.",
                    .details = "Example:\n  bora nodes --json | jq -r '.masters[] | select(.leader).host'\n"},
        .json_help = "Print a JSON object",
        .run = show_nodes,
    };
    return remote_run(&spec, NULL, argc, argv);
}
