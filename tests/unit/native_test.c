/* C components inside the worker, on the host's real threads; and the looks into a library's file. */
#include "base/elf.h"
#include "engine/drain.h"
#include "host/native/builtins.h"
#include "host/native/guest.h"
#include "host/native/library.h"
#include "host/native/native_host.h"
#include "unit/fake_warden.h"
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

static void run_until_drained(void)
{
    Host *base = native_host_base(host);
    for (unsigned i = 0; i < rig.engine->lanes->len; i++)
        ck_assert(base->serve(base, rig.engine->lanes->pdata[i], NULL));
    while (!drain_is_complete(rig.engine) && rig.abort_cause == NULL)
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
    ck_assert_contains(rig.abort_cause, cases[_i][1]);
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

/* Recovery. The guest is "b", between "a" and the two tasks of "c"; or else the spout "a". */

static FakeWarden fake;
static Outbox feeder;
static int n_closes;
static bool refuses;

static void count_word(bora_task *task, bora_tuple *input)
{
    int64_t *count = bora_state(task, sizeof *count);
    bora_put(task, bora_get(input, "key"));
    bora_put_int(task, ++*count);
    bora_emit(task);
    if (bora_get_int(input, "value") > 0)
        bora_timer(task, 0);
    else if (bora_get_int(input, "value") < 0)
        *(bora_tuple **)bora_data(task) = bora_hold(input);
}

static void say_alarm(bora_task *task)
{
    bora_put_text(task, "alarm");
    bora_put_int(task, *(int64_t *)bora_state(task, sizeof(int64_t)));
    bora_emit(task);
}

static void ack_at_close(bora_task *task)
{
    bora_ack(bora_data(task));
    guest_flush_overdue(&guest);
    n_closes++;
}

static void save_unless_refusing(bora_task *task)
{
    if (refuses)
        bora_raise(task, "not now");
}

static void restore_unless_refusing(bora_task *task, G_GNUC_UNUSED bora_span saved)
{
    save_unless_refusing(task);
}

static bora_component counter = {.name = "b",
                                 .data_size = sizeof(bora_tuple *),
                                 .key = "key",
                                 .close = ack_at_close,
                                 .execute = count_word,
                                 .timer = say_alarm,
                                 .snapshot = save_unless_refusing,
                                 .restore = restore_unless_refusing};

static void add_counter(Mode mode, Memory memory)
{
    static const bora_component *const components[] = {&counter, NULL};
    static const bora_module module = {sizeof counter, components, bora_driver_v1};
    rig_init(&rig, "{\"topology.disable.loadaware.messaging\":true}");
    rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, 1, NULL), "a", GROUPING_FIELDS);
    rig_subscribe(rig_add(&rig, "c", false, 2, NULL), "b",
                  mode == MODE_ACTIVE ? GROUPING_SHUFFLE : GROUPING_GLOBAL);
    rig_start(&rig, 1);
    rig_protect(&rig, "b", mode, memory);
    fake_warden_init(&fake, rig_task(&rig, "b", 0));
    outbox_init(&feeder, rig_task(&rig, "a", 0), (CustomGrouper){0});
    static const char *const words[] = {"b", NULL};
    guest_init(&guest, fake.task, &rig.context, &module, words, (CustomGrouper){0});
}

static void feed(const char *json)
{
    static Buffer values;
    const Emission emission = {component_stream(feeder.task->component, "default"), rig_pack(&values, json),
                               0};
    ck_assert(outbox_emit_root(&feeder, &emission, 0, clock_now(), NULL));
    outbox_flush(&feeder, false, clock_now());
}

/* Until it has had work of this kind, or has none. */
static void work_until(WorkKind last)
{
    Nanos deadline = NEVER;
    for (Work work = {.kind = WORK_LEAVE}; work.kind != last && rig.abort_cause == NULL &&
                                           work_next(guest.task, clock_now(), &work, &deadline);)
        guest_work(&guest, &work);
}

static void take_snapshot(SnapshotKind kind)
{
    fake_warden_snapshot(&fake, kind);
    work_until(WORK_SNAPSHOT);
}

