/* The schedule's work grows about as the cluster does. This program has its own build of the schedule, in
 * which the compiler counts every basic block that runs, so the result does not depend on the machine or its
 * load. */
#include "sim/crowd.h"
#include "unit/suite.h"

#include <stdio.h>

#define FEW_NODES 125
#define MANY_NODES 2000
#define ALLOWANCE 1.6 /* for the logarithm of sorting: log 2000 / log 125 */

static uint64_t n_blocks;

void __sanitizer_cov_trace_pc(void); /* NOLINT: the compiler chooses the name */
void __sanitizer_cov_trace_pc(void)  /* NOLINT */
{
    n_blocks++;
}

static const struct {
    const char *name;
    unsigned (*happen)(Crowd *crowd);
} events[] = {
    {"placing everything", crowd_place_all},
    {"losing a node", crowd_lose_node},
    {"halving a topology", crowd_rebalance_largest},
    {"doubling it", crowd_rebalance_largest},
};

static void count_blocks_per_node(unsigned n_nodes, double *counts)
{
    Crowd crowd;
    crowd_init(&crowd, n_nodes);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        n_blocks = 0;
        ck_assert_uint_gt(events[i].happen(&crowd), 0);
        counts[i] = (double)n_blocks / n_nodes;
        for (unsigned n = 0; n < crowd.topologies->len; n++)
            ck_assert(((const TopologyRecord *)crowd.topologies->pdata[n])->shortfall == NULL);
    }
    crowd_clear(&crowd);
}

START_TEST(the_work_for_each_node_hardly_grows)
{
    double few[G_N_ELEMENTS(events)];
    double many[G_N_ELEMENTS(events)];
    count_blocks_per_node(FEW_NODES, few);
    count_blocks_per_node(MANY_NODES, many);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        printf("%s: %.0f blocks for each of %d nodes, %.0f for each of %d\n", events[i].name, few[i],
               FEW_NODES, many[i], MANY_NODES);
        (void)fflush(stdout);
        ck_assert_double_gt(few[i], 0);
        ck_assert_double_le(many[i], ALLOWANCE * few[i]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_work_for_each_node_hardly_grows);
}
