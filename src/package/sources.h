/* The two ways to fill a package. Each adds the input's faults to `problems`, leaves the code NULL if it
 * could make none, and fails only for what the machine lacks or refuses. */
#pragma once

#include "package/package.h"

/* `entries` holds the names of what is in the package's jars. */
typedef struct {
    const PackageRequest *request;
    const Settings *settings;
    GHashTable *entries;
    json_object *options; /* the command line's -c */
    Problems *problems;
} Loading;

bool source_flux(Package *package, const Loading *loading, GError **error);
bool source_main(Package *package, const Loading *loading, GError **error);
