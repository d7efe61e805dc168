/* Between the WTF-8 of packed text and the UTF-16 in which Java hashes and JSON escapes. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

static inline bool unicode_is_high_surrogate(uint32_t unit)
{
    return (unit & ~0x3FFU) == 0xD800;
}

static inline bool unicode_is_low_surrogate(uint32_t unit)
{
    return (unit & ~0x3FFU) == 0xDC00;
}

static inline uint32_t unicode_join_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF);
}

/* Reads one character of well-formed WTF-8 as one or two UTF-16 units, and returns how many. */
static inline int unicode_read_units(const uint8_t **cursor, uint16_t units[2])
{
    uint32_t point = *(*cursor)++;
    if (point >= 0x80) {
        int trailing = point >= 0xF0 ? 3 : point >= 0xE0 ? 2 : 1;
        point &= 0x3FU >> trailing;
        while (trailing-- > 0)
            point = point << 6 | (*(*cursor)++ & 0x3F);
    }
    if (point < 0x10000) {
        units[0] = (uint16_t)point;
        return 1;
    }
    units[0] = (uint16_t)(0xD800 + ((point - 0x10000) >> 10));
    units[1] = (uint16_t)(0xDC00 + (point & 0x3FF));
    return 2;
}

static inline void unicode_append(Buffer *out, uint32_t point)
{
    static const uint8_t lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int trailing = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80 ? 1 : 0;
    buffer_append_byte(out, (uint8_t)(lead[trailing] | point >> (6 * trailing)));
    while (trailing-- > 0)
        buffer_append_byte(out, (uint8_t)(0x80 | (point >> (6 * trailing) & 0x3F)));
}
