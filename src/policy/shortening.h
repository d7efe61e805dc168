/* Shortens one topology's critical path. The executors that weigh most on it are each scored with another
 * core, on a neighbour's machine and on the roomiest, by finding the path anew.
 *
 * A core costs no pause, so if one would do, that is left to the supervisor and nothing moves. Otherwise it
 * seeks the fewest moves that together gain enough, and repay their pause. */
#pragma once

#include "policy/stage.h"

#define SHORTENING_LEAST_PART 0.1
/* Batches wait up to this long anyway. */
#define SHORTENING_LEAST_SECS 0.001
#define SHORTENING_MOST_MOVES 3
/* In which a move must save tuples as much time as it costs them. */
#define SHORTENING_HORIZON_SECS 600

typedef struct {
    GArray *steps; /* PathStep, as measured; for the caller to free */
    double secs;
    uint32_t core_for;  /* the executor to which another core would be enough, or SCENE_NONE */
    uint32_t wish;      /* one whose move would, with any others; or SCENE_NONE */
    double wished_secs; /* the path's length after either */
} PathFinding;

/* Makes and settles its moves, if the topology has had none in this round. */
PathFinding shortening_decide(Stage *stage, uint32_t topology);
