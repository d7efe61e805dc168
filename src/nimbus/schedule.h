/* Decides which topology has which slot, and when a kill or a rebalance ends. It does no I/O and reads no
 * clock.
 *
 * A topology keeps its slot for as long as the slot exists. Free slots go to those that have waited longest.
 */
#pragma once

#include "store/store.h"

typedef struct {
    enum {
        DECISION_REMOVE,
        DECISION_END_REBALANCE,
        DECISION_MOVE, /* to `port`; 0 takes away a slot that no longer exists */
    } kind;
    TopologyRecord *topology;
    int port;
} Decision;

/* `topologies` are TopologyRecords, oldest first, and `ports` ints. Returns Decisions to carry out in order:
 * a later one may need the slot that an earlier one frees. */
GArray *schedule_decide(const GPtrArray *topologies, const GArray *ports, int64_t now_ms);

/* When time alone next calls for a decision; INT64_MAX if it never will. */
int64_t schedule_deadline_ms(const GPtrArray *topologies);
