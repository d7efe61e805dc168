#include "tuple/json_write.h"

#include "base/hints.h"
#include "tuple/json_digits.h"
#include "tuple/json_scan.h"
#include "tuple/unicode.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A sign and 19 digits. */
#define LONGEST_INTEGER 20
/* A pair of surrogates. */
#define LONGEST_ESCAPE 12

/* The put_ functions return the end of what they put. These two store eight bytes, however few count. */

static ALWAYS_INLINE uint8_t *put_eight_digits(uint8_t *to, uint64_t number)
{
    memcpy(to, &(uint64_t){json_spread_digits((uint32_t)(number % EIGHT_DIGITS)) | EACH_BYTE('0')}, 8);
    return to + 8;
}

static ALWAYS_INLINE uint8_t *put_first_digits(uint8_t *to, uint64_t number)
{
    uint64_t digits = json_spread_digits((uint32_t)number);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8; /* the last digit always counts */
    memcpy(to, &(uint64_t){(digits | EACH_BYTE('0')) >> 8 * zeros}, 8);
    return to + 8 - zeros;
}

static ALWAYS_INLINE uint8_t *put_digits(uint8_t *to, uint64_t number)
{
    if (number < EIGHT_DIGITS)
        return put_first_digits(to, number);
    uint64_t upper = number / EIGHT_DIGITS;
    to = upper < EIGHT_DIGITS ? put_first_digits(to, upper)
                              : put_eight_digits(put_first_digits(to, upper / EIGHT_DIGITS), upper);
    return put_eight_digits(to, number);
}

void json_write_integer(int64_t number, Buffer *out)
{
    uint8_t *to = buffer_reserve(out, LONGEST_INTEGER);
    *to = '-';
    to = put_digits(to + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
    out->length = (size_t)(to - out->data);
}

static ALWAYS_INLINE uint8_t *put_escape(uint8_t *to, uint16_t unit)
{
    static const uint8_t short_forms[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
    };
    static const uint8_t hex[] = "0123456789abcdef";
    to[0] = '\\';
    if (unit < 0x80 && short_forms[unit] != 0) {
        to[1] = short_forms[unit];
        return to + 2;
    }
    to[1] = 'u';
    to[2] = hex[unit >> 12];
    to[3] = hex[unit >> 8 & 0xF];
    to[4] = hex[unit >> 4 & 0xF];
    to[5] = hex[unit & 0xF];
    return to + 6;
}

/* Writes the character at *cursor as an escape, and moves past it. */
static ALWAYS_INLINE void write_escape(const uint8_t **cursor, Buffer *out)
{
    uint16_t units[2];
    int count = unicode_read_units(cursor, units);
    uint8_t *to = put_escape(buffer_reserve(out, LONGEST_ESCAPE), units[0]);
    if (count == 2)
        to = put_escape(to, units[1]);
    out->length = (size_t)(to - out->data);
}

void json_write_text(Span text, Buffer *out)
{
    const char *end = text.start + text.length;
    buffer_append_byte(out, '"');
    for (const char *plain = text.start; plain < end;) {
        const uint8_t *cursor = (const uint8_t *)json_scan_write(plain, end);
        buffer_append(out, plain, (size_t)((const char *)cursor - plain));
        while ((const char *)cursor < end && json_needs_escape((char)*cursor))
            write_escape(&cursor, out);
        plain = (const char *)cursor;
    }
    buffer_append_byte(out, '"');
}

void json_write_as_ascii(const char *json, Buffer *out)
{
    Buffer valid = {0};
    unicode_append_valid(&valid, json, strlen(json) + 1);
    for (const uint8_t *cursor = valid.data; *cursor != '\0';) {
        if (*cursor < 0x80)
            buffer_append_byte(out, *cursor++);
        else
            write_escape(&cursor, out);
    }
    buffer_clear(&valid);
}

/* A positive number as 0.DIGITS times ten to the `point`. */
typedef struct {
    char digits[DBL_DECIMAL_DIG];
    int count;
    int point;
} Decimal;

/* Finds the digits of a double that is not extreme and needs no more than DBL_DIG, as most that began as
 * decimals do. No two numbers of so few digits read as one double, so any that reads back is the right one.
 */
static bool scale_to_decimal(double number, Decimal *decimal)
{
    double limit = json_power_of_ten(DBL_DIG);
    if (!DOUBLES_ROUND_ONCE || number >= limit)
        return false;
    int places = 0;
    while (places < LARGEST_EXACT_POWER && number * json_power_of_ten(places + 1) < limit)
        places++;
    int64_t scaled = (int64_t)(number * json_power_of_ten(places) + 0.5);
    if ((double)scaled / json_power_of_ten(places) != number)
        return false;
    uint8_t *digits = (uint8_t *)decimal->digits;
    decimal->count = (int)(put_digits(digits, (uint64_t)scaled) - digits);
    decimal->point = scaled != 0 ? decimal->count - places : 1;
    return true;
}

static Decimal print_to_decimal(double number, bool is_float)
{
    /* Fewer digits than the type always preserves show up as trailing zeros, except in subnormal numbers. */
    int precision = number < (is_float ? FLT_MIN : DBL_MIN) ? 2 : is_float ? FLT_DIG : DBL_DIG;
    /* Written and read back in the same locale, whose decimal point may take several bytes. */
    char text[64];
    for (;; precision++) {
        (void)snprintf(text, sizeof text, "%.*e", precision - 1, number);
        double back = strtod(text, NULL);
        if (precision == DBL_DECIMAL_DIG || (is_float ? (float)back == (float)number : back == number))
            break;
    }

    Decimal decimal = {.digits = {text[0]}, .count = precision};
    const char *exponent = strrchr(text, 'e');
    memcpy(decimal.digits + 1, exponent - (precision - 1), (size_t)precision - 1);
    decimal.point = (int)strtol(exponent + 1, NULL, 10) + 1;
    return decimal;
}

static Decimal shortest_decimal(double number, bool is_float)
{
    Decimal decimal;
    if (is_float || !scale_to_decimal(number, &decimal))
        decimal = print_to_decimal(number, is_float);
    while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
        decimal.count--;
    return decimal;
}

/* Writes the digits with a point after `point` of them, and at least one digit on each side. */
static void write_digits(const Decimal *decimal, int point, Buffer *out)
{
    for (int i = point > 0 ? 0 : point - 1; i < decimal->count || i <= point; i++) {
        if (i == point)
            buffer_append_byte(out, '.');
        buffer_append_byte(out, i >= 0 && i < decimal->count ? (uint8_t)decimal->digits[i] : '0');
    }
}

static RARE void write_real(double number, bool is_float, Buffer *out)
{
    if (isnan(number)) {
        buffer_append_text(out, "NaN");
        return;
    }
    if (signbit(number))
        buffer_append_byte(out, '-');
    if (isinf(number)) {
        buffer_append_text(out, "1e999");
        return;
    }
    Decimal decimal = shortest_decimal(fabs(number), is_float);
    if (decimal.point >= -2 && decimal.point <= 7) {
        write_digits(&decimal, decimal.point, out);
        return;
    }
    write_digits(&decimal, 1, out);
    buffer_append_byte(out, 'E');
    json_write_integer(decimal.point - 1, out);
}

static RARE void write_bytes(Span bytes, Buffer *out)
{
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < bytes.length; i++) {
        if (i > 0)
            buffer_append_byte(out, ',');
        json_write_integer((int8_t)bytes.start[i], out);
    }
    buffer_append_byte(out, ']');
}

