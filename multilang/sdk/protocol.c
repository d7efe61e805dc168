#include "sdk/protocol.h"

#include "tuple/check.h"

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
