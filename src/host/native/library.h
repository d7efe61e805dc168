/* The shared objects that hold C components. Each error is ERROR_INVALID or ERROR_NOT_FOUND, and names the
 * library. */
#pragma once

#include "base/error.h"
#include "sdk/abi.h"

#define LIBRARY_HAS_NO_ENVIRONMENT \
    "code that runs inside the worker has the worker's environment: use topology.environment, not setEnv"

/* Whether the command is one to run inside the worker: a file that ends in .so, or a built-in component. */
bool library_is_named_by(char *const *command);

/* Whether these bytes are a library of components for this worker. It runs nothing. */
bool library_check(GBytes *file, const char *name, GError **error);

/* Checks it and loads it, for good. A relative name is in `resources_dir`. */
const bora_module *library_load(const char *name, const char *resources_dir, GError **error);
