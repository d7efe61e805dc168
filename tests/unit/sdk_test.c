/* libbora's calls, through the harness that its users get. */
#include "bora_test.h"
#include "tuple/value.h"
#include "unit/suite.h"

#include <glib.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PLACE                                                                             \
    "{inputs: {up: {default: [a, b], side: [c]}}, outputs: {default: [x], pair: [x, y]}," \
    " settings: {size: 3, name: 'caf\xc3\xa9', nothing: null, deep: {list: [1, two]}},"   \
    " arguments: [first, 2], tasks: {sink: 3}}"

typedef void Act(bora_task *task, bora_tuple *input);

/* Each test says what the components do. */
static Act *act;
static bora_test *test;
static bora_tuple *held[2];

static void act_on_input(bora_task *task, bora_tuple *input)
{
    act(task, input);
}

static void act_alone(bora_task *task)
{
    act(task, NULL);
}

static void log_ack(bora_task *task, uint64_t id)
{
    bora_log(task, BORA_LOG_DEBUG, "acked %" G_GUINT64_FORMAT, id);
}

static void log_close(bora_task *task)
{
    bora_log(task, BORA_LOG_INFO, "closed");
}

static void log_flush(bora_task *task)
{
    bora_log(task, BORA_LOG_TRACE, "flushed");
}

static void log_activation(bora_task *task)
{
    bora_log(task, BORA_LOG_WARN, "activated");
}

static const bora_component bolt = {.name = "bolt", .execute = act_on_input, .tick = act_alone};
static const bora_component opener = {
    .name = "opener", .open = act_alone, .close = log_close, .execute = act_on_input, .flush = log_flush};
static const bora_component spout = {
    .name = "spout", .next = act_alone, .acked = log_ack, .activate = log_activation};
static const bora_component neither = {.name = "neither"};
static const bora_module module = {sizeof(bora_component),
                                   (const bora_component *const[]){&bolt, &opener, &spout, &neither, NULL},
                                   bora_driver_v1};

static void start(const char *component, Act *what)
{
    act = what;
    test = bora_test_new(&module, component, PLACE);
}

static void tear_down(void)
{
    ck_assert_int_eq(bora_test_end(&test), 0);
}

#define EXPECT(transcript) ck_assert_str_eq(bora_test_take(test), transcript)

/* Reading and putting */

static void read_each_type(bora_task *task, bora_tuple *input)
{
    const bora_value *list = bora_get(input, "a");
    const bora_value *item = bora_first(task, list);
    ck_assert_uint_eq(bora_size(task, list), 7);
    ck_assert_int_eq(bora_type_of(item), BORA_NULL);
    ck_assert(bora_as_bool(task, item = bora_next(list, item)));
    ck_assert_int_eq(bora_as_int(task, item = bora_next(list, item)), INT64_MIN);
    ck_assert_double_eq(bora_as_double(task, item), -0x1p63);
    ck_assert_double_eq(bora_as_double(task, item = bora_next(list, item)), 0.25);
    ck_assert_str_eq(bora_as_text(task, item = bora_next(list, item)), "\xf0\x9f\x8c\x8a");
    ck_assert_uint_eq(bora_as_bytes(task, item).size, 4);
    ck_assert_mem_eq(bora_as_bytes(task, item = bora_next(list, item)).data, "\0\xff\xff", 3);
    ck_assert_int_eq(bora_as_int(task, bora_find(task, item = bora_next(list, item), "k")), 1);
    ck_assert_ptr_null(bora_find(task, item, "absent"));
    ck_assert_str_eq(bora_as_json(task, item), "{\"k\":1}");
    ck_assert_ptr_null(bora_next(list, item));
    ck_assert_str_eq(bora_get_text(input, "b"), "");
}

START_TEST(every_type_is_read)
{
    start("bolt", read_each_type);
    bora_test_send(test,
                   "[[null, true, -9223372036854775808, 0.25, '\\ud83c\\udf0a', [0, 255, -1], {k: 1}], '']");
    EXPECT("ack 1\n");
}
END_TEST

static void read_big_integers(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    static const char *const numbers[] = {"-9223372036854775808", "9223372036854775808"};
    for (int i = 0; i < 2; i++) {
        Buffer big = {0};
        value_put_span(&big, VALUE_BIG_INTEGER, span_of(numbers[i]));
        bora_put_int(task, bora_as_int(task, (const bora_value *)big.data));
        bora_emit(task);
        buffer_clear(&big);
    }
}

