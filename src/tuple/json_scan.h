/* Finds where the plain part of a JSON string ends: 16 bytes at a time with SSE2, which every x86-64 has, and
 * 8 at a time in portable C. No scan reads at or beyond `end`, which it returns if all is plain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* In these, subtracting from too small a byte sets its high bit. Borrows and carries disturb only the bytes
 * after a hit. */

static inline const char *json_scan_read_portably(const char *cursor, const char *end, char quote)
{
    for (uint64_t word = 0; end - cursor >= 8; cursor += 8) {
        memcpy(&word, cursor, sizeof word);
        uint64_t hits =
            ((word ^ EACH_BYTE(quote)) - EACH_BYTE(1)) | ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1)) | word;
        if ((hits & EACH_BYTE(0x80)) != 0)
            return cursor + __builtin_ctzll(hits & EACH_BYTE(0x80)) / 8;
    }
    while (cursor < end && *cursor != quote && *cursor != '\\' && (uint8_t)*cursor < 0x80)
        cursor++;
    return cursor;
}

static inline bool json_needs_escape(char byte)
{
    return (uint8_t)byte < ' ' || (uint8_t)byte >= 0x7F || byte == '"' || byte == '\\';
}

static inline const char *json_scan_write_portably(const char *cursor, const char *end)
{
    for (uint64_t word = 0; end - cursor >= 8; cursor += 8) {
        memcpy(&word, cursor, sizeof word);
        uint64_t hits = ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) | ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1)) |
                        (word - EACH_BYTE(' ')) | (word + EACH_BYTE(1)) | word;
        if ((hits & EACH_BYTE(0x80)) != 0)
            return cursor + __builtin_ctzll(hits & EACH_BYTE(0x80)) / 8;
    }
    while (cursor < end && !json_needs_escape(*cursor))
        cursor++;
    return cursor;
}

/* Stops at `quote`, a backslash, or a byte that is not ASCII. */
static inline const char *json_scan_read(const char *cursor, const char *end, char quote)
{
#ifdef __SSE2__
    for (; end - cursor >= 16; cursor += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)cursor);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(quote)),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        unsigned hits = (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, bytes));
        if (hits != 0)
            return cursor + __builtin_ctz(hits);
    }
#endif
    return json_scan_read_portably(cursor, end, quote);
}

/* Stops at a byte that needs an escape. */
static inline const char *json_scan_write(const char *cursor, const char *end)
{
#ifdef __SSE2__
    for (; end - cursor >= 16; cursor += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)cursor);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        /* Adding 1 takes 0x7F and above to 0 or below, so one signed comparison finds both ends. */
        __m128i unprintable = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
        unsigned hits = (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, unprintable));
        if (hits != 0)
            return cursor + __builtin_ctz(hits);
    }
#endif
    return json_scan_write_portably(cursor, end);
}
