/* What a recovering topology's workers say at one moment, read from their answers to worker/recovery_query.h.
 * `workers` are as canvass_workers gives them, each with its answer as "recovery". */
#pragma once

#include "base/clock.h"
#include "nimbus/posting.h"

/* One running instance of a task. */
typedef struct {
    bool is_running;
    bool is_apart; /* it is a process, whose time is no lane's */
    unsigned site; /* its place in the layout */
    int64_t starts;
    int64_t served_ns;
    int64_t bytes; /* in and out */
    int64_t state_bytes;
} Stint;

typedef struct {
    Nanos time;
    int64_t view;
    char *layout; /* as text */
    uint32_t n_tasks;
    Stint *primaries; /* these two by task id */
    Stint *twins;
} Tally;

/* Whether every worker has answered, and all are part of one agreement. */
bool tally_is_agreed(json_object *workers);

/* NULL unless they have agreed. */
Tally *tally_new(const Posting *posting, json_object *workers, Nanos now);
void tally_free(Tally *tally);

/* Whether the two are counts of one instance, so that they may be subtracted. */
bool stint_continues(const Stint *before, const Stint *after);
