/* Runs C components inside the worker, each executor on a thread. Libraries are never unloaded, so the host
 * lives as long as the process. The thread that makes it makes all these calls, in this order. */
#pragma once

#include "engine/engine.h"
#include "host/host.h"

typedef struct NativeHost NativeHost;

/* After the JVM has started, if there is one. Borrows the context and the engine. */
NativeHost *native_host_new(const HostContext *context, Engine *engine, CustomGrouper custom, GError **error);

/* For each of this worker's components whose command library_is_named_by. Borrows the command. */
bool native_host_load(NativeHost *host, const Component *component, char *const *command, GError **error);

Host *native_host_base(NativeHost *host);
