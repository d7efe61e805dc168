#include "tuple/json_read.h"

#include "base/hints.h"
#include "tuple/json_digits.h"
#include "tuple/json_scan.h"
#include "tuple/unicode.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

/* Storm's parser keeps longer decimals exact. */
#define LONGEST_DOUBLE 18
/* Java's BigDecimal holds its scale in 32 bits. */
#define LONGEST_EXPONENT 9
/* Text up to this long is copied by one fixed move, which costs far less than a call. */
#define SHORT_TEXT 32

/* Each read_ function takes the place where its value starts, and returns where it ends, or NULL. */

static ALWAYS_INLINE const char *skip_space(const char *cursor, const char *end)
{
    while (cursor < end && (uint8_t)*cursor <= ' ' &&
           (*cursor == ' ' || *cursor == '\n' || *cursor == '\t' || *cursor == '\r'))
        cursor++;
    return cursor;
}

/* Text */

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* The unit of the \uXXXX at `cursor`, or -1. */
static ALWAYS_INLINE int32_t escaped_unit(const char *cursor, const char *end)
{
    /* One more than each digit's value. */
    static const int8_t digits[256] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    if (end - cursor < 6 || cursor[0] != '\\' || cursor[1] != 'u')
        return -1;
    const uint8_t *hex = (const uint8_t *)cursor + 2;
    int32_t unit = (digits[hex[0]] - 1) * 0x1000 | (digits[hex[1]] - 1) * 0x100 |
                   (digits[hex[2]] - 1) * 0x10 | (digits[hex[3]] - 1);
    return unit >= 0 ? unit : -1;
}

static const char *read_escape(const char *cursor, const char *end, Buffer *out)
{
    static const uint8_t meanings[256] = {
        ['"'] = '"',  ['\''] = '\'', ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r',  ['t'] = '\t',
    };
    int32_t unit = escaped_unit(cursor, end);
    if (unit >= 0) {
        uint32_t point = (uint32_t)unit;
        uint32_t low = unicode_is_high_surrogate(point) ? (uint32_t)escaped_unit(cursor + 6, end) : 0;
        bool is_pair = unicode_is_low_surrogate(low);
        unicode_append(out, is_pair ? unicode_join_surrogates(point, low) : point);
        return cursor + (is_pair ? 12 : 6);
    }
    if (end - cursor < 2 || meanings[(uint8_t)cursor[1]] == 0)
        return NULL;
    buffer_append_byte(out, meanings[(uint8_t)cursor[1]]);
    return cursor + 2;
}

/* Skips what is copied as it stands: plain ASCII, and well-formed UTF-8. */
static const char *skip_verbatim(const char *cursor, const char *end, char quote)
{
    while (cursor < end && *cursor != quote && *cursor != '\\') {
        if ((uint8_t)*cursor < 0x80) {
            cursor = json_scan_read(cursor + 1, end, quote);
            continue;
        }
        size_t length = unicode_character_length(cursor, (size_t)(end - cursor), false);
        if (length == 0)
            break;
        cursor += length;
    }
    return cursor;
}

/* Reads on from after the opening quote. All before `stop` is known to be plain. */
static RARE const char *read_any_text(const char *cursor, const char *stop, const char *end, Buffer *out)
{
    char quote = cursor[-1];
    size_t text = value_begin(out, VALUE_TEXT);
    while (stop != NULL) {
        stop = skip_verbatim(stop, end, quote);
        buffer_append(out, cursor, (size_t)(stop - cursor));
        if (stop == end)
            return NULL;
        if (*stop == quote) {
            value_end(out, text);
            return stop + 1;
        }
        cursor = stop = *stop == '\\' ? read_escape(stop, end, out)
                                      : stop + unicode_copy_character(out, stop, (size_t)(end - stop));
    }
    return NULL;
}

static ALWAYS_INLINE const char *read_quoted(const char *cursor, const char *end, char quote, Buffer *out)
{
    const char *stop = json_scan_read(++cursor, end, quote);
    size_t length = (size_t)(stop - cursor);
    if (end - cursor <= SHORT_TEXT || length > SHORT_TEXT || *stop != quote ||
        out->capacity - out->length < 5 + SHORT_TEXT)
        return read_any_text(cursor, stop, end, out);
    uint8_t *value = out->data + out->length;
    out->length += 5 + length;
    value[0] = VALUE_TEXT;
    memcpy(value + 1, &(uint32_t){(uint32_t)length}, 4);
    memcpy(value + 5, cursor, SHORT_TEXT);
    return stop + 1;
}

/* Bare words: numbers, constants, and text without quotes */

static bool ends_word(const char *cursor, const char *end)
{
    static const bool enders[256] = {
        [','] = true, [':'] = true,  ['['] = true, [']'] = true,  ['{'] = true,  ['}'] = true,
        ['"'] = true, ['\''] = true, [' '] = true, ['\n'] = true, ['\t'] = true, ['\r'] = true,
    };
    return cursor == end || enders[(uint8_t)*cursor];
}

