/* Finds output that has waited FLOW_LATENCY while its lane cannot flush it: the lane is inside user code, or
 * another thread emitted. A host lends the thread, and does the flushing. */
#pragma once

#include "engine/task.h"
#include "engine/waker.h"

struct Flusher {
    Waker waker;
    atomic_bool wanted;   /* output has begun to wait since it last looked */
    atomic_bool disarmed; /* its thread sleeps with no deadline */
    GPtrArray *tasks;
    unsigned cursor;
};

Flusher *flusher_new(GError **error);
void flusher_free(Flusher *flusher);

/* Before any lane starts. */
void flusher_watch(Flusher *flusher, Task *task);

/* Any thread: some output has begun to wait. */
void flusher_arm(Flusher *flusher);

/* Returns a task whose output is overdue. Otherwise returns NULL, having lowered *deadline to when one will
 * be. A task is returned again FLOW_LATENCY later if its output still waits. */
Task *flusher_next(Flusher *flusher, Nanos now, Nanos *deadline);

/* The same, sleeping until there is one. */
Task *flusher_await(Flusher *flusher);
