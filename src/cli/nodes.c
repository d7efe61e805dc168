/* `bora nodes`: the cluster's masters and supervisors. It works with Storm's master too. */
#include "insight/nodes.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "insight/table.h"
#include "store/demand.h"

#include <wire_extras_types.h>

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

/* Bora's master blacklists the nodes that are draining. Storm's has other reasons, and knows no such call. */
static const char *describe_mark(const Remote *remote, const WireSupervisorSummary *node)
{
    if (!node->blacklisted)
        return "";
    g_autofree char *text = NULL;
    const Call call = {"boraDrain",
                       {[1] = {.text = node->id}, {.integer = &(int32_t){WIRE_DRAIN_ORDER_REPORT}}},
                       .result.text = &text};
    g_autoptr(GError) error = NULL;
    if (!extras_call(remote->client, call, &error))
        return " (blacklisted)";
    return node->n_used_slots > 0 ? " (draining)" : " (drained)";
}

static void print_supervisors(const Remote *remote, const GPtrArray *supervisors)
{
    g_autoptr(Table) table = table_new(
        (const char *const[]){"SUPERVISOR", ">SLOTS", ">CPU %", ">MEMORY MB", ">UPTIME", "ID", NULL});
    for (unsigned i = 0; i < supervisors->len; i++) {
        const WireSupervisorSummary *node = supervisors->pdata[i];
        g_autofree char *uptime = present_duration(node->uptime_secs);
        table_add(table, "%s%s", node->host, describe_mark(remote, node));
        table_add(table, "%d of %d", node->n_used_slots, node->n_slots);
        table_add(table, "%.0f of %.0f", node->used_cpu, nodes_capacity(node, DEMAND_CPU));
        table_add(table, "%.0f of %.0f", node->used_memory, nodes_capacity(node, DEMAND_MEMORY));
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
    nodes_sort(cluster);
    if (remote->json) {
        g_autoptr(json_object) nodes = nodes_json(cluster);
        output_json(nodes);
        return;
    }
    print_masters(cluster->masters);
    if (cluster->supervisors->len > 0)
        print_supervisors(remote, cluster->supervisors);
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
