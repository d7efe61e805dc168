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
