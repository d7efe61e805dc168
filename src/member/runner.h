/* A thread for work that may block, so that the main context never does. Jobs run one at a time, in order. */
#pragma once

#include <glib.h>

/* It lasts as long as the process: a job may be waiting for the network when that ends. */
typedef struct Runner Runner;

Runner *runner_new(GError **error);

/* Calls `work` on the runner's thread, and then `done` on the default main context. */
void runner_post(Runner *runner, void (*work)(void *job), void (*done)(void *job), void *job);

/* Calls `function` on the default main context, later. Any thread may call. */
void runner_defer(void (*function)(void *data), void *data);
