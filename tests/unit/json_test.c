/* The quick ways of reading and writing JSON, each held equal to a plain one. */
#include "base/random.h"
#include "host/shell/message.h"
#include "tuple/json_read.h"
#include "tuple/json_scan.h"
#include "tuple/json_write.h"
#include "tuple/unicode.h"
#include "unit/suite.h"

#include <glib.h>

#define LONGEST_SCAN 70
#define ALIGNMENTS 16

static size_t plain_length(const char *text, size_t length, const char *stops, int least, int most)
{
    size_t place = 0;
    while (place < length && (uint8_t)text[place] >= least && (uint8_t)text[place] <= most &&
           (text[place] == '\0' || strchr(stops, text[place]) == NULL))
        place++;
    return place;
}

static void check_scans(const char *text, size_t length)
{
    const char *end = text + length;
    const char *read = text + plain_length(text, length, "\"\\", 0, 0x7F);
    const char *read_single = text + plain_length(text, length, "'\\", 0, 0x7F);
    const char *written = text + plain_length(text, length, "\"\\", ' ', '~');
    if (json_scan_read(text, end, '"') != read || json_scan_read_portably(text, end, '"') != read ||
        json_scan_read(text, end, '\'') != read_single ||
        json_scan_read_portably(text, end, '\'') != read_single || json_scan_write(text, end) != written ||
        json_scan_write_portably(text, end) != written)
        ck_abort_msg("the scans disagree on %zu bytes: %.*s", length, (int)length, text);
}

/* Each text ends where its allocation does, so ASan sees a scan that reads too far. */
START_TEST(scans_agree_at_each_alignment_length_and_place)
{
    static const char edges[] = "\"'\\\0\x1F\x7F\x80\xFF";
    Random random = {1};
    for (size_t skip = 0; skip < ALIGNMENTS; skip++) {
        for (size_t length = 0; length <= LONGEST_SCAN; length++) {
            g_autofree char *block = g_malloc(1 + skip + length);
            char *text = block + 1 + skip;
            for (size_t place = 0; place <= length; place++) {
                for (size_t i = 0; i < length; i++)
                    text[i] = (char)(i < place ? " !#[]~az"[random_below(&random, 8)]
                                               : (int)random_below(&random, 256));
                check_scans(text, length);
                if (place < length)
                    text[place] = edges[random_below(&random, sizeof edges - 1)];
                check_scans(text, length);
            }
        }
    }
}
END_TEST

/* From an allocation of its exact size. */
static const Value *read_whole(Span json, Buffer *packed)
{
    g_autofree char *copy = g_memdup2(json.start, json.length);
    packed->length = 0;
    if (json_read((Span){copy, json.length}, packed) != json.length)
        ck_abort_msg("%.*s was not read", (int)json.length, json.start);
    return value_at(packed, 0);
}

START_TEST(text_of_each_length_comes_back_raw_or_escaped)
{
    static const char *const rare[] = {"\"", "\\", "\n", "\x01", "\x7F", "\u00E9", "\u65E5", "\U0001F600"};
    Random random = {2};
    Buffer text = {0};
    Buffer json = {0};
    Buffer packed = {0};
    for (unsigned round = 0; round < 5000; round++) {
        text.length = json.length = 0;
        while (text.length < round % 100)
            buffer_append_text(
                &text, random_below(&random, 1 + round / 100) == 0 ? rare[random_below(&random, 8)] : "x");
        buffer_append_byte(&json, '[');
        json_write_text(buffer_span(&text), &json);
        buffer_append_text(&json, ",\"");
        for (size_t i = 0; i < text.length; i++) {
            buffer_append_text(&json, text.data[i] == '"' || text.data[i] == '\\' ? "\\" : "");
            buffer_append_byte(&json, text.data[i]);
        }
        buffer_append_text(&json, "\"]");
        buffer_append_byte(&text, '\0');
        const Value *both = read_whole(buffer_span(&json), &packed);
        if (!value_is_text(value_item(both, 0), (char *)text.data) ||
            !value_is_text(value_item(both, 1), (char *)text.data))
            ck_abort_msg("%s was changed", text.data);
    }
    buffer_clear(&text);
    buffer_clear(&json);
    buffer_clear(&packed);
}
END_TEST

START_TEST(characters_are_well_formed_when_glib_finds_them_so)
{
    static const char tails[][2] = {"\x80\x80", "\xBF\xBF", "\x80\x7F", "\xC0\x80"};
    for (unsigned start = 0x8000; start <= 0xFFFF; start++) {
        for (size_t i = 0; i < G_N_ELEMENTS(tails); i++) {
            const char text[] = {(char)(start >> 8), (char)start, tails[i][0], tails[i][1]};
            size_t size = 1 + (start + i) % 4;
            bool is_sound = g_utf8_get_char_validated(text, (gssize)size) <= 0x10FFFF;
            if (unicode_character_length(text, size, false) !=
                (is_sound ? (size_t)(g_utf8_next_char(text) - text) : 0))
                ck_abort_msg("%zu bytes from %X, with tail %zu", size, start, i);
        }
    }
}
END_TEST

