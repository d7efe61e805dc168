/* Reads a Flux file and its includes into one definition (see flux_schema.h). */
#pragma once

#include "package/flux_filter.h"
#include "package/flux_schema.h"

/* `jars` are searched for includes that are resources. In the result, ids are unique within their list, and
 * "@config.KEY" is each setting's place. It is NULL if a file could not be read as YAML. */
json_object *flux_read(const char *path, const FluxFilter *filter, const char *const *jars,
                       Problems *problems);

/* The text of a Flux or properties file, or NULL once a problem at `place` says why not. */
GString *flux_read_text(const char *path, const char *place, Problems *problems);
