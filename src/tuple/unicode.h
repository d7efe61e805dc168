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
    uint8_t *to = buffer_reserve(out, 4);
    if (point < 0x80) {
        *to++ = (uint8_t)point;
    } else {
        if (point < 0x800) {
            *to++ = (uint8_t)(0xC0 | point >> 6);
        } else if (point < 0x10000) {
            *to++ = (uint8_t)(0xE0 | point >> 12);
            *to++ = (uint8_t)(0x80 | (point >> 6 & 0x3F));
        } else {
            *to++ = (uint8_t)(0xF0 | point >> 18);
            *to++ = (uint8_t)(0x80 | (point >> 12 & 0x3F));
            *to++ = (uint8_t)(0x80 | (point >> 6 & 0x3F));
        }
        *to++ = (uint8_t)(0x80 | (point & 0x3F));
    }
    out->length = (size_t)(to - out->data);
}

/* How many bytes the well-formed character at the start of `text` takes, or 0. `size` is at least 1. */
static inline size_t unicode_character_length(const char *text, size_t size, bool takes_surrogates)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (size < 2 || (bytes[1] & 0xC0) != 0x80)
        return 0;
    if (bytes[0] < 0xE0)
        return bytes[0] >= 0xC2 ? 2 : 0;
    if (size < 3 || (bytes[2] & 0xC0) != 0x80)
        return 0;
    /* The first two bytes decide whether it is too long for its value, a surrogate, or beyond U+10FFFF. */
    unsigned start = (unsigned)bytes[0] << 8 | bytes[1];
    if (bytes[0] < 0xF0)
        return start >= 0xE0A0 && (takes_surrogates || start < 0xEDA0 || start > 0xEDBF) ? 3 : 0;
    return size >= 4 && (bytes[3] & 0xC0) == 0x80 && start >= 0xF090 && start < 0xF490 ? 4 : 0;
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

#define UNICODE_SHORT 16

static inline uint64_t unicode_copy_piece(uint8_t *to, const char *text, size_t offset, size_t size)
{
    uint64_t piece = 0;
    memcpy(&piece, text + offset, size);
    memcpy(to + offset, &piece, size);
    return piece;
}

/* Copies up to UNICODE_SHORT bytes, and returns whether they are ASCII. The lengths of words cannot be
 * predicted, so it moves pieces that overlap, and most lengths take one way. */
static inline bool unicode_copy_short_ascii(uint8_t *to, const char *text, size_t size)
{
    uint64_t seen = 0;
    if (size >= 4) {
        size_t step = size >> 3 << 2;
        seen = unicode_copy_piece(to, text, 0, 4) | unicode_copy_piece(to, text, step, 4) |
               unicode_copy_piece(to, text, size - 4 - step, 4) | unicode_copy_piece(to, text, size - 4, 4);
    } else if (size > 0) {
        seen = unicode_copy_piece(to, text, 0, 1) | unicode_copy_piece(to, text, size / 2, 1) |
               unicode_copy_piece(to, text, size - 1, 1);
    }
    return (seen & 0x80808080U) == 0;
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
