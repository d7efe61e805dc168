/* The options that Bora gives a JVM for speed. They go before the user's, which therefore win. */
#pragma once

#include <glib.h>

/* Appends to `options`, which owns them, those that suit a JVM that will also get `chosen`, and whatever
 * JAVA_TOOL_OPTIONS and _JAVA_OPTIONS hold. */
void tuning_add_options(GPtrArray *options, const GPtrArray *chosen);