START_TEST(a_big_integer_from_java_is_read_if_it_fits)
{
    start("bolt", read_big_integers);
    bora_test_tick(test);
    EXPECT("emit default [-9223372036854775808]\n"
           "error bolt: a value should be an integer of up to 64 bits, but is 9223372036854775808\n");
}
END_TEST

static void put_each_type(bora_task *task, bora_tuple *input)
{
    bora_begin_list(task);
    bora_put_null(task);
    bora_put_bool(task, false);
    bora_put_int(task, INT64_MAX);
    bora_put_long(task, -1);
    bora_put_double(task, 1.5);
    bora_put_text_n(task, "a\0\"b", 4);
    bora_put_bytes(task, "\x01\xff", 2);
    bora_begin_map(task);
    for (int i = 0; i < 2; i++) {
        bora_put_text(task, "k");
        bora_put(task, bora_get_at(input, i));
    }
    bora_end(task);
    bora_end(task);
    ck_assert_int_eq(bora_emit(task), BORA_OK);
}

START_TEST(every_type_is_put)
{
    start("bolt", put_each_type);
    bora_test_send(test, "[1, [{}]]");
    EXPECT("emit default [[null,false,9223372036854775807,-1,1.5,\"a\\u0000\\\"b\",[1,-1],{\"k\":[{}]}]] "
           "anchors 1\n"
           "ack 1\n");
}
END_TEST

static void look_around(bora_task *task, bora_tuple *input)
{
    int first = 0;
    int count = bora_tasks_of(task, "sink", &first);
    bora_log(task, BORA_LOG_INFO, "%s %d %d/%d, sinks %d+%d, %s %s, from %s %s %s", bora_component_id(task),
             bora_task_id(task), bora_task_index(task), bora_task_count(task), first, count,
             bora_argument(task, 0), bora_argument(task, 1), bora_source(input), bora_source_stream(input),
             bora_field_name(input, 0));
    ck_assert_ptr_null(bora_argument(task, 2));
    ck_assert_ptr_null(bora_field_name(input, bora_field_count(input)));
    ck_assert_int_eq(bora_setting_int(task, "size", 9), 3);
    ck_assert_int_eq(bora_setting_int(task, "nothing", 9), 9);
    ck_assert_str_eq(bora_setting_text(task, "name", ""), "caf\xc3\xa9");
    ck_assert_ptr_eq(bora_setting_text(task, "name", ""), bora_setting_text(task, "name", ""));
    ck_assert_str_eq(bora_setting_text(task, "absent", "fallback"), "fallback");
    ck_assert_int_eq(bora_now_ms(task), 250);
}

START_TEST(a_task_knows_its_surroundings)
{
    start("bolt", look_around);
    bora_test_advance(test, 250);
    bora_test_send_from(test, "up", "side", "[0]");
    EXPECT("log INFO bolt 1 0/1, sinks 2+3, first 2, from up side c\nack 1\n");
}
END_TEST

/* Errors */

static int mistake;

#define NESTS 500

static void make_mistake(bora_task *task, bora_tuple *input)
{
    switch (mistake) {
    case 0:
        ck_assert_int_eq(bora_get_int(input, "a"), 0);
        break;
    case 1:
        ck_assert_str_eq(bora_get_text(input, "z"), "");
        break;
    case 2:
        ck_assert_ptr_null(bora_get_at(input, -1));
        break;
    case 3:
        bora_as_bool(task, bora_first(task, bora_get(input, "b")));
        break;
    case 4:
        bora_setting_int(task, "name", 0);
        break;
    case 5:
        bora_put_int(task, 1);
        bora_emit_on(task, "nowhere");
        break;
    case 6:
        bora_put_int(task, 1);
        bora_emit_on(task, "pair");
        break;
    case 7:
        bora_put_text(task, "caf\xe9");
        break;
    case 8:
        bora_begin_map(task);
        bora_put_int(task, 1);
        break;
    case 9:
        bora_begin_list(task);
        bora_emit(task);
        break;
    case 10:
        bora_end(task);
        break;
    case 11:
        for (int i = 0; i < NESTS; i++)
            bora_begin_list(task);
        break;
    case 12:
        bora_track(task, 1);
        break;
    case 13:
        bora_ack(&input);
        break;
    case 14:
        bora_finish(task);
        break;
    case 15:
        *(int *)bora_state(task, sizeof(int)) = 1;
        break;
    case 16:
        bora_tasks_of(task, "nobody", &(int){0});
        break;
    case 17:
        bora_as_int(task, bora_find(task, bora_setting(task, "deep"), "absent"));
        break;
    default:
        bora_raise(task, "%d is too many", 3);
        bora_raise(task, "only the first counts");
    }
}

