/* Drops some of a bolt task's inputs before its code sees them, and acks them. Only the bolts of a topology
 * with a latency bound have one.
 *
 * It keeps the share that was planned for it, and less while tuples wait too long. That reflex needs no other
 * thread, and ends with the wait. */
#pragma once

#include "engine/triage.h"
#include "engine/work.h"

#define SIEVE_STAMPS 64

/* All that had arrived by a time. A sender's clock would be stale after a long call. */
typedef struct {
    Nanos time;
    uint64_t arrived;
} Stamp;

struct Sieve {
    Task *task;

    /* Any thread. */
    _Atomic double planned;     /* the share to keep, of the tuples that it may drop */
    _Atomic Nanos behind_since; /* NEVER unless its queue has stood since, and more lanes are not to be had */
    _Atomic Nanos wait;         /* of the tuple that it last looked at */
    _Atomic uint64_t *dropped;  /* by input */

    /* The claimant's, or the dealer's of a task that is split. */
    double keep;
    Triage triage;
    Stamp stamps[SIEVE_STAMPS]; /* a ring */
    uint64_t first_stamp;
    uint64_t end_stamp;
    Nanos crowded_since;
    Buffer notes;
};

Sieve *sieve_new(Task *task);
void sieve_free(Sieve *sieve);

/* Any thread. Of all its inputs. */
uint64_t sieve_count_dropped(const Sieve *sieve);

/* Drops the tuples that head the work's batch, and cuts the work short before the next that is to go. Returns
 * false if that has finished the batch. */
bool sieve_sift(Sieve *sieve, Work *work);

/* The same in steps, for a task that is split. `ahead` is how many of its queued tuples come before the one
 * in question. The last counts and acks tuples, which the caller then consumes. */
void sieve_look(Sieve *sieve, const Batch *batch, uint32_t ahead, Nanos now);
bool sieve_keeps(Sieve *sieve, const Batch *batch, const Row *row, uint32_t ahead);
void sieve_discard(Sieve *sieve, const Batch *batch, const Row *rows, uint32_t count, Nanos now);
