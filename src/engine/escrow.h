/* A spout's acks, kept from it until its tuples would outlast a failure. They are numbered from 0, and
 * released in that order. A zeroed Escrow is empty. */
#pragma once

#include "base/buffer.h"

#include <stdatomic.h>

/* A spout that has this many waiting is not polled. */
#define ESCROW_MOST ((uint64_t)4 * 1000 * 1000)

typedef struct {
    /* Its spout's claimant's. */
    Buffer held;  /* Outcome */
    size_t first; /* of those, the oldest that has not been released */

    /* Any thread may read the first two. Whoever raises the last wakes the spout. */
    _Atomic uint64_t n_deposited;
    _Atomic uint64_t n_released;
    _Atomic uint64_t n_safe;
} Escrow;

/* Takes the acks out of `outcomes`, and appends those that have become safe. */
void escrow_exchange(Escrow *escrow, Buffer *outcomes);

/* Drops all that it holds. The numbers go on. */
void escrow_forfeit(Escrow *escrow);

static inline uint64_t escrow_count(const Escrow *escrow)
{
    uint64_t n_released = atomic_load(&escrow->n_released);
    return atomic_load(&escrow->n_deposited) - n_released;
}
