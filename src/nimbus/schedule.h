/* The master's decisions: when a kill or a rebalance ends, which nodes count, and so what policy/placement.h
 * is asked. It does no I/O and reads no clock. It remembers nodes and heartbeats; the topologies are the
 * caller's. */
#pragma once

#include "policy/liveness.h"
#include "store/store.h"

typedef struct Schedule Schedule;

Schedule *schedule_new(Patience patience);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)

/* These three are as nimbus/master.h describes them. The last says whether to decide again. */
void schedule_set_nodes(Schedule *schedule, const GPtrArray *nodes);
void schedule_grant_grace(Schedule *schedule, Nanos grace, Nanos now);
bool schedule_hear(Schedule *schedule, const char *node_id, const Beat *beats, size_t n_beats, Nanos now);

/* NodeRecord, by id; borrowed until they are set again. */
const GPtrArray *schedule_nodes(const Schedule *schedule);

/* The record's layout, borrowed until the next call with the schedule. One that cannot be read has no sites.
 */
const Layout *schedule_layout(Schedule *schedule, const TopologyRecord *topology);

typedef struct {
    enum {
        DECISION_REMOVE,
        DECISION_END_REBALANCE,
        DECISION_PLACE,
        DECISION_EXPLAIN, /* only the shortfall changes, so nothing is to be stored */
    } kind;
    TopologyRecord *topology;
    TopologyRecord *wanted; /* what it becomes, owned by the decision; NULL for a removal */
    char *cause;            /* for the log, if a worker was lost or silent; also owned */
} Decision;

/* `topologies` are TopologyRecords, oldest first. Returns Decisions to carry out in order. Any but a removal
 * may need what an earlier one frees, so it must be dropped if one has failed. *wait is the time until the
 * next call is due, or NEVER. */
GArray *schedule_decide(Schedule *schedule, const GPtrArray *topologies, Nanos now, int64_t wall_ms,
                        Nanos *wait);

/* `rebalancing` is a copy of one of the topologies, with a rebalance just begun. If that can leave every task
 * in its running worker, this returns the record as it is afterwards, for the caller to own. Otherwise NULL.
 */
TopologyRecord *schedule_regroup(Schedule *schedule, const GPtrArray *topologies, TopologyRecord *rebalancing,
                                 Nanos now);
