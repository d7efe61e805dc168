/* Decimal digits, eight at a time in one word, and the powers of ten that a double holds exactly. */
#pragma once

#include "tuple/json_scan.h"

#include <float.h>

#define EIGHT_DIGITS 100000000U
#define LARGEST_EXACT_POWER 22
/* Whether an operation on doubles rounds once. On the x87 it may round twice. */
#define DOUBLES_ROUND_ONCE (FLT_EVAL_METHOD == 0)

static inline double json_power_of_ten(int exponent)
{
    static const double powers[LARGEST_EXACT_POWER + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
    };
    return powers[exponent];
}

/* The digits of a number below EIGHT_DIGITS, as bytes from 0 to 9, with the first in the lowest. Each step
 * halves every part of the word, and divides by multiplying. */
static inline uint64_t json_spread_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FU;
    return tens | (twos - tens * 10) << 8;
}

/* Appends the digits at `cursor` to *number, which may wrap, and returns where they end. */
static inline const char *json_gather_digits(const char *cursor, const char *end, uint64_t *number)
{
    uint64_t sum = *number;
    for (uint64_t word = 0; end - cursor >= 8; cursor += 8) {
        memcpy(&word, cursor, sizeof word);
        word ^= EACH_BYTE('0');
        if (((word | (word + EACH_BYTE(6))) & EACH_BYTE(0xF0)) != 0)
            break;
        uint64_t twos = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
        uint64_t fours = (twos * 100 + (twos >> 16)) & 0x0000FFFF0000FFFFU;
        sum = sum * EIGHT_DIGITS + (uint32_t)(fours * 10000 + (fours >> 32));
    }
    for (; cursor < end && (uint8_t)(*cursor - '0') <= 9; cursor++)
        sum = sum * 10 + (uint8_t)(*cursor - '0');
    *number = sum;
    return cursor;
}
