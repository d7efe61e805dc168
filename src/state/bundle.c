#include "state/bundle.h"

static Span values_of(Excerpt excerpt)
{
    const Batch *batch = excerpt.batch;
    uint32_t next = excerpt.first + excerpt.count;
    size_t start = batch_row(batch, excerpt.first)->offset;
    size_t end = next < batch_count(batch) ? batch_row(batch, next)->offset : batch->values.length;
    return (Span){buffer_span(&batch->values).start + start, end - start};
}

size_t bundle_size(Excerpt excerpt)
{
    return sizeof(BundleLabel) + excerpt.count * sizeof(Row) + excerpt.batch->anchors.length +
           values_of(excerpt).length;
}

static uint8_t *copy(uint8_t *out, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(out, bytes, size);
    return out + size;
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
    };
    uint8_t *next = copy(out, &label, sizeof label);
    const Row *rows = batch_row(batch, excerpt.first);
    if (excerpt.first == 0)
        next = copy(next, rows, excerpt.count * sizeof(Row));
    for (uint32_t i = 0; excerpt.first > 0 && i < excerpt.count; i++)
        next = copy(next, &(Row){rows[i].anchor, rows[i].stream, rows[i].offset - rows->offset}, sizeof(Row));
    next = copy(next, batch->anchors.data, batch->anchors.length);
    copy(next, values.start, values.length);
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
}