/* Consumes them. The result lasts until the next call. */
static const char *arrivals(const char *component, uint32_t place)
{
    static char text[256];
    *text = '\0';
    for (const Batch *batch; (batch = rig_task(&rig, component, place)->inbox.head) != NULL;) {
        for (uint32_t i = 0; i < batch_count(batch); i++) {
            g_autofree char *json = rig_json(batch_values(batch, batch_row(batch, i)));
            g_strlcat(text, json, sizeof text);
        }
        channel_consume(rig.engine, batch, batch_count(batch));
    }
    return text;
}

static const char *count_once(const char *json)
{
    feed(json);
    work_until(WORK_STOP);
    return arrivals("c", 0);
}

START_TEST(a_reset_goes_back_to_the_snapshot_and_its_changes)
{
    add_counter(MODE_PASSIVE, MEMORY_SNAPSHOT);
    fake_warden_reset(&fake); /* before it has ever opened */
    work_until(WORK_STOP);
    count_once("[x, 0]");
    take_snapshot(SNAPSHOT_WHOLE);
    size_t whole = fake.saved.length;
    count_once("[y, 0]");
    take_snapshot(SNAPSHOT_CHANGES);
    ck_assert_int_eq(fake.kind_taken, SNAPSHOT_CHANGES);
    ck_assert_uint_lt(fake.saved.length - whole, 200);
    count_once("[x, 0]");
    fake_warden_reset(&fake);
    work_until(WORK_STOP);
    ck_assert_int_eq(n_closes, 1);
    ck_assert_str_eq(count_once("[x, 0]"), "[\"x\",2]");
    ck_assert_str_eq(count_once("[y, 0]"), "[\"y\",2]");
}
END_TEST

START_TEST(nothing_of_a_guest_leaves_once_it_is_reset)
{
    add_counter(MODE_PASSIVE, MEMORY_SNAPSHOT);
    feed("[x, -1]");
    guest.task->channels->batch_limit = 10;
    work_until(WORK_TUPLES);
    fake_warden_reset(&fake);
    work_until(WORK_STOP);
    ck_assert_int_eq(n_closes, 1);
    ck_assert_str_eq(arrivals("c", 0), "");
    ck_assert_uint_eq(feeder.task->mailbox.length, 0);
    ck_assert_uint_eq(guest.held.count, 0);
}
END_TEST

START_TEST(a_restored_timer_fires_once_all_the_state_is_back)
{
    add_counter(MODE_PASSIVE, MEMORY_SNAPSHOT);
    count_once("[x, 0]");
    take_snapshot(SNAPSHOT_WHOLE);
    /* If the timer fires at once, another input sets it again. */
    int count = 1;
    for (; guest.task->alarm_at == NEVER; count++) {
        feed("[x, 1]");
        work_until(WORK_TUPLES);
    }
    take_snapshot(SNAPSHOT_CHANGES);
    arrivals("c", 0);
    fake_warden_reset(&fake);
    while (task_queued(rig_task(&rig, "c", 0)) == 0)
        work_until(WORK_STOP);
    g_autofree char *expected = g_strdup_printf("[\"alarm\",%d]", count);
    ck_assert_str_eq(arrivals("c", 0), expected);
}
END_TEST

START_TEST(a_whole_snapshot_follows_one_that_failed)
{
    add_counter(MODE_PASSIVE, MEMORY_SNAPSHOT);
    take_snapshot(SNAPSHOT_WHOLE);
    count_once("[x, 0]");
    refuses = true;
    take_snapshot(SNAPSHOT_CHANGES);
    ck_assert(fake.has_failed);
    refuses = false;
    take_snapshot(SNAPSHOT_CHANGES);
    ck_assert_int_eq(fake.kind_taken, SNAPSHOT_WHOLE);

    refuses = true;
    fake_warden_reset(&fake);
    work_until(WORK_STOP);
    ck_assert_str_eq(rig.abort_cause, "b: not now");
}
END_TEST

START_TEST(a_twin_shuffles_alike_from_each_snapshot)
{
    add_counter(MODE_ACTIVE, MEMORY_SNAPSHOT);
    for (int i = 0; i < 3; i++) {
        ck_assert_str_eq(count_once("[x, 0]"), "");
        take_snapshot(SNAPSHOT_WHOLE);
    }
    ck_assert_str_eq(arrivals("c", 1), "[\"x\",1][\"x\",2][\"x\",3]");
}
END_TEST

