/* Listens to a container's worker and waits for its end, on the main context. */
#pragma once

#include "supervisor/container.h"

/* A NULL component stands for the worker itself. Each error comes once. */
typedef struct {
    void (*heartbeat)(void *owner);
    void (*error)(void *owner, const char *component, const char *text);
    void (*fatal)(void *owner, const char *component, const char *cause);
    /* From a worker that has just been adopted: what it was last told. */
    void (*orders)(void *owner, bool active, json_object *directives);
    void (*claims)(void *owner, json_object *body);
    /* The last, and the one in which to free the watch. `how` goes on from "the worker". */
    void (*exited)(void *owner, const char *how);
} WatchEvents;

typedef struct Watch Watch;

/* Borrows its arguments. */
Watch *watch_new(const Container *container, const WatchEvents *events, void *owner);
void watch_free(Watch *watch);

/* Never blocks, and drops nothing. */
void watch_send(Watch *watch, const Message *message);
