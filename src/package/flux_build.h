/* Turns a checked Flux definition into a topology, as far as that can be done without Java. */
#pragma once

#include "package/flux_schema.h"
#include "rpc/code.h"

#include <wire_storm_types.h>

/* A Java component or custom grouping gets code of no bytes, and so does one that is broken. The definition's
 * shell components gain the key "shell". The caller owns the result. */
WireTopology *flux_build(json_object *definition, Problems *problems);

/* After flux_build: whether the definition has any sound class for Java to instantiate. */
bool flux_needs_java(json_object *definition);

/* Whether the component still has no code, in which case its streams are unknown too. */
bool flux_is_unbuilt(const WireComponent *component);

/* The stream of the definition that gives this input, or NULL. */
json_object *flux_find_stream(json_object *definition, const char *to, const char *from,
                              const char *stream_id);
