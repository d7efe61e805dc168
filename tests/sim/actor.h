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
    void (*step)(Actor *actor); /* NULL once it has ended */
    void (*free)(Actor *actor);
};

typedef struct InlineTask InlineTask;
typedef struct SimChild SimChild;

/* The threads of one engine. */
typedef struct {
    Model *model;
    Engine *engine;
    uint64_t shells;
    Flusher *flusher;
    InlineTask *inline_tasks[SIM_MOST_TASKS]; /* by id, as are the children */
    SimChild *children[SIM_MOST_TASKS];
    GPtrArray *actors;
} Crew;

/* Code that runs on its lane's thread, as Java's does. The task's is the crew's to free. */
InlineTask *inline_task_new(Crew *crew, Task *task);
void inline_task_free(InlineTask *task);
Actor *inline_lane_new(Crew *crew, Lane *lane);
Actor *flusher_actor_new(Crew *crew);

/* Real multilang dialogues, with children that dawdle, babble, hang and die. */
Actor *shell_child_new(Crew *crew, Task *task);
Actor *shell_lane_new(Crew *crew, Lane *lane);

/* `shells` has a bit for each component that runs over multilang. */
void crew_init(Crew *crew, Model *model, Engine *engine, uint64_t shells);
void crew_clear(Crew *crew);

/* The one that is to run first. */
Actor *crew_next(Crew *crew);

/* Moves the time on to when it runs. */
void actor_run(Actor *actor);

/* Nothing is queued, pending or unsent, and all credit has come back. */
bool engine_is_drained(const Engine *engine);
