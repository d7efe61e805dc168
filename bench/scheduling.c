/* Times the master's decisions on clusters of several sizes: scheduling [NODES...]
 *
 * Prints one JSON object for each size, with the least time of several runs. Writing to the store is left
 * out. */
#include "sim/crowd.h"

#include <math.h>
#include <stdio.h>

#define RUNS 5
#define FEWEST_NODES 10
#define MOST_NODES (TOPOLOGY_MAX_TASKS / CROWD_EXECUTORS_PER_WORKER)

static void time_event(unsigned (*happen)(Crowd *crowd), Crowd *crowd, double *least_ms)
{
    Nanos began = clock_now();
    happen(crowd);
    *least_ms = fmin(*least_ms, (double)(clock_now() - began) / MILLISECOND);
}

static void measure(unsigned n_nodes)
{
    double place_ms = INFINITY;
    double idle_ms = INFINITY;
    double loss_ms = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        Crowd crowd;
        crowd_init(&crowd, n_nodes);
        time_event(crowd_place_all, &crowd, &place_ms);
        time_event(crowd_idle, &crowd, &idle_ms);
        time_event(crowd_lose_node, &crowd, &loss_ms);
        crowd_clear(&crowd);
    }
    unsigned n_workers = n_nodes * CROWD_WORKERS_PER_NODE;
    printf("{\"nodes\": %u, \"workers\": %u, \"executors\": %u, \"place_ms\": %.3f, \"loss_ms\": %.3f, "
           "\"idle_ms\": %.3f}\n",
           n_nodes, n_workers, n_workers * CROWD_EXECUTORS_PER_WORKER, place_ms, loss_ms, idle_ms);
}

int main(int argc, char **argv)
{
    static const char *const usual[] = {"125", "250", "500", "1000", "2000", NULL};
    for (const char *const *size = argc > 1 ? (const char *const *)argv + 1 : usual; *size != NULL; size++) {
        guint64 n_nodes;
        if (!g_ascii_string_to_unsigned(*size, 10, FEWEST_NODES, MOST_NODES, &n_nodes, NULL)) {
            g_printerr("scheduling: '%s' is no number of nodes: give %d to %d\n", *size, FEWEST_NODES,
                       MOST_NODES);
            return EXIT_FAILURE;
        }
        measure((unsigned)n_nodes);
    }
    return EXIT_SUCCESS;
}
