/* The running part of a worker: the engine, and the hosts on its lanes. One thread makes these calls. */
#pragma once

#include "base/error.h"
#include "host/host.h"

typedef struct Runtime Runtime;

/* Starts this worker's tasks and links, inactive: no user code is opened until the first activation, unless
 * the topology recovers. A JVM, if one starts, takes over SIGTERM, SIGINT and SIGHUP, so install handlers
 * afterwards. SIGPIPE must be ignored. `context` is borrowed. */
Runtime *runtime_start(const HostContext *context, GError **error);

void runtime_set_active(Runtime *runtime, bool active);

/* Applies directives that have come since those of the context. */
void runtime_direct(Runtime *runtime, json_object *directives);

/* Call this every few seconds. */
void runtime_advance(Runtime *runtime, Nanos now);

/* Lets lanes follow the load. `grants` is borrowed, and NULL unless the supervisor has sent some. Returns
 * when to call it next. */
Nanos runtime_govern(Runtime *runtime, json_object *grants, Nanos now);

/* The `answer` for query_serve, and so called on its thread. */
json_object *runtime_answer(void *pointer, json_object *question, GError **error);

/* Runs the components' cleanup and close, ends the children, lets the JVM run its shutdown hooks, and exits
 * the process. User code that blocks is given up on before the context's stop_limit is up. */
_Noreturn void runtime_exit(Runtime *runtime, int status);
