/* The options that Bora gives a JVM for speed. They go before the user's, which therefore win. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int heap_mb;      /* if the user's options leave the heap to %HEAP-MEM%; or 0 */
    uint32_t n_tasks; /* of the topology */
} TuningFacts;

/* Appends to `options`, which owns them, those that suit a JVM that will also get `chosen`, and whatever
 * JAVA_TOOL_OPTIONS and _JAVA_OPTIONS hold. It may raise the heap that `chosen` has from %HEAP-MEM%. */
void tuning_add_options(GPtrArray *options, GPtrArray *chosen, TuningFacts facts);