static const struct {
    bora_status status;
    const char *text;
} mistakes[] = {
    {BORA_ERROR_TYPE, "the field 'a' should be an integer of up to 64 bits, but is \"word\""},
    {BORA_ERROR_FIELD, "there is no field 'z': the stream 'default' of 'up' has [a, b]"},
    {BORA_ERROR_FIELD, "there is no field -1 in a tuple of 2 from 'up'"},
    {BORA_ERROR_TYPE, "an item of the field 'b' should be true or false, but is 7"},
    {BORA_ERROR_TYPE, "the setting 'name' should be an integer of up to 64 bits, but is \"caf\\u00e9\""},
    {BORA_ERROR_STREAM,
     "the stream 'nowhere' is not declared: the topology gives this component [default, pair]"},
    {BORA_ERROR_COUNT, "the stream 'pair' has the fields [x, y], so it takes 2 values, not 1"},
    {BORA_ERROR_TYPE, "text to emit is not UTF-8, from byte 3 on: convert it, or use bora_put_bytes"},
    {BORA_ERROR_TYPE, "a map's key must be text: put a key before each value"},
    {BORA_ERROR_USAGE, "a list or map is still open: call bora_end before emitting"},
    {BORA_ERROR_USAGE, "bora_end has no list or map to end"},
    {BORA_ERROR_LIMIT, "lists and maps may nest only 398 deep"},
    {BORA_ERROR_USAGE, "bora_track is for spouts: a bolt anchors instead"},
    {BORA_ERROR_USAGE, "an input is acked when `execute` returns: to settle it by hand, hold it first"},
    {BORA_ERROR_USAGE, "bora_finish belongs in a spout's `next`"},
    {BORA_ERROR_USAGE, "keyed state needs a key: name its fields in the component's `key`"},
    {BORA_ERROR_FIELD, "the topology has no component 'nobody'"},
    {BORA_ERROR_FIELD,
     "a value that should be an integer of up to 64 bits is missing: check it for NULL first"},
    {BORA_ERROR_RAISED, "3 is too many"},
};

static void relay(bora_task *task, bora_tuple *input)
{
    bora_put(task, bora_get_at(input, 0));
    bora_emit(task);
}

static void err_then_emit(bora_task *task, bora_tuple *input)
{
    make_mistake(task, input);
    ck_assert_int_eq(bora_status_of(task), mistakes[mistake].status);
    bora_put_int(task, 1);
    ck_assert_int_eq(bora_emit(task), mistakes[mistake].status);
}

START_TEST(a_mistake_is_named_and_fails_only_its_input)
{
    mistake = _i;
    start("bolt", err_then_emit);
    bora_test_send(test, "[word, [7]]");
    g_autofree char *expected = g_strdup_printf("error bolt: %s\nfail 1\n", mistakes[_i].text);
    EXPECT(expected);
    act = relay;
    bora_test_send(test, "[word, [7]]");
    EXPECT("emit default [\"word\"] anchors 2\nack 2\n");
}
END_TEST

static void err_then_recover(bora_task *task, bora_tuple *input)
{
    make_mistake(task, input);
    ck_assert(g_str_has_suffix(bora_error(task), mistakes[mistake].text));
    bora_clear_error(task);
    ck_assert_ptr_null(bora_error(task));
    relay(task, input);
}

START_TEST(a_cleared_mistake_leaves_no_trace)
{
    mistake = _i;
    start("bolt", err_then_recover);
    bora_test_send(test, "[word, [7]]");
    EXPECT("emit default [\"word\"] anchors 1\nack 1\n");
}
END_TEST

static void forget_to_emit(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    bora_put_int(task, 1);
}