static void check_integer(int64_t number, Buffer *scratch)
{
    char expected[24];
    g_snprintf(expected, sizeof expected, "%" G_GINT64_FORMAT, number);
    scratch->length = 0;
    json_write_integer(number, scratch);
    if (!span_is(buffer_span(scratch), expected) ||
        value_integer(read_whole(span_of(expected), scratch)) != number)
        ck_abort_msg("%s was changed", expected);
}

START_TEST(integers_of_each_length_are_spelt_as_printf_spells_them)
{
    Random random = {3};
    Buffer scratch = {0};
    check_integer(INT64_MIN, &scratch);
    check_integer(INT64_MAX, &scratch);
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        check_integer((int64_t)power - 1, &scratch);
        check_integer(-(int64_t)power, &scratch);
    }
    for (unsigned i = 0; i < 30000; i++)
        check_integer((int64_t)random_next(&random) >> i % 64, &scratch);
    buffer_clear(&scratch);
}
END_TEST

START_TEST(short_decimals_are_read_as_strtod_reads_them_and_keep_their_digits)
{
    Random random = {4};
    Buffer packed = {0};
    Buffer written = {0};
    for (unsigned round = 0; round < 30000; round++) {
        char text[20] = {0};
        uint32_t digits = 2 + round % 16;
        uint32_t point = 1 + random_below(&random, digits - 1);
        for (uint32_t i = 0; i <= digits; i++)
            text[i] = (char)(i == 0 || i == digits ? '1' + random_below(&random, 9)
                                                   : '0' + random_below(&random, 10));
        text[point] = '.';
        const Value *number = read_whole(span_of(text), &packed);
        written.length = 0;
        json_write(number, &written);
        bool keeps_its_spelling = digits <= DBL_DIG && point <= 7;
        if (value_real(number) != g_ascii_strtod(text, NULL) ||
            (keeps_its_spelling && !span_is(buffer_span(&written), text)))
            ck_abort_msg("%s was changed", text);
    }
    buffer_clear(&packed);
    buffer_clear(&written);
}
END_TEST

static GString *random_message(Random *random)
{
    static const char *const keys[] = {"command", "id",   "tuple",  "anchors", "need_task_ids",
                                       "stream",  "task", "msg",    "level",   "name",
                                       "params",  "pid",  "binary", "ids",     "i\\u0064"};
    static const char *const values[] = {"\"emit\"", " \"ack\"",     "null",       "false",
                                         "12",       "[\"1\", 2.5]", "{\"id\":1}", "sync"};
    GString *text = g_string_new("{");
    for (uint32_t left = 1 + random_below(random, 5); left > 0; left--)
        g_string_append_printf(text, "\"%s\":%s%s", keys[random_below(random, G_N_ELEMENTS(keys))],
                               values[random_below(random, G_N_ELEMENTS(values))],
                               left == 1       ? "}"
                               : left % 2 == 0 ? ", "
                                               : ",");
    if (random_below(random, 3) == 0)
        text->str[1 + random_below(random, (uint32_t)text->len - 1)] = "\",:{}[] x"[random_below(random, 9)];
    return text;
}

static bool messages_are_equal(const Message *one, const Message *other)
{
    for (size_t offset = offsetof(Message, command); offset < sizeof(Message); offset += sizeof(Value *)) {
        const Value *left = G_STRUCT_MEMBER(const Value *, one, offset);
        const Value *right = G_STRUCT_MEMBER(const Value *, other, offset);
        if (left == NULL || right == NULL
                ? left != right
                : value_size(left) != value_size(right) || memcmp(left, right, value_size(left)) != 0)
            return false;
    }
    return one->kind == other->kind;
}

START_TEST(a_plain_message_is_read_as_any_other_is)
{
    Random random = {5};
    Buffer packed[2] = {0};
    int plain = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = random_message(&random);
        g_autofree char *exact = g_memdup2(text->str, text->len);
        if (round % 4 == 0)
            buffer_clear(&packed[0]);
        Message quick;
        Message general;
        size_t length = message_read_plain((Span){exact, text->len}, &packed[0], &quick);
        if (length > 0 && (message_read((Span){exact, text->len}, &packed[1], &general) != length ||
                           !messages_are_equal(&quick, &general)))
            ck_abort_msg("%s was read in two ways", text->str);
        plain += length > 0;
    }
    ck_assert_int_gt(plain, 5000);
    buffer_clear(&packed[0]);
    buffer_clear(&packed[1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, scans_agree_at_each_alignment_length_and_place);
    tcase_add_test(tests, text_of_each_length_comes_back_raw_or_escaped);
    tcase_add_test(tests, characters_are_well_formed_when_glib_finds_them_so);
    tcase_add_test(tests, integers_of_each_length_are_spelt_as_printf_spells_them);
    tcase_add_test(tests, short_decimals_are_read_as_strtod_reads_them_and_keep_their_digits);
    tcase_add_test(tests, a_plain_message_is_read_as_any_other_is);
}
