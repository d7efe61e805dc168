/* C components inside the worker, on the host's real threads; and the looks into a library's file. */
#include "base/elf.h"
#include "engine/drain.h"
#include "host/native/guest.h"
#include "host/native/library.h"
#include "host/native/native_host.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <fcntl.h>
#include <sys/stat.h>

#define N_LINES 20000

/* A host and its flusher last as long as their process, so these are not freed. */
static Rig rig;
static NativeHost *host;

static void add_pipeline(int n_readers, const char *conf)
{
    rig_init(&rig, conf);
    Component *reader = topology_add_component(
        rig.topology, &(ComponentSpec){.id = "read", .is_spout = true, .parallelism_hint = n_readers});
    topology_add_stream(reader, "default", LIST("key"), false);
    Component *writer = rig_add(&rig, "write", false, 2, NULL);
    rig_subscribe(writer, "read", GROUPING_FIELDS);
    rig_start(&rig, 1);
    rig.context.resources_dir = rig.context.worker_dir = ".";
    rig.context.terminal = (Terminal){-1, -1, open(".", O_PATH | O_CLOEXEC)};

    static char *commands[][3] = {{"bora:lines", "in.txt"}, {"bora:jsonl", "out.jsonl"}};
    host = native_host_new(&rig.context, rig.engine, (CustomGrouper){0}, NULL);
    ck_assert(native_host_load(host, reader, commands[0], NULL));
    ck_assert(native_host_load(host, writer, commands[1], NULL));
}

static char *_Atomic abort_cause;

static void keep_cause(G_GNUC_UNUSED void *worker, G_GNUC_UNUSED const char *component, const char *cause)
{
    abort_cause = g_strdup(cause);
}

static void run_until_drained(void)
{
    Host *base = native_host_base(host);
    rig.context.abort_worker = keep_cause;
    for (unsigned i = 0; i < rig.engine->lanes->len; i++)
        ck_assert(base->serve(base, rig.engine->lanes->pdata[i], NULL));
    while (!drain_is_complete(rig.engine) && abort_cause == NULL)
        g_usleep(200);
    engine_stop(rig.engine);
    base->finish(base, clock_now() + 60 * SECOND);
}

START_TEST(every_line_has_been_written_once_when_the_worker_has_drained)
{
    static const char *const confs[] = {"{}", "{\"topology.acker.executors\":0}",
                                        "{\"topology.max.spout.pending\":7}"};
    g_autoptr(GString) input = g_string_new(NULL);
    for (int i = 0; i < N_LINES; i++)
        g_string_append_printf(input, "%d\n", i);
    scratch_write("in.txt", input->str);
    add_pipeline(1 + _i % 2, confs[_i]);
    run_until_drained();

    g_autofree char *output = NULL;
    g_autofree bool *is_seen = g_new0(bool, N_LINES);
    ck_assert(g_file_get_contents("out.jsonl", &output, NULL, NULL));
    int count = 0;
    for (char *rest = output, *line; (line = strtok_r(rest, "\n", &rest)) != NULL; count++) {
        uint64_t number = g_ascii_strtoull(line + strlen("{\"key\":\""), NULL, 10);
        if (number >= N_LINES || is_seen[number])
            ck_abort_msg("%s is wrong, or comes twice", line);
        is_seen[number] = true;
    }
    ck_assert_int_eq(count, N_LINES);
    ck_assert_str_eq(rig.reports->str, "");
}
END_TEST

START_TEST(lines_are_read_as_people_save_them)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"\n", "{\"key\":\"\"}\n"},
        {"\xef\xbb\xbfx\r\nx", "{\"key\":\"x\"}\n{\"key\":\"x\"}\n"},
        {"x\rx\r", "{\"key\":\"x\"}\n{\"key\":\"x\"}\n"},
        {"\r\r\n\n", "{\"key\":\"\"}\n{\"key\":\"\"}\n{\"key\":\"\"}\n"},
        {"caf\xe9 \"\xc3\xa9\"\n", "{\"key\":\"caf\\ufffd \\\"\\u00e9\\\"\"}\n"},
    };
    scratch_write("in.txt", cases[_i][0]);
    add_pipeline(1, "{}");
    run_until_drained();
    scratch_assert_holds("out.jsonl", cases[_i][1]);
}
END_TEST

START_TEST(a_line_end_may_be_split_between_two_reads)
{
    g_autofree char *line = g_strnfill(64 * 1024 - 1, 'x');
    g_autofree char *input = g_strconcat(line, "\r\n", NULL);
    scratch_write("in.txt", input);
    add_pipeline(1, "{}");
    run_until_drained();
    g_autofree char *output = NULL;
    size_t size = 0;
    ck_assert(g_file_get_contents("out.jsonl", &output, &size, NULL));
    ck_assert_uint_eq(size, strlen(line) + strlen("{\"key\":\"\"}\n"));
}
END_TEST

START_TEST(a_pipe_that_does_not_hold_utf8_text_is_refused)
{
    static const char *const cases[][2] = {{"\xff\xfe\x41\x30\n", "read: in.txt is in UTF-16"},
                                           {"\x1f\x8b\x08\n", "read: in.txt is compressed"}};
    ck_assert_int_eq(mkfifo("in.txt", 0600), 0);
    int pipe = open("in.txt", O_RDWR | O_CLOEXEC);
    ck_assert_int_gt(write(pipe, cases[_i][0], strlen(cases[_i][0])), 0);
    add_pipeline(1, "{}");
    run_until_drained();
    ck_assert_contains(abort_cause, cases[_i][1]);
    ck_assert_uint_eq(meter_read(rig_task(&rig, "read", 0)->meters, COUNT_EMITTED), 0);
    close(pipe);
}
END_TEST

