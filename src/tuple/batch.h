/* A run of tuples from one task to another. A batch belongs to one thread at a time, and is recycled. */
#pragma once

#include "tuple/logical_time.h"
#include "tuple/value.h"

/* A tuple's place in one tuple tree. No root is 0. */
typedef struct {
    uint64_t root;
    uint64_t edge;
} Anchor;

/* One tuple. Java reads and writes rows as three longs.
 *
 * Nearly every tuple is in one tree or none, so `anchor` holds that case itself. With root 0, the halves of
 * `edge` say where the tuple's anchors start among the batch's `anchors` (high) and how many they are (low).
 */
typedef struct {
    Anchor anchor;
    uint32_t stream; /* the index among its source's streams */
    uint32_t offset; /* of its values among the batch's */
} Row;

_Static_assert(sizeof(Row) == 3 * sizeof(uint64_t), "Java reads a row as three longs");

/* For the warden of a topology that recovers. Nobody else reads or writes it. */
typedef struct {
    uint64_t view;     /* in which its credit was spent */
    uint64_t seating;  /* of the destination, for which it was taken in */
    uint64_t life;     /* of the source */
    uint64_t position; /* how many tuples came before it on its channel */
    uint64_t epoch;    /* of the latest marker on its channel; 0 in a signal that is a tick */
} BatchTag;

/* One with no rows is a signal, which only a warden makes. It counts as one tuple while it is queued. */
typedef struct Batch {
    struct Batch *next; /* for whichever list holds it */
    uint32_t source;    /* the sending task */
    uint32_t channel;   /* the index among the sender's channels */
    uint64_t sequence;  /* counts the batches of its channel from 0 */
    Buffer rows;
    Buffer anchors;
    /* Packed lists, but for the next two cases. In those, a bolt that sheds by a field gets a mark before
     * each tuple's bytes: see Marker.java. */
    Buffer values;
    bool is_kryo;         /* between Java tasks of two workers: only Java can read the values */
    bool is_by_reference; /* between those of one: they keep the objects, under channel and sequence */
    bool is_stamped;      /* see engine/stamps.h */
    BatchTag tag;
    Buffer times; /* TimeRun, up to the last row; or none, if no row has a time */
} Batch;

#define BATCH_LOOKAHEAD 512

Batch *batch_new(void);
void batch_free(Batch *batch);

/* It and those that follow it. */
void batch_free_all(Batch *batch);

/* Empties it for reuse, keeping the memory that its last use needed. */
void batch_reset(Batch *batch);

/* No root may be among `anchors` twice. The result lasts until the next call. */
static inline Row *batch_add(Batch *batch, uint32_t stream, const Value *values, const Anchor *anchors,
                             uint32_t n_anchors)
{
    Row *row = BUFFER_PUSH(&batch->rows, Row);
    *row = (Row){.stream = stream, .offset = (uint32_t)batch->values.length};
    if (n_anchors == 1) {
        row->anchor = anchors[0];
    } else if (n_anchors > 1) {
        row->anchor.edge = (uint64_t)BUFFER_COUNT(&batch->anchors, Anchor) << 32 | n_anchors;
        buffer_append(&batch->anchors, anchors, n_anchors * sizeof *anchors);
    }
    value_put_bytes(&batch->values, values, value_container_size(values));
    buffer_prefetch(&batch->rows, BATCH_LOOKAHEAD);
    buffer_prefetch(&batch->values, BATCH_LOOKAHEAD);
    return row;
}

/* The rows up to `end` that have no time yet get this one. */
void batch_end_run(Batch *batch, Time time, uint32_t end);

static inline uint32_t batch_count(const Batch *batch)
{
    return (uint32_t)BUFFER_COUNT(&batch->rows, Row);
}

static inline const Row *batch_row(const Batch *batch, uint32_t index)
{
    return BUFFER_ITEMS(&batch->rows, Row) + index;
}

static inline const Value *batch_values(const Batch *batch, const Row *row)
{
    return value_at(&batch->values, row->offset);
}

static inline uint32_t row_anchor_count(const Row *row)
{
    return row->anchor.root != 0 ? 1 : (uint32_t)row->anchor.edge;
}

/* For a row that has anchors. */
static inline const Anchor *batch_anchors(const Batch *batch, const Row *row)
{
    return row->anchor.root != 0 ? &row->anchor
                                 : BUFFER_ITEMS(&batch->anchors, Anchor) + (row->anchor.edge >> 32);
}
