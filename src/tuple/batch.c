#include "tuple/batch.h"

#include <glib.h>

#define ALWAYS_KEPT_BYTES 2048

Batch *batch_new(void)
{
    return g_new0(Batch, 1);
}

void batch_free(Batch *batch)
{
    buffer_clear(&batch->rows);
    buffer_clear(&batch->anchors);
    buffer_clear(&batch->values);
    g_free(batch);
}

void batch_free_all(Batch *batch)
{
    while (batch != NULL) {
        Batch *next = batch->next;
        batch_free(batch);
        batch = next;
    }
}

/* Credit counts what batches hold, not what they could hold, so the two must stay close. */
static void empty_or_release(Buffer *buffer)
{
    if (buffer->capacity > ALWAYS_KEPT_BYTES && buffer->length < buffer->capacity / 8)
        buffer_clear(buffer);
    buffer->length = 0;
}

void batch_reset(Batch *batch)
{
    empty_or_release(&batch->rows);
    empty_or_release(&batch->anchors);
    empty_or_release(&batch->values);
    batch->is_kryo = false;
}

void batch_add(Batch *batch, uint32_t stream, const Value *values, const Anchor *anchors, uint32_t n_anchors)
{
    Row *row = BUFFER_PUSH(&batch->rows, Row);
    *row = (Row){.stream = stream, .offset = (uint32_t)batch->values.length};
    if (n_anchors == 1) {
        row->anchor = anchors[0];
    } else if (n_anchors > 1) {
        row->anchor.edge = (uint64_t)BUFFER_COUNT(&batch->anchors, Anchor) << 32 | n_anchors;
        buffer_append(&batch->anchors, anchors, n_anchors * sizeof *anchors);
    }
    buffer_append(&batch->values, values, value_size(values));
}