START_TEST(a_flood_of_errors_is_counted_and_every_input_fails)
{
    start("bolt", forget_to_emit);
    for (int i = 0; i < 25; i++)
        bora_test_send(test, "[1, 2]");
    ck_assert(
        g_str_has_suffix(bora_test_take(test), "fail 20\nfail 21\nfail 22\nfail 23\nfail 24\nfail 25\n"));
    bora_test_advance(test, 1000);
    bora_test_send(test, "[1, 2]");
    EXPECT("log WARN 5 errors came too fast to be reported\n"
           "error bolt: values were put but not emitted: call bora_emit after the last\nfail 26\n");
}
END_TEST

static void put_too_much(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    size_t half = (size_t)16 << 20;
    g_autofree char *bytes = g_malloc0(half);
    bora_put_bytes(task, bytes, half);
    bora_put_bytes(task, bytes, half);
    ck_assert_int_eq(bora_emit_on(task, "pair"), BORA_ERROR_LIMIT);
    bora_clear_error(task);
}

START_TEST(a_tuple_has_a_largest_size)
{
    start("bolt", put_too_much);
    bora_test_tick(test);
    EXPECT("");
}
END_TEST

/* Opening */

static void emit_one(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    bora_put_int(task, 1);
    bora_emit(task);
}

static void do_nothing(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
}

START_TEST(a_component_that_cannot_open_says_why_and_is_not_closed)
{
    static const char *const cases[][2] = {
        {"opener", "error opener: `open`, `close`, `snapshot` and `restore` may not emit\n"},
        {"neither", "error neither: a component needs either `next`, as a spout, or `execute`, as a bolt\n"},
        {"blot", "error blot: there is no component 'blot': the second word of its command must be one of "
                 "[bolt, opener, spout, neither]\n"},
    };
    start(cases[_i][0], emit_one);
    bora_test_send(test, "[1, 2]");
    EXPECT(cases[_i][1]);
}
END_TEST

START_TEST(flush_follows_inputs_only)
{
    start("opener", do_nothing);
    bora_test_tick(test);
    bora_test_send(test, "[1, 2]");
    EXPECT("ack 1\nlog TRACE flushed\n");
}
END_TEST

/* It would have no `flush`, nor any later member. */
START_TEST(a_component_from_an_older_header_lacks_the_newer_members)
{
    const bora_module older = {offsetof(bora_component, flush), module.components, bora_driver_v1};
    act = do_nothing;
    test = bora_test_new(&older, "opener", PLACE);
    bora_test_send(test, "[1, 2]");
    EXPECT("ack 1\n");
}
END_TEST

/* Anchoring */

static void hold_input(G_GNUC_UNUSED bora_task *task, bora_tuple *input)
{
    held[held[0] != NULL] = bora_hold(input);
}

static void join_held(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    for (int i = 0; i < 2; i++) {
        bora_put(task, bora_get(held[i], "a"));
        bora_anchor(task, held[i]);
    }
    bora_emit_on(task, "pair");
    bora_unanchor(task);
    emit_one(task, NULL);
    emit_one(task, NULL);
    bora_ack(&held[0]);
    bora_fail(&held[1]);
    bora_ack(&held[1]);
}

START_TEST(held_tuples_anchor_and_are_settled_by_hand)
{
    start("bolt", hold_input);
    bora_test_send(test, "[left, 0]");
    bora_test_send(test, "[right, 0]");
    EXPECT("");
    act = join_held;
    bora_test_send(test, "[0, 0]");
    EXPECT("emit pair [\"left\",\"right\"] anchors 1 2\nemit default [1]\nemit default [1] anchors 3\n"
           "ack 1\nfail 2\nack 3\n");
}
END_TEST

static void ack_after_a_refused_emit(bora_task *task, bora_tuple *input)
{
    bora_tuple *own = bora_hold(input);
    bora_emit(task);
    bora_ack(&own);
}

START_TEST(an_ack_after_an_error_is_a_fail)
{
    start("bolt", ack_after_a_refused_emit);
    bora_test_send(test, "[0, 0]");
    ck_assert(g_str_has_prefix(bora_test_take(test),
                               "fail 1\nerror bolt: the stream 'default' has the fields [x]"));
}
END_TEST

static void hold_and_read(bora_task *task, bora_tuple *input)
{
    hold_input(task, input);
    bora_get_int(input, "a");
}