START_TEST(code_that_cannot_keep_its_mode_is_refused)
{
    static const char *const causes[] = {"is `none`, but its code has a `key`", "its code has one of them",
                                         "its code has a `data_size`"};
    counter.restore = NULL;
    counter.snapshot = _i == 2 ? NULL : counter.snapshot;
    add_counter(MODE_PASSIVE, _i == 0 ? MEMORY_NONE : MEMORY_SNAPSHOT);
    work_until(WORK_STOP);
    ck_assert_contains(rig.abort_cause, causes[_i]);
}
END_TEST

static void hold_input(G_GNUC_UNUSED bora_task *task, bora_tuple *input)
{
    bora_hold(input);
}

START_TEST(a_stateless_bolt_that_holds_inputs_is_warned_once)
{
    counter = (bora_component){.name = "b", .execute = hold_input};
    add_counter(MODE_UPSTREAM, MEMORY_NONE);
    count_once("[x, 0]");
    for (int i = 0; i < 2; i++) {
        rig_capture_log();
        take_snapshot(SNAPSHOT_NONE);
        g_autofree char *log = rig_take_log();
        ck_assert_int_eq(strstr(log, "neither acked nor failed") != NULL, i == 0);
    }
    ck_assert_uint_eq(fake.saved.length, 0);
}
END_TEST

static void add_reader(void)
{
    rig_init(&rig, "{\"topology.max.spout.pending\":2}");
    topology_add_stream(
        topology_add_component(rig.topology,
                               &(ComponentSpec){.id = "a", .is_spout = true, .parallelism_hint = 1}),
        "default", LIST("key"), false);
    rig_subscribe(rig_add(&rig, "b", false, 1, NULL), "a", GROUPING_GLOBAL);
    rig_start(&rig, 1);
    rig.context.resources_dir = ".";
    rig_protect(&rig, "a", MODE_PASSIVE, MEMORY_SNAPSHOT);
    fake_warden_init(&fake, rig_task(&rig, "a", 0));
    static const char *const words[] = {"bora:lines", "in.txt", NULL};
    guest_init(&guest, fake.task, &rig.context, builtins_module(&rig.context), words, (CustomGrouper){0});
    work_until(WORK_STOP);
}

START_TEST(lines_go_on_after_the_last_that_was_emitted_and_replay_the_failed)
{
    scratch_write("in.txt", "one\r\ntwo\r\nthree\r\nfour\r\n");
    add_reader();
    const Note failure = {.root = outbox_latest_root(&guest.outbox), .kind = NOTE_FAIL};
    engine_post_notes(rig.engine, &failure, 1, clock_now());
    work_until(WORK_OUTCOMES);
    take_snapshot(SNAPSHOT_CHANGES);
    ck_assert_int_eq(fake.kind_taken, SNAPSHOT_WHOLE);
    ck_assert_str_eq(arrivals("b", 0), "[\"one\"][\"two\"]");
    fake_warden_reset(&fake);
    work_until(WORK_STOP);
    ck_assert_str_eq(arrivals("b", 0), "[\"two\"][\"three\"]");

    scratch_write("in.txt", "one\n");
    fake_warden_reset(&fake);
    work_until(WORK_STOP);
    ck_assert_contains(rig.abort_cause, "in.txt is shorter than the 9 bytes");
}
END_TEST

START_TEST(a_pipe_has_no_position_to_keep)
{
    ck_assert_int_eq(mkfifo("in.txt", 0600), 0);
    add_reader();
    ck_assert_contains(rig.abort_cause, "in.txt cannot be read again after a failure");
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
    tcase_add_test(tests, a_reset_goes_back_to_the_snapshot_and_its_changes);
    tcase_add_test(tests, nothing_of_a_guest_leaves_once_it_is_reset);
    tcase_add_test(tests, a_restored_timer_fires_once_all_the_state_is_back);
    tcase_add_test(tests, a_whole_snapshot_follows_one_that_failed);
    tcase_add_test(tests, a_twin_shuffles_alike_from_each_snapshot);
    tcase_add_test(tests, a_stateless_bolt_that_holds_inputs_is_warned_once);
    tcase_add_test(tests, lines_go_on_after_the_last_that_was_emitted_and_replay_the_failed);
    tcase_add_test(tests, a_pipe_has_no_position_to_keep);
    tcase_add_loop_test(tests, code_that_cannot_keep_its_mode_is_refused, 0, 3);
    tcase_add_loop_test(tests, a_torn_line_is_ended_whichever_task_writes_first, 0, 2);
}