static Span word_at(const char *start, const char *end)
{
    const char *cursor = start;
    while (!ends_word(cursor, end))
        cursor++;
    return (Span){start, (size_t)(cursor - start)};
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
    json_gather_digits(word.start + negative, word.start + word.length, &magnitude);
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

static RARE const char *read_word(const char *cursor, const char *end, Buffer *out)
{
    Span word = word_at(cursor, end);
    if (span_is(word, "null"))
        value_put(out, VALUE_NULL, NULL, 0);
    else if (span_is(word, "false"))
        value_put(out, VALUE_FALSE, NULL, 0);
    else if (span_is(word, "true"))
        value_put(out, VALUE_TRUE, NULL, 0);
    else if (span_is(word, "NaN"))
        value_put(out, VALUE_FLOAT, &(float){NAN}, 4);
    else if (!put_number(word, out))
        put_bare_text(word, out);
    return word.length > 0 ? cursor + word.length : NULL;
}

/* Reads a short number with no exponent in one pass, and leaves any other word to read_word. */
static RARE const char *read_bare(const char *cursor, const char *end, Buffer *out)
{
    bool negative = *cursor == '-';
    uint64_t digits = 0;
    const char *point = json_gather_digits(cursor + negative, end, &digits);
    const char *stop = point < end && *point == '.' ? json_gather_digits(point + 1, end, &digits) : point;
    if (point == cursor + negative || stop - cursor > LONGEST_DOUBLE || !ends_word(stop, end))
        return read_word(cursor, end, out);
    if (stop == point) {
        value_put_integer(out, negative ? -(int64_t)digits : (int64_t)digits);
        return stop;
    }
    if (!DOUBLES_ROUND_ONCE || digits >> DBL_MANT_DIG != 0)
        return read_word(cursor, end, out);
    /* Both numbers are exact, so the quotient is the nearest double. */
    double magnitude = (double)digits / json_power_of_ten((int)(stop - point) - 1);
    value_put(out, VALUE_DOUBLE, &(double){negative ? -magnitude : magnitude}, 8);
    return stop;
}

/* Containers. `depth` is how many enclose the value. */

static const char *read_value(const char *cursor, const char *end, Buffer *out, int depth);

/* With its colon. */
static const char *read_key(const char *cursor, const char *end, Buffer *out)
{
    if (*cursor == '"' || *cursor == '\'') {
        cursor = read_quoted(cursor, end, *cursor, out);
    } else {
        Span word = word_at(cursor, end);
        put_bare_text(word, out);
        cursor = word.length > 0 ? cursor + word.length : NULL;
    }
    if (cursor == NULL)
        return NULL;
    cursor = skip_space(cursor, end);
    return cursor < end && *cursor == ':' ? cursor + 1 : NULL;
}

static RARE const char *read_container(const char *cursor, const char *end, Buffer *out, int depth)
{
    if (depth == VALUE_MAX_DEPTH)
        return NULL;
    bool is_map = *cursor == '{';
    char closer = is_map ? '}' : ']';
    size_t offset = value_begin(out, is_map ? VALUE_MAP : VALUE_LIST);
    uint32_t count = 0;
    for (cursor = skip_space(cursor + 1, end); cursor < end && *cursor != closer; count++) {
        if ((is_map && (cursor = read_key(cursor, end, out)) == NULL) ||
            (cursor = read_value(cursor, end, out, depth + 1)) == NULL)
            return NULL;
        cursor = skip_space(cursor, end);
        if (cursor < end && *cursor == ',')
            cursor = skip_space(cursor + 1, end);
        else if (cursor < end && *cursor != closer)
            return NULL;
    }
    if (cursor == end)
        return NULL;
    value_end_container(out, offset, count);
    if (is_map)
        value_drop_repeated_keys(out, offset);
    return cursor + 1;
}

/* White space may come first. */
static const char *read_value(const char *cursor, const char *end, Buffer *out, int depth)
{
    cursor = skip_space(cursor, end);
    if (cursor == end)
        return NULL;
    if (*cursor == '"')
        return read_quoted(cursor, end, '"', out);
    if (*cursor == '[' || *cursor == '{')
        return read_container(cursor, end, out, depth);
    return *cursor == '\'' ? read_any_text(cursor + 1, cursor + 1, end, out) : read_bare(cursor, end, out);
}

const char *json_read_member(const char *cursor, const char *end, Buffer *out)
{
    return read_value(cursor, end, out, 1);
}

size_t json_read(Span json, Buffer *out)
{
    size_t length = out->length;
    const char *stop = read_value(json.start, json.start + json.length, out, 0);
    if (stop != NULL)
        return (size_t)(stop - json.start);
    out->length = length;
    return 0;
}
