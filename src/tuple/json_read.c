#include "tuple/json_read.h"

#include "tuple/unicode.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

/* Storm's parser keeps longer decimals exact. */
#define LONGEST_DOUBLE 18
/* Java's BigDecimal holds its scale in 32 bits. */
#define LONGEST_EXPONENT 9

typedef struct {
    const char *cursor;
    const char *end;
    Buffer *out;
    int depth;
} Reader;

static bool read_value(Reader *reader);

/* The next character that is not white space, left unread; -1 at the end. */
static int peek(Reader *reader)
{
    for (; reader->cursor < reader->end; reader->cursor++) {
        char next = *reader->cursor;
        if (next != ' ' && next != '\n' && next != '\t' && next != '\r')
            return (unsigned char)next;
    }
    return -1;
}

static bool accept(Reader *reader, char expected)
{
    if (peek(reader) != expected)
        return false;
    reader->cursor++;
    return true;
}

/* Text */

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* -1 if it is none. */
static int hex_digit(char character)
{
    int lower = character | 0x20;
    return is_digit(character) ? character - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* The unit of the \uXXXX at `cursor`, or -1. */
static int32_t escaped_unit(const char *cursor, const char *end)
{
    if (end - cursor < 6 || cursor[0] != '\\' || cursor[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = hex_digit(cursor[i]);
        if (digit < 0)
            return -1;
        unit = unit * 16 + digit;
    }
    return unit;
}

static bool read_escape(Reader *reader)
{
    int32_t unit = escaped_unit(reader->cursor, reader->end);
    if (unit >= 0) {
        uint32_t point = (uint32_t)unit;
        reader->cursor += 6;
        if (unicode_is_high_surrogate(point)) {
            uint32_t low = (uint32_t)escaped_unit(reader->cursor, reader->end);
            if (unicode_is_low_surrogate(low)) {
                point = unicode_join_surrogates(point, low);
                reader->cursor += 6;
            }
        }
        unicode_append(reader->out, point);
        return true;
    }

    static const char names[] = "\"'\\/bfnrt";
    static const char meanings[] = "\"'\\/\b\f\n\r\t";
    const char *name =
        reader->end - reader->cursor > 1 ? memchr(names, reader->cursor[1], sizeof names - 1) : NULL;
    if (name == NULL)
        return false;
    buffer_append_byte(reader->out, (uint8_t)meanings[name - names]);
    reader->cursor += 2;
    return true;
}

/* The first place from `cursor` that holds `quote`, a backslash or a non-ASCII byte; else `end`. */
static const char *skip_plain_text(const char *cursor, const char *end, char quote)
{
    const uint64_t ones = 0x0101010101010101U;
    for (; end - cursor >= 8; cursor += 8) {
        uint64_t word;
        memcpy(&word, cursor, sizeof word);
        /* Subtracting 1 from a zero byte sets its high bit. Borrows only disturb the bytes after a hit. */
        uint64_t hits =
            (((word ^ ones * (uint8_t)quote) - ones) | ((word ^ ones * '\\') - ones) | word) & ones << 7;
        if (hits != 0)
            return cursor + __builtin_ctzll(hits) / 8;
    }
    while (cursor < end && *cursor != quote && *cursor != '\\' && (uint8_t)*cursor < 0x80)
        cursor++;
    return cursor;
}

static bool read_quoted(Reader *reader)
{
    char quote = *reader->cursor++;
    size_t text = value_begin(reader->out, VALUE_TEXT);
    for (;;) {
        const char *stop = skip_plain_text(reader->cursor, reader->end, quote);
        buffer_append(reader->out, reader->cursor, (size_t)(stop - reader->cursor));
        reader->cursor = stop;
        if (stop == reader->end)
            return false;
        if (*stop == quote)
            break;
        if (*stop != '\\')
            reader->cursor += unicode_copy_character(reader->out, stop, (size_t)(reader->end - stop));
        else if (!read_escape(reader))
            return false;
    }
    reader->cursor++;
    value_end(reader->out, text);
    return true;
}

/* Bare words: numbers, constants, and text without quotes */

static Span take_word(Reader *reader)
{
    static const bool ends_word[256] = {
        [','] = true, [':'] = true,  ['['] = true, [']'] = true,  ['{'] = true,  ['}'] = true,
        ['"'] = true, ['\''] = true, [' '] = true, ['\n'] = true, ['\t'] = true, ['\r'] = true,
    };
    const char *start = reader->cursor;
    while (reader->cursor < reader->end && !ends_word[(uint8_t)*reader->cursor])
        reader->cursor++;
    return (Span){start, (size_t)(reader->cursor - start)};
}

static void put_bare_text(Span word, Buffer *out)
{
    size_t text = value_begin(out, VALUE_TEXT);
    unicode_append_valid(out, word.start, word.length);
    value_end(out, text);
}

static size_t skip_digits(Span word, size_t *place)
{
    size_t start = *place;
    while (*place < word.length && is_digit(word.start[*place]))
        ++*place;
    return *place - start;
}

static bool skip_one_of(Span word, size_t *place, char one, char other)
{
    bool found = *place < word.length && (word.start[*place] == one || word.start[*place] == other);
    *place += found;
    return found;
}

static void put_integer(Span word, size_t digits, Buffer *out)
{
    bool negative = word.start[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = negative; i < word.length; i++)
        magnitude = magnitude * 10 + (uint64_t)(word.start[i] - '0');
    /* 19 digits cannot overflow 64 bits. */
    if (digits > 19 || magnitude > (uint64_t)INT64_MAX + negative)
        value_put_span(out, VALUE_BIG_INTEGER, word);
    else
        value_put_integer(out, (int64_t)(negative ? -magnitude : magnitude));
}

double json_read_double(const char *number)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    double result = strtod(number, NULL);
    uselocale(before);
    freelocale(plain);
    return result;
}

/* Returns false, having put nothing, if `word` is not a number. */
static bool put_number(Span word, Buffer *out)
{
    size_t place = 0;
    skip_one_of(word, &place, '-', '-');
    size_t digits = skip_digits(word, &place);
    /* A long number is kept as it is spelt, so its spelling must be strict JSON. */
    bool is_long = word.length > LONGEST_DOUBLE;
    if (digits == 0 || (is_long && digits > 1 && word.start[place - digits] == '0'))
        return false;
    if (place == word.length) {
        put_integer(word, digits, out);
        return true;
    }

    if (skip_one_of(word, &place, '.', '.') && skip_digits(word, &place) == 0 && is_long)
        return false;
    if (skip_one_of(word, &place, 'e', 'E')) {
        skip_one_of(word, &place, '+', '-');
        size_t exponent = skip_digits(word, &place);
        if (exponent == 0 || (is_long && exponent > LONGEST_EXPONENT))
            return false;
    }
    if (place != word.length)
        return false;

    if (is_long) {
        value_put_span(out, VALUE_DECIMAL, word);
    } else {
        char text[LONGEST_DOUBLE + 1] = {0};
        memcpy(text, word.start, word.length);
        value_put(out, VALUE_DOUBLE, &(double){json_read_double(text)}, 8);
    }
    return true;
}

static bool read_bare(Reader *reader)
{
    Span word = take_word(reader);
    if (span_is(word, "null"))
        value_put(reader->out, VALUE_NULL, NULL, 0);
    else if (span_is(word, "false"))
        value_put(reader->out, VALUE_FALSE, NULL, 0);
    else if (span_is(word, "true"))
        value_put(reader->out, VALUE_TRUE, NULL, 0);
    else if (span_is(word, "NaN"))
        value_put(reader->out, VALUE_FLOAT, &(float){NAN}, 4);
    else if (!put_number(word, reader->out))
        put_bare_text(word, reader->out);
    return word.length > 0;
}

/* Containers */

static bool read_key(Reader *reader)
{
    int next = peek(reader);
    if (next == '"' || next == '\'')
        return read_quoted(reader) && accept(reader, ':');
    Span word = take_word(reader);
    put_bare_text(word, reader->out);
    return word.length > 0 && accept(reader, ':');
}

static bool read_container(Reader *reader, ValueType type, char closer)
{
    if (++reader->depth > VALUE_MAX_DEPTH)
        return false;
    reader->cursor++;
    size_t offset = value_begin(reader->out, type);
    uint32_t count = 0;
    while (!accept(reader, closer)) {
        if ((type == VALUE_MAP && !read_key(reader)) || !read_value(reader))
            return false;
        count++;
        if (!accept(reader, ',') && peek(reader) != closer)
            return false;
    }
    value_end_container(reader->out, offset, count);
    if (type == VALUE_MAP)
        value_drop_repeated_keys(reader->out, offset);
    reader->depth--;
    return true;
}

static bool read_value(Reader *reader)
{
    switch (peek(reader)) {
    case '"':
    case '\'':
        return read_quoted(reader);
    case '[':
        return read_container(reader, VALUE_LIST, ']');
    case '{':
        return read_container(reader, VALUE_MAP, '}');
    default:
        return read_bare(reader);
    }
}

size_t json_read(Span json, Buffer *out)
{
    size_t length = out->length;
    Reader reader = {.cursor = json.start, .end = json.start + json.length, .out = out};
    if (read_value(&reader))
        return (size_t)(reader.cursor - json.start);
    out->length = length;
    return 0;
}
