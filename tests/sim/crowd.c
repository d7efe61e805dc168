#include "sim/crowd.h"

#include "policy/shape.h"

#define SMALL_WORKERS 10

static void add_topology(Crowd *crowd, unsigned n_workers, bool reserves)
{
    g_autoptr(json_object) amounts = reserves ? conf_parse("{\"memory.mb\":256}", NULL) : NULL;
    g_autoptr(Shape) shape = shape_new();
    shape_add(shape, &(Part){"__acker", true, {0, n_workers}, n_workers, NULL, NULL, false});
    shape_add(shape, &(Part){"spout", false, {0, n_workers}, n_workers, NULL, NULL, false});
    shape_add(shape, &(Part){"bolt", false, {0, 3 * n_workers}, 3 * n_workers, NULL, amounts, false});
    TopologyRecord record = {.id = g_strdup_printf("topology-%u", crowd->topologies->len),
                             .n_workers = (int)n_workers,
                             .shape = shape_to_text(shape),
                             .status = STATUS_ACTIVE};
    g_ptr_array_add(crowd->topologies, g_memdup2(&record, sizeof record));
}

void crowd_init(Crowd *crowd, unsigned n_nodes)
{
    *crowd = (Crowd){.schedule = schedule_new((Patience){120 * SECOND, 30 * SECOND}),
                     .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_record_free),
                     .topologies = g_ptr_array_new_with_free_func((GDestroyNotify)topology_record_free)};
    schedule_grant_grace(crowd->schedule, 0, 0);
    for (unsigned i = 0; i < n_nodes; i++) {
        NodeRecord node = {.id = g_strdup_printf("node-%u", i),
                           .host = g_strdup_printf("host-%u", i),
                           .ports = g_array_new(false, false, sizeof(int)),
                           .capacity = g_strdup("{\"memory.mb\":4096}")};
        g_array_append_vals(node.ports, (int[]){6700, 6701, 6702, 6703}, 4);
        g_ptr_array_add(crowd->nodes, g_memdup2(&node, sizeof node));
    }
    add_topology(crowd, n_nodes, false);
    for (unsigned i = 0; i < (CROWD_WORKERS_PER_NODE - 1) * n_nodes / SMALL_WORKERS; i++)
        add_topology(crowd, SMALL_WORKERS, i % 2 == 0);
}

void crowd_clear(Crowd *crowd)
{
    schedule_free(crowd->schedule);
    g_ptr_array_unref(crowd->nodes);
    g_ptr_array_unref(crowd->topologies);
}

unsigned crowd_idle(Crowd *crowd)
{
    unsigned n_writes = 0;
    for (Nanos wait = 0; wait == 0;) {
        g_autoptr(GArray) decisions = schedule_decide(crowd->schedule, crowd->topologies, 0, 0, &wait);
        for (unsigned i = 0; i < decisions->len; i++) {
            const Decision *decision = &g_array_index(decisions, Decision, i);
            topology_record_swap(decision->topology, decision->wanted);
        }
        n_writes += decisions->len;
    }
    return n_writes;
}

unsigned crowd_place_all(Crowd *crowd)
{
    schedule_set_nodes(crowd->schedule, crowd->nodes);
    return crowd_idle(crowd);
}

unsigned crowd_lose_node(Crowd *crowd)
{
    g_ptr_array_remove_index_fast(crowd->nodes, 0);
    return crowd_place_all(crowd);
}

/* To half its workers, or back to all of them. */
unsigned crowd_rebalance_largest(Crowd *crowd)
{
    TopologyRecord *largest = crowd->topologies->pdata[0];
    int n_nodes = (int)crowd->nodes->len;
    largest->status = STATUS_REBALANCING;
    largest->rebalance =
        (PendingRebalance){.status = STATUS_ACTIVE,
                           .n_workers = largest->n_workers > n_nodes / 2 ? n_nodes / 2 : n_nodes,
                           .shape = g_strdup(largest->shape)};
    return crowd_idle(crowd);
}