static RARE void write_container(const Value *container, Buffer *out)
{
    bool is_map = container->type == VALUE_MAP;
    buffer_append_byte(out, is_map ? '{' : '[');
    const Value *item = value_first(container);
    for (uint32_t i = 0; i < value_count(container); i++, item = value_next(item)) {
        if (i > 0)
            buffer_append_byte(out, ',');
        if (is_map) {
            json_write_text(value_span(item), out);
            buffer_append_byte(out, ':');
            item = value_next(item);
        }
        json_write(item, out);
    }
    buffer_append_byte(out, is_map ? '}' : ']');
}

void json_write(const Value *value, Buffer *out)
{
    switch ((ValueType)value->type) {
    case VALUE_NULL:
        buffer_append_text(out, "null");
        break;
    case VALUE_FALSE:
        buffer_append_text(out, "false");
        break;
    case VALUE_TRUE:
        buffer_append_text(out, "true");
        break;
    case VALUE_INT:
    case VALUE_LONG:
        json_write_integer(value_integer(value), out);
        break;
    case VALUE_FLOAT:
    case VALUE_DOUBLE:
        write_real(value_real(value), value->type == VALUE_FLOAT, out);
        break;
    case VALUE_TEXT:
        json_write_text(value_span(value), out);
        break;
    case VALUE_BYTES:
        write_bytes(value_span(value), out);
        break;
    case VALUE_BIG_INTEGER:
    case VALUE_DECIMAL:
        buffer_append(out, value_span(value).start, value_span(value).length);
        break;
    case VALUE_LIST:
    case VALUE_MAP:
        write_container(value, out);
        break;
    }
}
