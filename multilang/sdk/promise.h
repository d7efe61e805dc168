/* Whether a component's code can keep what its recovery settings promise. Nothing here calls that code. A
 * worker asks this of a library, and a program of itself. */
#pragma once

#include "bora.h"

/* Copies the component of this name, or the only one for NULL. Returns false if there is none. */
bool promise_find_code(const bora_module *module, const char *name, bora_component *code);

bool promise_has_key(const bora_component *code);

/* NULL if it can, or else why not and the remedy. */
const char *promise_fault(const bora_component *code, bool is_stateless, bool takes_snapshots);
