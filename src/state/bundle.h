/* Some of a batch's tuples as bytes, with their place on their channel: a BundleLabel, the rows, the anchors
 * and the values; and if they have logical times, a u32 count and so many TimeRuns. It is what logs keep,
 * links carry, and checkpoints hold of a cycle's tuples. */
#pragma once

#include "state/codec.h"
#include "tuple/batch.h"

typedef struct {
    uint32_t source;
    uint32_t channel;
    uint64_t life;
    uint64_t position;
    uint32_t n_rows;
    uint32_t n_anchors;
    uint32_t n_value_bytes;
    uint16_t is_kryo;
    uint16_t has_times;
} BundleLabel;

_Static_assert(sizeof(BundleLabel) == 40, "a stored label has no padding");

/* `count` of its tuples from `first`, which are at least one. */
typedef struct {
    const Batch *batch;
    uint32_t first;
    uint32_t count;
} Excerpt;

static inline Excerpt excerpt_all(const Batch *batch)
{
    return (Excerpt){batch, 0, batch_count(batch)};
}

size_t bundle_size(Excerpt excerpt);
void bundle_write(Excerpt excerpt, void *out);

static inline void bundle_append(Excerpt excerpt, Buffer *out)
{
    bundle_write(excerpt, buffer_extend(out, bundle_size(excerpt)));
}

/* Of the next bundle, without taking it. Zeroed if there is too little. */
BundleLabel bundle_peek(Span bytes);

/* Fills an empty batch, with its source, channel, life and position. It does not check the rows. */
void bundle_read(Scanner *in, Batch *batch);
