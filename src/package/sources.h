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

/* Runs topology.auto-credentials, as StormSubmitter has already done for a main class. */
bool source_gather_credentials(Package *package, const Settings *settings, Problems *problems,
                               GError **error);

/* Adds the "credentials" of a tool's reply to the package's. */
void source_take_credentials(Package *package, json_object *reply);
