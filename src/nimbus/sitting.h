/* Measures running topologies: asks their workers for worker/vitals.h, and makes a policy/picture.h of each.
 * Any thread may call. It takes up to FLEET_PATIENCE. */
#pragma once

#include "nimbus/fleet.h"
#include "nimbus/posting.h"
#include "policy/picture.h"

/* One topology. */
typedef struct {
    Posting *posting;
    Picture *picture;     /* never NULL, but it may have a flaw */
    json_object *workers; /* as canvass_workers gives them, with "vitals" and any "recovery" */
} Sitting;

/* A Sitting for each of the TopologyRecords, which it takes, covering up to `secs`. `nodes` are the master's.
 * The caller owns the result. */
GArray *sittings_take(const Fleet *fleet, const GPtrArray *nodes, GPtrArray *records, int secs);

/* bora.placement.window.secs, within its limits. */
int sittings_window_secs(json_object *settings);
