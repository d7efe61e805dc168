/* Fills a topology's code directory, on a thread of its own: a large jar must not hold up other slots. */
#pragma once

#include "base/conf.h"
#include "supervisor/assignment.h"

/* Borrowed until the fetch is done, and not to be changed meanwhile. */
typedef struct {
    const Upstream *upstream;
    const char *topology_id;
    const char *code_dir;
    json_object *conf;  /* the topology's, to update its blobs only; NULL to start afresh */
    json_object *blobs; /* {key: version}; may be NULL */

    /* Called on the main context. It gets the conf, to own, after a fresh start that succeeded. */
    void (*done)(void *caller, json_object *conf, const GError *error);
    void *caller;
} Fetch;

void depot_fetch(const Fetch *fetch);