static void ack_held(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    bora_ack(&held[0]);
    bora_ack(&held[1]);
}

START_TEST(an_error_fails_a_held_input_when_that_is_settled)
{
    start("bolt", hold_and_read);
    bora_test_send(test, "[word, 0]");
    bora_test_send(test, "[1, 0]");
    ck_assert(g_str_has_suffix(bora_test_take(test), "but is \"word\"\n"));
    act = ack_held;
    bora_test_tick(test);
    EXPECT("fail 1\nack 2\n");
}
END_TEST

static void emit_directly(bora_task *task, bora_tuple *input)
{
    bora_put_null(task);
    bora_emit_direct(task, "default", (int)bora_get_int(input, "a"));
}

START_TEST(a_direct_emit_needs_a_task_that_exists)
{
    start("bolt", emit_directly);
    bora_test_send(test, "[4, 0]");
    EXPECT("emit default [null] task 4 anchors 1\nack 1\n");
    bora_test_send(test, "[5, 0]");
    EXPECT("error bolt: task 5 does not take the stream 'default' by direct grouping: choose one with "
           "bora_tasks_of\nfail 2\n");
}
END_TEST

/* Spouts and metrics */

static void emit_tracked_then_wait(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    bora_track(task, UINT64_MAX);
    emit_one(task, NULL);
    emit_one(task, NULL);
    bora_metric_add(task, "calls", 1);
    bora_metric_add(task, "calls", 0.5);
    bora_metric_set(task, "level", -2);
    bora_wait(task, 5, 100);
}

START_TEST(a_spout_tracks_waits_and_measures)
{
    start("spout", emit_tracked_then_wait);
    bora_test_next(test);
    bora_test_ack(test, UINT64_MAX);
    bora_test_fail(test, 3);
    EXPECT(
        "log WARN activated\nemit default [1] id 18446744073709551615\nemit default [1]\nwait fd 5 ms 100\n"
        "metric calls 1.5\nmetric level -2\nlog DEBUG acked 18446744073709551615\n");
}
END_TEST

/* As a program, under Storm */

#define END "\nend\n"
#define HANDSHAKE HANDSHAKE_WITH("{}")
#define HANDSHAKE_WITH(conf)                                                                             \
    "{conf: " conf ", context: {taskid: 1, componentid: c, task->component: {1: c}, streams: [default]," \
    " stream->outputfields: {default: [x]}, source->stream->fields: {up: {default: [a]}}}}" END
#define TUPLE(id, value) "{id: '" id "', comp: up, stream: default, task: 2, tuple: [" value "]}" END

