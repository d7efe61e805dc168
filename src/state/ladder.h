/* For each task, the footings that it could go on from, the best first. Private to the rollback. */
#pragma once

#include "state/plan.h"

typedef struct {
    const Wiring *wiring;
    const Geography *geography;
    Report *const *reports; /* by rank; NULL for a worker that is absent */
    const bool *members;
    bool has_absentees;
    const Accord *senior; /* the latest agreement among them; NULL if none stands */
    Horizon horizon;
} Evidence;

typedef struct {
    GPtrArray *offers;  /* all that stand, borrowed */
    GPtrArray *rungs;   /* those to try, in order */
    Offer *last_resort; /* an origin or a blank that is among the rungs; owned */
    Berth berth;        /* as it was */
    bool is_lost;       /* no worker has any of its checkpoints */
} Ladder;

/* `members` is borrowed. */
Evidence evidence_weigh(const Wiring *wiring, const Geography *geography, Report *const *reports,
                        const bool *members);

/* By task. A task with no rungs has to wait. */
Ladder *ladders_build(const Evidence *evidence);
void ladders_free(Ladder *ladders, const Wiring *wiring);

/* NULL if that worker has no such offer. */
const Offer *ladder_find(const Ladder *ladder, Footing footing, uint32_t rank, CheckpointId id);
