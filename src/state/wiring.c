#include "state/wiring.h"

#include "tuple/check.h"

static void add_input(Wiring *wiring, Channel *channel)
{
    Junction *junction = &wiring->junctions[channel->destination->id];
    wiring->places[wiring_number(wiring, channel)] = junction->n_inputs;
    junction->inputs = g_renew(Channel *, junction->inputs, junction->n_inputs + 1);
    junction->inputs[junction->n_inputs++] = channel;
    junction->n_marked += channel_is_marked(channel);
    junction->n_aligned += channel_is_marked(channel) && !channel->is_feedback;
}

void wiring_init(Wiring *wiring, Engine *engine)
{
    uint32_t n_tasks = engine->topology->n_tasks;
    *wiring = (Wiring){.engine = engine, .n_tasks = n_tasks, .junctions = g_new0(Junction, n_tasks + 1)};
    for (uint32_t id = 1; id <= n_tasks; id++) {
        Task *task = engine->tasks[id];
        wiring->junctions[id] = (Junction){.task = task, .first_out = wiring->n_channels};
        wiring->n_channels += task != NULL ? task->n_channels : 0;
    }
    wiring->places = g_new(uint32_t, wiring->n_channels + 1);
    for (uint32_t id = 1; id <= n_tasks; id++) {
        for (uint32_t i = 0; engine->tasks[id] != NULL && i < engine->tasks[id]->n_channels; i++)
            add_input(wiring, &engine->tasks[id]->channels[i]);
    }
}

void wiring_clear(Wiring *wiring)
{
    for (uint32_t id = 1; id <= wiring->n_tasks; id++)
        g_free(wiring->junctions[id].inputs);
    g_free(wiring->junctions);
    g_free(wiring->places);
}

bool batch_suits(const Batch *batch, const Wiring *wiring)
{
    const Channel *channel = wiring_channel(wiring, batch->source, batch->channel);
    return channel != NULL && batch_is_sound(batch) && channel_may_carry(channel, batch);
}