START_TEST(lines_need_one_field)
{
    rig_init(&rig, "{}");
    Component *reader = rig_add(&rig, "read", true, 1, NULL);
    rig_start(&rig, 1);
    rig.context.worker_dir = ".";
    host = native_host_new(&rig.context, rig.engine, (CustomGrouper){0}, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!native_host_load(host, reader, (char *[]){"bora:lines", NULL}, &error));
    ck_assert_contains(error->message, "bora:lines emits one field");
}
END_TEST

/* The two keys go to different tasks. */
START_TEST(a_torn_line_is_ended_whichever_task_writes_first)
{
    scratch_write("in.txt", _i == 0 ? "0" : "1");
    scratch_write("out.jsonl", "{\"ke");
    add_pipeline(1, "{}");
    run_until_drained();
    scratch_assert_holds("out.jsonl", _i == 0 ? "{\"ke\n{\"key\":\"0\"}\n" : "{\"ke\n{\"key\":\"1\"}\n");
}
END_TEST

static Guest guest;
static int n_alarms;

static void hold_for_timer(bora_task *task, bora_tuple *input)
{
    *(bora_tuple **)bora_data(task) = bora_hold(input);
    bora_timer(task, 0);
}

static void ack_and_look(bora_task *task)
{
    bora_ack(bora_data(task));
    guest_flush_overdue(&guest);
    ck_assert(!drain_is_complete(rig.engine));
    n_alarms++;
}

START_TEST(a_timer_that_acks_is_awaited_to_its_end)
{
    static const bora_component bolt = {.name = "b",
                                        .data_size = sizeof(bora_tuple *),
                                        .key = "key",
                                        .execute = hold_for_timer,
                                        .timer = ack_and_look};
    static const bora_component *const components[] = {&bolt, NULL};
    static const bora_module module = {sizeof bolt, components, bora_driver_v1};
    static Outbox outbox;
    static Buffer values;
    rig_init(&rig, "{}");
    Component *spout = rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, 1, NULL), "a", GROUPING_FIELDS);
    rig_start(&rig, 1);
    outbox_init(&outbox, rig_task(&rig, "a", 0), (CustomGrouper){0});
    const Emission emission = {component_stream(spout, "default"), rig_pack(&values, "[k, 1]"), 0};
    ck_assert(outbox_emit(&outbox, &emission, NULL, 0, clock_now(), NULL));
    outbox_flush(&outbox, false, clock_now());
    atomic_store(&outbox.task->is_spent, true);

    guest_init(&guest, rig_task(&rig, "b", 0), &rig.context, &module, LIST("b"), (CustomGrouper){0});
    Nanos deadline = NEVER;
    for (Work work; n_alarms == 0;) {
        if (work_next(guest.task, clock_now(), &work, &deadline))
            guest_work(&guest, &work);
    }
    ck_assert(drain_is_complete(rig.engine));
    guest_close(&guest);
}
END_TEST

START_TEST(a_damaged_library_is_read_within_its_bounds)
{
    g_autoptr(GBytes) own = files_map("/proc/self/exe");
    g_autoptr(GError) error = NULL;
    ck_assert(!library_check(own, "x.so", &error));
    ck_assert_contains(error->message, "x.so does not export bora_module_v1");

    g_clear_error(&error);
    GBytes *half = g_bytes_new_from_bytes(own, 0, g_bytes_get_size(own) / 2);
    ck_assert(!library_check(half, "x.so", &error));
    ck_assert_contains(error->message, "x.so is cut short");
    g_bytes_unref(half);

    size_t size = 0;
    uint8_t *bytes = g_bytes_unref_to_data(g_steal_pointer(&own), &size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 100; round++) {
        /* The file's header is at its start, and those of its sections at its end. */
        size_t place = (size_t)g_rand_int_range(random, 0, round % 2 == 0 ? 64 : 2048);
        uint8_t *byte = round % 2 == 0 ? bytes + place : bytes + size - 1 - place;
        uint8_t before = *byte;
        *byte = (uint8_t)g_rand_int(random);
        g_autoptr(GBytes) damaged = g_bytes_new_static(bytes, round % 10 == 0 ? place : size);
        ck_assert(!library_check(damaged, "x.so", NULL));
        g_free(elf_function_at(damaged, g_rand_int(random) % size));
        *byte = before;
    }
    g_free(bytes);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_loop_test(tests, every_line_has_been_written_once_when_the_worker_has_drained, 0, 3);
    tcase_add_loop_test(tests, lines_are_read_as_people_save_them, 0, 6);
    tcase_add_test(tests, a_damaged_library_is_read_within_its_bounds);
    tcase_add_test(tests, a_timer_that_acks_is_awaited_to_its_end);
    tcase_add_test(tests, a_line_end_may_be_split_between_two_reads);
    tcase_add_loop_test(tests, a_pipe_that_does_not_hold_utf8_text_is_refused, 0, 2);
    tcase_add_test(tests, lines_need_one_field);
    tcase_add_loop_test(tests, a_torn_line_is_ended_whichever_task_writes_first, 0, 2);
}
