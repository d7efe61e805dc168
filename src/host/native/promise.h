/* Whether a C component's code can keep what its recovery settings promise. Nothing here calls that code. */
#pragma once

#include "base/error.h"
#include "bora.h"
#include "topology/topology.h"

/* The component that libbora would open for this name, which may be NULL. All zeros if there is none. */
bora_component promise_find_code(const bora_module *module, const char *name);

bool promise_check(const Protection *protection, const bora_component *code, GError **error);

static inline bool promise_has_key(const bora_component *code)
{
    return code->key != NULL && code->key[strspn(code->key, ", ")] != '\0';
}