/* Returns what it wrote after its pid, for the caller to free. */
static char *run_program(const char *component, Act *what, const char *messages)
{
    act = what;
    int input = memfd_create("input", 0);
    int output = memfd_create("output", 0);
    ck_assert_int_eq(pwrite(input, messages, strlen(messages), 0), strlen(messages));
    (void)fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        dup2(input, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        _exit(bora_main(&module, 2, (char *[]){"program", (char *)component, NULL}));
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    size_t size = (size_t)lseek(output, 0, SEEK_END);
    g_autofree char *written = g_malloc0(size + 1);
    ck_assert_int_eq(pread(output, written, size, 0), size);
    close(input);
    close(output);
    return g_strdup(strstr(written, END) + strlen(END));
}

static void ack_then_emit(bora_task *task, bora_tuple *input)
{
    bora_tuple *own = bora_hold(input);
    bora_ack(&own);
    emit_one(task, NULL);
}

START_TEST(a_programs_ack_follows_all_that_its_callback_emits)
{
    g_autofree char *written = run_program("bolt", ack_then_emit, HANDSHAKE TUPLE("-7", "0"));
    ck_assert_str_eq(written, "{\"command\":\"emit\",\"need_task_ids\":false,\"tuple\":[1]}" END
                              "{\"command\":\"ack\",\"id\":\"-7\"}" END);
}
END_TEST

static void measure_two(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    bora_metric_set(task, "listed", 1);
    bora_metric_set(task, "other", 2);
}

START_TEST(storm_is_sent_only_the_metrics_that_are_listed)
{
    g_autofree char *written = run_program(
        "bolt", measure_two, HANDSHAKE_WITH("{bora.multilang.metrics: [listed]}") TUPLE("1", "0"));
    ck_assert_ptr_nonnull(strstr(written, "{\"command\":\"metrics\",\"name\":\"listed\",\"params\":1"));
    ck_assert_ptr_null(strstr(written, "other"));
}
END_TEST

START_TEST(a_message_may_end_anywhere_between_two_reads)
{
    size_t end = strlen(HANDSHAKE TUPLE("1", "0"));
    g_autofree char *messages =
        g_strdup_printf(HANDSHAKE TUPLE("1", "%*s0") TUPLE("2", "0"), 128 * 1024 - (int)end + _i, "");
    g_autofree char *written = run_program("bolt", do_nothing, messages);
    ck_assert_str_eq(written,
                     "{\"command\":\"ack\",\"id\":\"1\"}" END "{\"command\":\"ack\",\"id\":\"2\"}" END);
}
END_TEST

static void print_no_newline(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    printf("last words");
}

START_TEST(an_unended_print_reaches_the_log)
{
    g_autofree char *written = run_program("bolt", print_no_newline, HANDSHAKE TUPLE("1", "0"));
    ck_assert(g_str_has_suffix(written, "{\"command\":\"log\",\"msg\":\"last words\",\"level\":2}" END));
}
END_TEST

START_TEST(errors_that_were_not_reported_are_counted_at_the_end)
{
    g_autoptr(GString) messages = g_string_new(HANDSHAKE);
    for (int i = 0; i < 100; i++)
        g_string_append(messages, TUPLE("1", "0"));
    g_autofree char *written = run_program("bolt", forget_to_emit, messages->str);
    long count = 0;
    for (const char *rest = written; (rest = strstr(rest, "\"msg\":\"")) != NULL;) {
        rest += strlen("\"msg\":\"");
        count += g_ascii_isdigit(*rest) ? strtol(rest, NULL, 10) : 1;
    }
    ck_assert_int_eq(count, 100);
}
END_TEST

/* The harness itself */

START_TEST(the_harness_counts_what_goes_wrong)
{
    start("bolt", forget_to_emit);
    ck_assert(!BORA_EXPECT(test, "something\n"));
    bora_test_send(test, "[1]");
    bora_test_next(test);
    bora_test_send(test, "[1, 2]");
    ck_assert_int_eq(bora_test_end(&test), 4);
    test = bora_test_new(&module, "bolt", "{output: [x]}");
    ck_assert_int_eq(bora_test_end(&test), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, every_type_is_read);
    tcase_add_test(tests, every_type_is_put);
    tcase_add_test(tests, a_task_knows_its_surroundings);
    tcase_add_loop_test(tests, a_mistake_is_named_and_fails_only_its_input, 0, G_N_ELEMENTS(mistakes));
    tcase_add_loop_test(tests, a_cleared_mistake_leaves_no_trace, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, a_flood_of_errors_is_counted_and_every_input_fails);
    tcase_add_test(tests, a_tuple_has_a_largest_size);
    tcase_add_loop_test(tests, a_component_that_cannot_open_says_why_and_is_not_closed, 0, 3);
    tcase_add_test(tests, flush_follows_inputs_only);
    tcase_add_test(tests, a_component_from_an_older_header_lacks_the_newer_members);
    tcase_add_test(tests, held_tuples_anchor_and_are_settled_by_hand);
    tcase_add_test(tests, an_ack_after_an_error_is_a_fail);
    tcase_add_test(tests, a_direct_emit_needs_a_task_that_exists);
    tcase_add_test(tests, a_spout_tracks_waits_and_measures);
    tcase_add_test(tests, the_harness_counts_what_goes_wrong);
    tcase_add_test(tests, an_error_fails_a_held_input_when_that_is_settled);
    tcase_add_test(tests, storm_is_sent_only_the_metrics_that_are_listed);
    tcase_add_test(tests, a_programs_ack_follows_all_that_its_callback_emits);
    tcase_add_loop_test(tests, a_message_may_end_anywhere_between_two_reads, 0, 7);
    tcase_add_test(tests, an_unended_print_reaches_the_log);
    tcase_add_test(tests, a_big_integer_from_java_is_read_if_it_fits);
    tcase_add_test(tests, errors_that_were_not_reported_are_counted_at_the_end);
}
