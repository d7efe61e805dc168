/* A topology's workers, by the ranks of net/atlas.h, and where tasks and their copies belong among them. */
#pragma once

#include "state/wiring.h"

#define RANK_NONE UINT32_MAX

typedef struct {
    char *name;       /* "node:port" */
    uint32_t machine; /* equal for those on one node */
    bool is_draining;
} Residence;

typedef struct {
    uint32_t n_ranks;
    uint32_t self;
    Residence *residences; /* by rank */
    uint32_t *homes;       /* by task: its rank in the layout, or RANK_NONE */
    uint32_t *lodgings;    /* by task: where the master wants it instead, or RANK_NONE */
} Geography;

/* Every task's home is rank 0, and the residences are blank. */
Geography *geography_new(uint32_t n_ranks, uint32_t self, uint32_t n_tasks);
void geography_free(Geography *geography);

/* A durable log stays behind, and a bolt's history may have to be replayed from it. */
static inline bool task_may_move(const Task *task)
{
    const Protection *protection = task_protection(task);
    return !task->component->is_system && !(protection->is_durable && protection->reach_ms > 0);
}

/* `members` says, by rank, which workers count. */

/* Where a task that runs at `holder` should. */
uint32_t geography_wanted(const Geography *geography, const bool *members, const Task *task, uint32_t holder);

/* Where its copy or twin should be: on another machine if there is one. RANK_NONE if there is no other
 * worker. */
uint32_t geography_partner(const Geography *geography, const bool *members, const Task *task,
                           uint32_t holder);

/* More than half, or just half with the first. No two such sets are apart. */
bool geography_is_majority(const Geography *geography, const bool *members);
uint32_t geography_count(const Geography *geography, const bool *members);
