#include "tuple/check.h"

#include "base/hints.h"
#include "tuple/unicode.h"

/* Readers take a character's length from its first byte. */
static bool has_whole_characters(Span text)
{
    size_t at = unicode_is_ascii(text.start, text.length) ? text.length : 0;
    while (at < text.length) {
        uint8_t lead = (uint8_t)text.start[at];
        at += lead < 0x80 ? 1 : lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    }
    return at == text.length;
}

/* It is copied into JSON as it is. */
static bool looks_like_number(Span number)
{
    for (size_t i = 0; i < number.length; i++) {
        if (number.start[i] == '\0' || strchr("0123456789+-.eE", number.start[i]) == NULL)
            return false;
    }
    return number.length > 0;
}

static bool items_are_sound(const Value *container, unsigned depth);

/* Inlined, so that only a list or a map costs a call. */
static ALWAYS_INLINE bool is_sound(const Value *value, size_t room, unsigned depth)
{
    if (room == 0)
        return false;
    if (value->type < VALUE_TEXT)
        return value_size(value) <= room;
    if (value->type > VALUE_MAP || room < 1 + sizeof(uint32_t) || value_size(value) > room)
        return false;
    if (value->type >= VALUE_LIST)
        return items_are_sound(value, depth);
    if (value->type == VALUE_TEXT)
        return has_whole_characters(value_span(value));
    return value->type == VALUE_BYTES || looks_like_number(value_span(value));
}

RARE static bool items_are_sound(const Value *container, unsigned depth)
{
    if (value_word(container, 0) < sizeof(uint32_t) || depth > VALUE_MAX_DEPTH)
        return false;
    bool is_map = container->type == VALUE_MAP;
    const Value *end = value_next(container);
    const Value *item = value_first(container);
    for (uint64_t i = 0; i < (uint64_t)value_count(container) << is_map; i++, item = value_next(item)) {
        if (!is_sound(item, (size_t)(end - item), depth + 1) ||
            (is_map && i % 2 == 0 && item->type != VALUE_TEXT))
            return false;
    }
    return item == end;
}

bool value_is_sound(const Value *value, size_t room)
{
    return is_sound(value, room, 0);
}

static bool anchors_are_sound(const Batch *batch, const Row *row)
{
    return row->anchor.root != 0 ||
           (row->anchor.edge >> 32) + row_anchor_count(row) <= BUFFER_COUNT(&batch->anchors, Anchor);
}

static bool times_are_sound(const Batch *batch)
{
    uint64_t end = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&batch->times, TimeRun); i++) {
        if (BUFFER_ITEMS(&batch->times, TimeRun)[i].end <= end)
            return false;
        end = BUFFER_ITEMS(&batch->times, TimeRun)[i].end;
    }
    return batch->times.length == 0 || end == batch_count(batch);
}

bool batch_is_sound(const Batch *batch)
{
    size_t end = batch->values.length;
    for (uint32_t i = batch_count(batch); i-- > 0;) {
        const Row *row = batch_row(batch, i);
        if (row->offset >= end || !anchors_are_sound(batch, row))
            return false;
        const Value *values = batch_values(batch, row);
        size_t size = end - row->offset;
        if (!batch->is_kryo &&
            (values->type != VALUE_LIST || !value_is_sound(values, size) || value_size(values) != size))
            return false;
        end = row->offset;
    }
    return batch_count(batch) > 0 && end == 0 && times_are_sound(batch);
}
