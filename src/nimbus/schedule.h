/* The master's decisions: when a kill or a rebalance ends, which nodes count, and so what policy/placement.h
 * is asked. It does no I/O and reads no clock. It remembers nodes and heartbeats; the topologies are the
 * caller's. */
#pragma once

#include "policy/liveness.h"
#include "policy/shape.h"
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

/* Its shape, likewise. */
const Shape *schedule_shape(Schedule *schedule, const TopologyRecord *topology);

/* What was measured of a topology, in this run or an earlier one, as policy/costs.h takes it. It is copied.
 * Until it is ripe, it only tells of the topology's load when others are placed. */
void schedule_set_measured(Schedule *schedule, const TopologyRecord *topology, json_object *components,
                           bool is_ripe);

/* ---- Draining nodes. They get no new workers. Those of a topology without recovery modes move at once. ----
 */

void schedule_set_draining(Schedule *schedule, const char *node_id, bool is_draining);
bool schedule_is_draining(const Schedule *schedule, const char *node_id);

/* Why a topology's workers are still on draining nodes, as of the last round. */
typedef enum {
    DEPARTURE_WAITING,  /* for a kill, a rebalance or a grace to end, or for the next round; or none is there
                         */
    DEPARTURE_VACATING, /* its workers have been told to move the tasks away */
    DEPARTURE_ALONE,    /* it recovers, and has no worker elsewhere to take its state */
    DEPARTURE_STRANDED, /* no free slot has room for them */
} Departure;

Departure schedule_departure(Schedule *schedule, const TopologyRecord *topology);

/* The worker at this place in the layout is vacated, so the next round may move it. */
void schedule_release(Schedule *schedule, const TopologyRecord *topology, unsigned site);

/* ---- Rounds ---- */

typedef struct {
    enum {
        DECISION_REMOVE,
        DECISION_END_REBALANCE,
        DECISION_PLACE,   /* its layout or its whereabouts change */
        DECISION_EXPLAIN, /* only the shortfall changes, so nothing is to be stored */
    } kind;
    TopologyRecord *topology;
    TopologyRecord *wanted; /* what it becomes, owned by the decision; NULL for a removal */
    char *cause;            /* for the log, if a worker was lost, silent or drained; also owned */
    char *reasons;          /* likewise, if it has costs and is placed anew */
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

/* Where a rebalance with no options would put one of the topologies, if it has costs to be placed by;
 * otherwise NULL. The caller owns the result, and *reasons. Nothing changes. */
Layout *schedule_foresee(Schedule *schedule, const GPtrArray *topologies, TopologyRecord *topology, Nanos now,
                         char **reasons);
