#include "state/geography.h"

#include "base/random.h"

Geography *geography_new(uint32_t n_ranks, uint32_t self, uint32_t n_tasks)
{
    Geography *geography = g_new(Geography, 1);
    *geography = (Geography){n_ranks, self, g_new0(Residence, n_ranks), g_new0(uint32_t, n_tasks + 1),
                             g_new(uint32_t, n_tasks + 1)};
    for (uint32_t id = 0; id <= n_tasks; id++)
        geography->lodgings[id] = RANK_NONE;
    return geography;
}

void geography_free(Geography *geography)
{
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++)
        g_free(geography->residences[rank].name);
    g_free(geography->residences);
    g_free(geography->homes);
    g_free(geography->lodgings);
    g_free(geography);
}

static bool is_open(const Geography *geography, const bool *members, uint32_t rank)
{
    return rank != RANK_NONE && members[rank] && !geography->residences[rank].is_draining;
}

uint32_t geography_wanted(const Geography *geography, const bool *members, const Task *task, uint32_t holder)
{
    const uint32_t choices[] = {geography->lodgings[task->id], geography->homes[task->id], holder,
                                geography_partner(geography, members, task, holder)};
    for (size_t i = 0; i < G_N_ELEMENTS(choices) && task_may_move(task); i++) {
        if (is_open(geography, members, choices[i]))
            return choices[i];
    }
    return holder;
}

/* Each pair of a task and a worker has a score of its own, so that a worker's tasks spread over the others,
 * and one that comes or goes changes only the choices that concern it. */
uint32_t geography_partner(const Geography *geography, const bool *members, const Task *task, uint32_t holder)
{
    uint32_t best = RANK_NONE;
    uint64_t best_score = 0;
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++) {
        const Residence *residence = &geography->residences[rank];
        uint64_t score = (uint64_t)!residence->is_draining << 63 |
                         (uint64_t)(residence->machine != geography->residences[holder].machine) << 62 |
                         random_next(&(Random){(uint64_t)task->id << 32 | rank}) >> 2;
        if (members[rank] && rank != holder && score >= best_score) {
            best = rank;
            best_score = score;
        }
    }
    return best;
}

uint32_t geography_count(const Geography *geography, const bool *members)
{
    uint32_t count = 0;
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++)
        count += members[rank];
    return count;
}

bool geography_is_majority(const Geography *geography, const bool *members)
{
    return 2 * geography_count(geography, members) + members[0] > geography->n_ranks;
}
