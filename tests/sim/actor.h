/* A simulated thread. Like a real one it runs only at its deadline or when woken, so a lost wake-up stalls.
 */
#pragma once

#include "engine/flusher.h"
#include "sim/model.h"

typedef struct Actor Actor;
struct Actor {
    Model *model;
    Waker *waker; /* NULL while it is busy, and so cannot be woken */
    Nanos wake_at;
    void (*step)(Actor *actor);
    void (*free)(Actor *actor);
};

/* A lane whose code runs on its own thread, as Java's does. */
Actor *inline_lane_new(Model *model, Lane *lane, Flusher *flusher, Outbox **outboxes);

/* Flushes inline lanes' `outboxes`, which are by task id. */
Actor *flusher_actor_new(Model *model, Flusher *flusher, Outbox **outboxes);

/* A lane of real multilang dialogues, with children that dawdle, babble, hang and die. Adds all their actors.
 */
void shell_lane_add(Model *model, Lane *lane, GPtrArray *actors);

/* The threads of one engine. */
typedef struct {
    Flusher *flusher;
    Outbox *outboxes[SIM_MOST_TASKS];
    GPtrArray *actors;
} Crew;

/* `shells` has a bit for each component that runs over multilang. */
void crew_init(Crew *crew, Model *model, const Engine *engine, uint64_t shells);
void crew_clear(Crew *crew);

/* The one that is to run first. */
Actor *crew_next(Crew *crew);

/* Moves the time on to when it runs. */
void actor_run(Actor *actor);

/* Nothing is queued, pending or unsent, and all credit has come back. */
bool engine_is_drained(const Engine *engine);
