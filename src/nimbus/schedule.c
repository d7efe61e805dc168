#include "nimbus/schedule.h"

static int64_t due_ms(const TopologyRecord *topology)
{
    return topology->status == STATUS_KILLED        ? topology->remove_ms
           : topology->status == STATUS_REBALANCING ? topology->rebalance.due_ms
                                                    : INT64_MAX;
}

/* Takes the first free port at or after *next, or returns 0. */
static int take_port(const GArray *ports, GHashTable *free_ports, unsigned *next)
{
    while (*next < ports->len) {
        int port = g_array_index(ports, int, (*next)++);
        if (g_hash_table_remove(free_ports, GINT_TO_POINTER(port)))
            return port;
    }
    return 0;
}

GArray *schedule_decide(const GPtrArray *topologies, const GArray *ports, int64_t now_ms)
{
    g_autoptr(GHashTable) free_ports = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < ports->len; i++)
        g_hash_table_add(free_ports, GINT_TO_POINTER(g_array_index(ports, int, i)));

    GArray *decisions = g_array_new(false, false, sizeof(Decision));
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (unsigned i = 0; i < topologies->len; i++) {
        TopologyRecord *topology = topologies->pdata[i];
        bool is_due = due_ms(topology) <= now_ms;
        if (is_due && topology->status == STATUS_REBALANCING)
            g_array_append_vals(decisions, &(Decision){.kind = DECISION_END_REBALANCE, .topology = topology},
                                1);
        if (is_due && topology->status == STATUS_KILLED)
            g_array_append_vals(decisions, &(Decision){.kind = DECISION_REMOVE, .topology = topology}, 1);
        else if (!g_hash_table_remove(free_ports, GINT_TO_POINTER(topology->port)))
            g_ptr_array_add(waiting, topology);
    }

    unsigned next = 0;
    for (unsigned i = 0; i < waiting->len; i++) {
        TopologyRecord *topology = waiting->pdata[i];
        int port = topology->status != STATUS_KILLED ? take_port(ports, free_ports, &next) : 0;
        if (port != topology->port)
            g_array_append_vals(decisions,
                                &(Decision){.kind = DECISION_MOVE, .topology = topology, .port = port}, 1);
    }
    return decisions;
}

int64_t schedule_deadline_ms(const GPtrArray *topologies)
{
    int64_t deadline = INT64_MAX;
    for (unsigned i = 0; i < topologies->len; i++)
        deadline = MIN(deadline, due_ms(topologies->pdata[i]));
    return deadline;
}
