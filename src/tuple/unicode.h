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

/* How many bytes the well-formed character at the start of `text` takes, or 0. `size` is at least 1. */
static inline size_t unicode_character_length(const char *text, size_t size, bool takes_surrogates)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t point = (uint8_t)text[0];
    if (point < 0x80)
        return 1;
    size_t trailing = point >= 0xF0 ? 3 : point >= 0xE0 ? 2 : 1;
    if (point < 0xC0 || point > 0xF7 || trailing >= size)
        return 0;
    point &= 0x3FU >> trailing;
    for (size_t i = 1; i <= trailing; i++) {
        if (((uint8_t)text[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | ((uint8_t)text[i] & 0x3F);
    }
    bool is_surrogate = unicode_is_high_surrogate(point) || unicode_is_low_surrogate(point);
    return point >= least[trailing] && point <= 0x10FFFF && (takes_surrogates || !is_surrogate) ? 1 + trailing
                                                                                                : 0;
}

/* It reads words that may overlap, so that a short text takes no loop. */
static inline bool unicode_is_ascii(const char *text, size_t size)
{
    uint64_t seen = 0;
    uint64_t word = 0;
    uint32_t half = 0;
    if (size >= sizeof word) {
        for (size_t i = 0; i + sizeof word < size; i += sizeof word)
            seen |= *(uint64_t *)memcpy(&word, text + i, sizeof word);
        seen |= *(uint64_t *)memcpy(&word, text + size - sizeof word, sizeof word);
    } else if (size >= sizeof half) {
        seen = *(uint32_t *)memcpy(&half, text, sizeof half);
        seen |= *(uint32_t *)memcpy(&half, text + size - sizeof half, sizeof half);
    } else if (size > 0) {
        seen = (uint8_t)(text[0] | text[size / 2] | text[size - 1]);
    }
    return (seen & 0x8080808080808080U) == 0;
}

/* How many of the first bytes are well-formed. */
static inline size_t unicode_valid_length(const char *text, size_t size, bool takes_surrogates)
{
    size_t valid = unicode_is_ascii(text, size) ? size : 0;
    for (size_t length = 1; valid < size && length > 0; valid += length)
        length = unicode_character_length(text + valid, size - valid, takes_surrogates);
    return valid;
}

/* Copies the character at the start of `text`, or else puts U+FFFD for its first byte. Returns how many bytes
 * it took. */
static inline size_t unicode_copy_character(Buffer *out, const char *text, size_t size)
{
    size_t length = unicode_character_length(text, size, false);
    if (length > 0)
        buffer_append(out, text, length);
    else
        unicode_append(out, 0xFFFD);
    return length > 0 ? length : 1;
}

/* Appends anyone's bytes as UTF-8. */
static inline void unicode_append_valid(Buffer *out, const char *text, size_t size)
{
    size_t done = unicode_valid_length(text, size, false);
    buffer_append(out, text, done);
    while (done < size)
        done += unicode_copy_character(out, text + done, size - done);
}
