#include "net/crowding.h"

#include "engine/channel.h"

Crowding *crowding_new(const Engine *engine, const Atlas *atlas, uint32_t rank)
{
    Crowding *crowding = g_new0(Crowding, engine->topology->n_cycles);
    for (uint32_t id = 1; crowding != NULL && id <= atlas->n_tasks; id++) {
        bool may_run_it =
            atlas_rank(atlas, id) == rank || (engine->warden != NULL && engine->tasks[id] != NULL);
        if (may_run_it && engine->tasks[id]->cycle != NULL)
            crowding[engine->tasks[id]->cycle - engine->cycles].is_shared = true;
    }
    return crowding;
}

void crowding_forget(Crowding *crowding, const Engine *engine)
{
    for (uint32_t i = 0; i < engine->topology->n_cycles; i++) {
        crowding[i].told = false;
        crowding_hear(crowding, engine, (CrowdingNews){i, false});
    }
}

void crowding_take_news(Crowding *crowding, const Engine *engine, Buffer *news)
{
    for (uint32_t i = 0; i < engine->topology->n_cycles; i++) {
        if (crowding[i].is_shared && crowding[i].told != cycle_is_crowded(engine, &engine->cycles[i])) {
            crowding[i].told = !crowding[i].told;
            *BUFFER_PUSH(news, CrowdingNews) = (CrowdingNews){i, crowding[i].told};
        }
    }
}

bool crowding_hear(Crowding *crowding, const Engine *engine, CrowdingNews news)
{
    if (news.cycle >= engine->topology->n_cycles || news.is_crowded > 1)
        return false;
    if (crowding[news.cycle].heard != news.is_crowded)
        cycle_count_crowded_peer(&engine->cycles[news.cycle], news.is_crowded);
    crowding[news.cycle].heard = news.is_crowded;
    return true;
}
