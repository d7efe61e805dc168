/* One channel's tuples by epoch, as bundles. A zeroed one is empty. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

#define EPOCH_END UINT64_MAX /* as a boundary: nothing more will come */

typedef struct {
    uint64_t epoch;
    Buffer bundles;
} Bucket;

typedef struct {
    Buffer items; /* by rising epoch */
    size_t first;
    size_t n_bytes;
} Buckets;

void buckets_clear(Buckets *buckets);

static inline Bucket *buckets_end(const Buckets *buckets)
{
    return buckets->items.length > 0 ? (Bucket *)(void *)(buckets->items.data + buckets->items.length) : NULL;
}

/* The first of that epoch or a later one, or else their end. It lasts until they change. */
Bucket *buckets_from(const Buckets *buckets, uint64_t epoch);

/* That one's epoch, or else EPOCH_END. */
uint64_t buckets_next_epoch(const Buckets *buckets, uint64_t epoch);

/* One past the last epoch, or 0. */
uint64_t buckets_limit(const Buckets *buckets);

/* Room for a bundle, which the caller fills. No bucket may have a later epoch. */
void *buckets_extend(Buckets *buckets, uint64_t epoch, size_t size);

/* Returns one past the last epoch that went, or 0. */
uint64_t buckets_drop_before(Buckets *buckets, uint64_t epoch);
void buckets_drop_from(Buckets *buckets, uint64_t epoch);

/* Empties `from`, and adds those of that epoch or later to `to`, whose own are all earlier. */
void buckets_move(Buckets *to, Buckets *from, uint64_t epoch);
