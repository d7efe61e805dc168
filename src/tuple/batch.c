#include "tuple/batch.h"

#include "base/memory.h"

#include <glib.h>

#define ALWAYS_KEPT_BYTES 2048

Batch *batch_new(void)
{
    return memory_apart(sizeof(Batch));
}

void batch_free(Batch *batch)
{
    buffer_clear(&batch->rows);
    buffer_clear(&batch->anchors);
    buffer_clear(&batch->values);
    buffer_clear(&batch->times);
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
    batch->times.length = 0;
    batch->is_kryo = batch->is_by_reference = batch->is_stamped = false;
}

void batch_end_run(Batch *batch, Time time, uint32_t end)
{
    size_t n_runs = BUFFER_COUNT(&batch->times, TimeRun);
    TimeRun *last = n_runs > 0 ? BUFFER_ITEMS(&batch->times, TimeRun) + n_runs - 1 : NULL;
    if (last != NULL && (last->end == end || time_equals(last->time, time)))
        last->end = end;
    else
        *BUFFER_PUSH(&batch->times, TimeRun) = (TimeRun){time, end};
}
