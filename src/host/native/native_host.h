/* Runs C components inside the worker, each lane on a thread. Libraries are never unloaded, so the host
 * lives as long as the process. The thread that makes it makes all these calls, in this order. */
#pragma once

#include "engine/engine.h"
#include "host/host.h"
#include "sdk/abi.h"

typedef struct NativeHost NativeHost;

/* After the JVM has started, if there is one. Borrows the context and the engine. */
NativeHost *native_host_new(const HostContext *context, Engine *engine, CustomGrouper custom, GError **error);

/* For each of this worker's components whose command library_is_named_by. Borrows the command. */
bool native_host_load(NativeHost *host, const Component *component, char *const *command, GError **error);

/* The same for a module that is at hand. `words` are as in an Opening. */
void native_host_add(NativeHost *host, const Component *component, const bora_module *module,
                     const char *const *words);

Host *native_host_base(NativeHost *host);
