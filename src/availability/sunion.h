/* Borealis's SUnion, for one replica of a bolt's task. It gathers each input's tuples by epoch, and says how
 * far the task may go: with all of its input, or without what is overdue. It does no I/O and reads no clock.
 *
 * Each epoch is executed by the order of the inputs, and each input in the order sent. So every replica, and
 * every redo, sees the same. A boundary is an epoch before which all is there. */
#pragma once

#include "availability/buckets.h"
#include "base/clock.h"

typedef struct {
    Buckets stable;
    uint64_t stable_end;
    Buckets tentative; /* until the stable ones of the same epochs come */
    uint64_t tentative_end;
} Inlet;

typedef struct {
    Nanos bound;
    Inlet *inlets;
    uint32_t n_inlets;
    uint64_t frontier; /* the least of their stable boundaries */
    Nanos moved_at;    /* when that last rose */
    Buffer arrivals;   /* when the foremost boundary rose, of late */
} Sunion;

typedef struct {
    uint64_t end;
    Nanos age; /* what it has already waited upstream, so that the bound holds for a whole chain */
} Boundary;

void sunion_init(Sunion *sunion, uint32_t n_inlets, Nanos bound);
void sunion_clear(Sunion *sunion);

/* An input's buckets up to a boundary, from any replica of its source. They must reach back to what it has.
 * It empties `arrived`, and returns whether it has gained by them. */
bool sunion_take(Sunion *sunion, uint32_t input, bool is_tentative, Buckets *arrived, Boundary boundary,
                 Nanos now);

/* Of the input up to that boundary: how long it has waited here and upstream. */
Nanos sunion_age(const Sunion *sunion, uint64_t end, Nanos now);

/* The task's stable state has come to this boundary, so it needs nothing earlier. */
void sunion_pass(Sunion *sunion, uint64_t end, Nanos now);

/* Gives up an input's missing tuples before this boundary. */
void sunion_skip(Sunion *sunion, uint32_t input, uint64_t end, Nanos now);

/* Input before this boundary has waited as long as it may. A task that is behind it turns tentative. */
uint64_t sunion_overdue(const Sunion *sunion, Nanos now);

/* How far a task goes once it is tentative. */
uint64_t sunion_reach(const Sunion *sunion, Nanos now);

/* For a tentative task whose checkpoint is at `stable`: the input that it lacked has come, or as much as will
 * for now. */
bool sunion_has_healed(const Sunion *sunion, uint64_t stable, Nanos now);

/* The first epoch from this one on that has tuples, or EPOCH_END. */
uint64_t sunion_next_epoch(const Sunion *sunion, uint64_t epoch);

/* The best that an input has for the epoch; NULL for nothing. */
const Bucket *sunion_bucket(const Sunion *sunion, uint32_t input, uint64_t epoch);
