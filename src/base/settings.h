/* A daemon's settings: the defaults, then storm.yaml, then `-c key=value`, as in Storm. */
#pragma once

#include "base/settings_review.h"

/* Nothing here changes after loading. Paths are absolute. */
typedef struct {
    json_object *conf;
    json_object *origins; /* see settings_origin */
    GPtrArray *warnings;  /* of strings that start with their place, for the caller to log or print */
    char *conf_dir;
    char *file; /* the one that was read; NULL if there was none */
    GStrv options;
    char *local_dir;
    char *log_dir;
    char *artifacts_dir; /* the root of the workers' logs */
} Settings;

/* `file` stands in for storm.yaml, and `options` are `key=value`; either may be NULL. */
Settings *settings_load(const char *file, const char *const *options, GError **error);

/* "default", "FILE:LINE" or "-c", borrowed. */
const char *settings_origin(const Settings *settings, const char *key);

/* Takes out of `given`, with a warning, what only a topology may set. Loading does this to the file. A daemon
 * does it to its whole conf, since a client's -c options are meant for a topology and its own are not. */
void settings_drop_misplaced(Settings *settings, json_object *given);

void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)
