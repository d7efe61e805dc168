/* The channels of a topology, numbered alike in every worker, and those that lead to each task. It never
 * changes.
 */
#pragma once

#include "engine/channel.h"
#include "engine/engine.h"

typedef struct {
    Task *task;         /* NULL for one that runs nowhere */
    uint32_t first_out; /* the number of its first channel */
    uint32_t n_inputs;
    uint32_t n_marked;  /* of those */
    uint32_t n_aligned; /* of those: the ones that are not feedback */
    Channel **inputs;   /* by their source */
} Junction;

typedef struct {
    Engine *engine;
    uint32_t n_tasks;
    Junction *junctions; /* by task */
    uint32_t n_channels;
    uint32_t *places; /* by channel number: among its destination's inputs */
} Wiring;

void wiring_init(Wiring *wiring, Engine *engine);
void wiring_clear(Wiring *wiring);

static inline uint32_t wiring_number(const Wiring *wiring, const Channel *channel)
{
    return wiring->junctions[channel->source->id].first_out + channel->index;
}

static inline uint32_t wiring_place(const Wiring *wiring, const Channel *channel)
{
    return wiring->places[wiring_number(wiring, channel)];
}

/* These take any numbers, and return NULL if there is no such thing. */

static inline Task *wiring_task(const Wiring *wiring, uint32_t id)
{
    return id <= wiring->n_tasks ? wiring->junctions[id].task : NULL;
}

static inline Channel *wiring_channel(const Wiring *wiring, uint32_t source, uint32_t index)
{
    Task *task = wiring_task(wiring, source);
    return task != NULL && index < task->n_channels ? &task->channels[index] : NULL;
}

/* Whether a batch from outside this process is one that its channel could carry. */
bool batch_suits(const Batch *batch, const Wiring *wiring);

/* Storm's own components take no part in checkpoints. */
static inline bool channel_is_marked(const Channel *channel)
{
    return !channel->source->component->is_system && !channel->is_aside;
}

/* Progress is counted anew in each view, from one checkpoint of all these tasks. So they need no logs. */
static inline bool task_rolls_back_with_all(const Task *task)
{
    return task->engine->topology->is_timed && !task->component->is_system;
}

static inline const Protection *task_protection(const Task *task)
{
    return &task->component->protection;
}
