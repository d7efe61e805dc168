/* The engine of one worker: its tasks, the channels between them, and the lanes that serve them.
 *
 * It starts no thread, reads no clock of its own accord, and knows nothing of the code that it schedules.
 * Hosts pull work from lanes (lane.h, work.h) and hand back batches and notes (channel.h, task.h). */
#pragma once

#include "engine/lane.h"

/* Components that feed each other. Their channels gate no sender, for that could deadlock. Their joint
 * backlog gates what enters the cycle instead. */
struct Cycle {
    _Atomic uint64_t backlog;
    atomic_bool overflowed;
    GPtrArray *tasks;
};

/* An emit of a task that is `observed`. All is borrowed. */
typedef struct {
    Task *task;
    const Stream *stream;
    const Value *values;
    const uint32_t *channels; /* the indexes of those that took it */
    size_t n_channels;
} Sighting;

typedef struct {
    uint64_t seed;
    /* The worker cannot go on. Called from whichever thread found out. */
    void (*on_failure)(void *context, const Component *component, const char *message);
    void *context;
    /* Called on the emitting thread. May be NULL if no task is ever observed. */
    void (*on_emit)(void *context, const Sighting *sighting);
} EngineOptions;

struct Engine {
    const Topology *topology;
    EngineOptions options;
    Task **tasks; /* by id; NULL for those that do not run here, such as ackers */
    GPtrArray *lanes;
    Cycle *cycles;

    Nanos message_timeout; /* or NEVER */
    SpoutWaits spout_waits;
    uint32_t inbox_capacity;
    uint64_t cycle_limit;
    bool load_aware;

    atomic_bool active;
    atomic_bool stopping;
};

/* Borrows the topology for as long as it lives, and `conf` for this call. */
Engine *engine_new(const Topology *topology, json_object *conf, EngineOptions options, GError **error);

/* Once no thread uses it. */
void engine_free(Engine *engine);

/* Any thread may call these. Tasks start at the first activation; deactivation stops only the spouts'
 * polling. A stop drains nothing. */
void engine_set_active(Engine *engine, bool active);
void engine_stop(Engine *engine);
