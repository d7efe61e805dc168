#include "state/bundle.h"

static Span values_of(Excerpt excerpt)
{
    const Batch *batch = excerpt.batch;
    uint32_t next = excerpt.first + excerpt.count;
    size_t start = batch_row(batch, excerpt.first)->offset;
    size_t end = next < batch_count(batch) ? batch_row(batch, next)->offset : batch->values.length;
    return (Span){buffer_span(&batch->values).start + start, end - start};
}

/* Returns how many runs of times reach into the excerpt, and sets *first. */
static uint32_t find_runs(Excerpt excerpt, const TimeRun **first)
{
    const TimeRun *run = BUFFER_ITEMS(&excerpt.batch->times, TimeRun);
    while (run->end <= excerpt.first)
        run++;
    *first = run;
    while (run->end < excerpt.first + excerpt.count)
        run++;
    return (uint32_t)(run - *first) + 1;
}

size_t bundle_size(Excerpt excerpt)
{
    const TimeRun *runs;
    size_t of_times =
        excerpt.batch->times.length > 0 ? sizeof(uint32_t) + find_runs(excerpt, &runs) * sizeof(TimeRun) : 0;
    return sizeof(BundleLabel) + excerpt.count * sizeof(Row) + excerpt.batch->anchors.length +
           values_of(excerpt).length + of_times;
}

static uint8_t *copy(uint8_t *out, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(out, bytes, size);
    return out + size;
}

static void write_times(Excerpt excerpt, uint8_t *out)
{
    const TimeRun *runs;
    uint32_t count = find_runs(excerpt, &runs);
    out = copy(out, &count, sizeof count);
    for (const TimeRun *run = runs; run < runs + count; run++)
        out = copy(out, &(TimeRun){run->time, MIN(run->end - excerpt.first, excerpt.count)}, sizeof *run);
}

void bundle_write(Excerpt excerpt, void *out)
{
    const Batch *batch = excerpt.batch;
    Span values = values_of(excerpt);
    const BundleLabel label = {
        .source = batch->source,
        .channel = batch->channel,
        .life = batch->tag.life,
        .position = batch->tag.position + excerpt.first,
        .n_rows = excerpt.count,
        .n_anchors = (uint32_t)BUFFER_COUNT(&batch->anchors, Anchor),
        .n_value_bytes = (uint32_t)values.length,
        .is_kryo = batch->is_kryo,
        .has_times = batch->times.length > 0,
    };
    uint8_t *next = copy(out, &label, sizeof label);
    const Row *rows = batch_row(batch, excerpt.first);
    if (excerpt.first == 0)
        next = copy(next, rows, excerpt.count * sizeof(Row));
    for (uint32_t i = 0; excerpt.first > 0 && i < excerpt.count; i++)
        next = copy(next, &(Row){rows[i].anchor, rows[i].stream, rows[i].offset - rows->offset}, sizeof(Row));
    next = copy(next, batch->anchors.data, batch->anchors.length);
    next = copy(next, values.start, values.length);
    if (label.has_times)
        write_times(excerpt, next);
}

BundleLabel bundle_peek(Span bytes)
{
    BundleLabel label;
    scan_into(&(Scanner){.rest = bytes}, &label, sizeof label);
    return label;
}

void bundle_read(Scanner *in, Batch *batch)
{
    BundleLabel label;
    scan_into(in, &label, sizeof label);
    scan_require(in, label.n_rows > 0);
    batch->source = label.source;
    batch->channel = label.channel;
    batch->is_kryo = label.is_kryo != 0;
    batch->tag = (BatchTag){.life = label.life, .position = label.position};
    scan_append(in, &batch->rows, (uint64_t)label.n_rows * sizeof(Row));
    scan_append(in, &batch->anchors, (uint64_t)label.n_anchors * sizeof(Anchor));
    scan_append(in, &batch->values, label.n_value_bytes);
    if (label.has_times)
        scan_append(in, &batch->times, scan_u32(in) * (uint64_t)sizeof(TimeRun));
}
