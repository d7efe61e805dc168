/* Flux's ${...}, replaced in a file's text before it is read as YAML. */
#pragma once

#include "package/problems.h"

typedef struct {
    GHashTable *properties; /* NULL without --filter */
    bool from_environment;
} FluxFilter;

/* Reads Java's properties format, in UTF-8 or else Latin-1, into a table of text by name. */
GHashTable *flux_filter_parse_properties(const char *text, size_t length);

/* Replaces ${NAME}, ${NAME[INDEX]} and ${ENV-NAME}. What has no value stays, with a warning that names
 * `file`. The caller owns the result. */
GString *flux_filter_apply(const FluxFilter *filter, const char *file, const GString *text,
                           Problems *problems);
