#include "sdk/protocol.h"

#include "tuple/check.h"

void record_put_piece(Buffer *out, RecordKind kind, Span piece)
{
    do {
        size_t size = piece.length < PROTOCOL_PART_BYTES ? piece.length : PROTOCOL_PART_BYTES;
        size_t record = record_begin(out, kind);
        value_put_span(out, VALUE_BYTES, (Span){piece.start, size});
        piece = (Span){piece.start + size, piece.length - size};
        value_put(out, piece.length > 0 ? VALUE_TRUE : VALUE_FALSE, NULL, 0);
        record_end(out, record, 2);
    } while (piece.length > 0);
}

RecordState record_check(Span bytes)
{
    const Value *record = (const Value *)bytes.start;
    if (bytes.length > 0 && record->type != VALUE_LIST)
        return RECORD_MALFORMED;
    if (bytes.length < 1 + sizeof(uint32_t))
        return RECORD_PARTIAL;
    if (value_size(record) > PROTOCOL_MAX_RECORD_BYTES)
        return RECORD_MALFORMED;
    if (value_size(record) > bytes.length)
        return RECORD_PARTIAL;
    bool has_kind = value_is_sound(record, bytes.length) && value_count(record) > 0 &&
                    value_is_integer(value_first(record));
    return has_kind ? RECORD_WHOLE : RECORD_MALFORMED;
}
