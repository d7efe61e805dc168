#include "tuple/json_write.h"

#include "tuple/unicode.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void json_write_integer(int64_t number, Buffer *out)
{
    char digits[20];
    size_t start = sizeof digits;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[--start] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude != 0);
    if (number < 0)
        digits[--start] = '-';
    buffer_append(out, digits + start, sizeof digits - start);
}

/* Writes the character at *cursor as an escape, and moves past it. */
static void write_escape(const uint8_t **cursor, Buffer *out)
{
    static const char short_forms[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
    };
    uint16_t units[2];
    int count = unicode_read_units(cursor, units);
    for (int i = 0; i < count; i++) {
        buffer_append_byte(out, '\\');
        if (units[i] < 0x80 && short_forms[units[i]] != '\0') {
            buffer_append_byte(out, (uint8_t)short_forms[units[i]]);
            continue;
        }
        buffer_append_byte(out, 'u');
        for (int shift = 12; shift >= 0; shift -= 4)
            buffer_append_byte(out, (uint8_t)"0123456789abcdef"[units[i] >> shift & 0xF]);
    }
}

void json_write_text(Span text, Buffer *out)
{
    const uint8_t *cursor = (const uint8_t *)text.start;
    const uint8_t *end = cursor + text.length;
    buffer_append_byte(out, '"');
    while (cursor < end) {
        const uint8_t *plain = cursor;
        while (cursor < end && *cursor >= ' ' && *cursor < 0x7F && *cursor != '"' && *cursor != '\\')
            cursor++;
        buffer_append(out, plain, (size_t)(cursor - plain));
        if (cursor < end)
            write_escape(&cursor, out);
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

static Decimal shortest_decimal(double number, bool is_float)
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

static void write_real(double number, bool is_float, Buffer *out)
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

static void write_bytes(Span bytes, Buffer *out)
{
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < bytes.length; i++) {
        if (i > 0)
            buffer_append_byte(out, ',');
        json_write_integer((int8_t)bytes.start[i], out);
    }
    buffer_append_byte(out, ']');
}

static void write_container(const Value *container, Buffer *out)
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
