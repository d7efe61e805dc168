/* Counts, windows, taps and loads, on a spout "a" that feeds both tasks of a bolt "b", which feeds a sink
 * "c". */
#include "insight/diagnosis.h"
#include "unit/rig.h"
#include "unit/suite.h"
#include "worker/figures.h"
#include "worker/loads.h"
#include "worker/taps.h"

static Rig rig;
static Figures *figures;
static Taps *taps;
static Outbox spout;
static Nanos now;

static void on_emit(G_GNUC_UNUSED void *context, const Sighting *sighting)
{
    taps_observe(taps, sighting, now);
}

static void start_with(Grouping grouping)
{
    rig_init(&rig, "{}");
    rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, 2, NULL), "a", grouping);
    rig_subscribe(topology_add_component(rig.topology, &(ComponentSpec){.id = "c", .parallelism_hint = 1}),
                  "b", GROUPING_GLOBAL);
    rig_start(&rig, 1);
    rig.engine->options.on_emit = on_emit;
    now = SECOND;
    figures = figures_new(rig.engine, now);
    taps = taps_new(rig.engine);
    outbox_init(&spout, rig_task(&rig, "a", 0), (CustomGrouper){0});
}

static void start(void)
{
    start_with(GROUPING_ALL);
}

static void tear_down(void)
{
    outbox_clear(&spout);
    taps_free(taps);
    figures_free(figures);
    rig_clear(&rig);
}

static void emit_key(const char *json, int count)
{
    Buffer values = {0};
    Emission emission = {component_stream(spout.task->component, "default"), rig_pack(&values, json), 0};
    for (int i = 0; i < count; i++)
        ck_assert(outbox_emit_root(&spout, &emission, 0, now, NULL));
    outbox_flush(&spout, false, now);
    buffer_clear(&values);
}

static void emit(int count)
{
    emit_key("[\"k\",1]", count);
}

/* Each tuple takes a millisecond, and is then acked or failed. */
static void execute_all(Task *task, NoteKind verdict)
{
    Outbox outbox;
    outbox_init(&outbox, task, (CustomGrouper){0});
    for (Work work; work_next(task, now, &work, &(Nanos){NEVER}); work_done(&work, work.count, false, now)) {
        for (uint32_t i = 0; work.kind == WORK_TUPLES && i < work.count; i++) {
            Lineage input;
            lineage_init(&input, work.batch, batch_row(work.batch, work.first + i));
            now += MILLISECOND;
            outbox_note(&outbox, verdict, &input, now);
        }
        outbox_flush(&outbox, false, now);
    }
    outbox_clear(&outbox);
}

static void let_spout_look(void)
{
    for (Work work; work_next(spout.task, now, &work, &(Nanos){NEVER});)
        work_done(&work, work.kind == WORK_OUTCOMES ? work.count : 0, true, now);
}

/* Takes the answer. */
static void expect(json_object *answer, const char *pointer, const char *json)
{
    json_object *value = NULL;
    json_pointer_get(answer, pointer, &value);
    ck_assert_msg(g_str_equal(conf_text(value), json), "%s is %s, not %s", pointer, conf_text(value), json);
    json_object_put(answer);
}

static void expect_component(const char *pointer, const char *json)
{
    g_autofree char *whole = g_strconcat("/components", pointer, NULL);
    expect(figures_of_components(figures, now), whole, json);
}

START_TEST(counts_are_exact_at_every_step)
{
    start();
    emit(3);
    let_spout_look();
    expect_component("/0/emitted", "3");
    expect_component("/0/transferred", "6");
    expect_component("/0/pending", "3");
    expect_component("/1/queued", "6");

    execute_all(rig_task(&rig, "b", 0), NOTE_ACK);
    execute_all(rig_task(&rig, "b", 1), NOTE_ACK);
    let_spout_look();
    expect_component("/1/executed", "6");
    expect_component("/1/busy_ns", "6000000");
    expect_component("/1/queued", "0");
    expect_component("/0/acked", "3");
    expect_component("/0/pending", "0");

    emit(2);
    execute_all(rig_task(&rig, "b", 0), NOTE_FAIL);
    let_spout_look();
    expect_component("/0/failed", "2");
    expect(figures_of_streams(figures, now), "/windows/:all-time/rows/1/source", "\"a\"");
    expect(figures_of_streams(figures, now), "/windows/:all-time/rows/1/executed", "5");
    expect(figures_of_streams(figures, now), "/windows/:all-time/rows/2/executed", "3");
}
END_TEST

START_TEST(latency_does_not_depend_on_when_the_spout_looks)
{
    start();
    emit(1);
    execute_all(rig_task(&rig, "b", 0), NOTE_ACK);
    execute_all(rig_task(&rig, "b", 1), NOTE_ACK);
    now += SECOND;
    let_spout_look();
    expect_component("/0/latency_ns", "2000000");
    expect_component("/0/latency_samples", "1");
}
END_TEST

START_TEST(a_window_forgets_what_is_older_than_it)
{
    start();
    for (int minute = 0; minute < 4 * 60; minute++) {
        emit(1);
        for (int i = 0; i < 6; i++)
            figures_advance(figures, now += 10 * SECOND);
    }
    expect(figures_of_streams(figures, now), "/windows/600/rows/0/emitted", "9");
    expect(figures_of_streams(figures, now), "/windows/600/span_ns", "570000000000");
    expect(figures_of_streams(figures, now), "/windows/10800/rows/0/emitted", "177");
    expect(figures_of_streams(figures, now), "/windows/86400/rows/0/emitted", "240");
    expect(figures_of_streams(figures, now), "/windows/:all-time/rows/0/emitted", "240");

    for (int i = 0; i < 60; i++)
        figures_advance(figures, now += 10 * SECOND);
    expect(figures_of_streams(figures, now), "/windows/600/rows", "[]");
}
END_TEST

START_TEST(a_crash_loop_shows_until_the_child_has_lived_a_while)
{
    start();
    task_restarted(rig_task(&rig, "b", 0), "often", now + SECOND);
    task_restarted(rig_task(&rig, "b", 1), "once", 0);
    expect_component("/1/restarts", "2");
    expect_component("/1/failure", "\"often\"");
    expect_component("/1/looping", "true");
    now += SECOND;
    expect_component("/1/looping", "false");
    expect_component("/0/failure", "null");
}
END_TEST

static json_object *ask(const char *json, int tap, GError **error)
{
    g_autoptr(json_object) question = conf_parse(json, NULL);
    conf_set_int(question, "tap", tap);
    return taps_answer(taps, question, now, error);
}

static int open_tap(const char *json)
{
    g_autoptr(json_object) answer = ask(json, 0, NULL);
    return conf_int(answer, "tap", 0);
}

START_TEST(a_task_is_observed_only_while_a_tap_has_room)
{
    start();
    ck_assert(!spout.task->observed);
    int tap = open_tap("{\"component\":\"a\"}");
    ck_assert(!rig_task(&rig, "b", 0)->observed);
    emit(1);
    expect(ask("{}", tap, NULL), "/tuples/0/values", "\"[\\\"k\\\",1]\"");
    expect(ask("{}", tap, NULL), "/tuples", "[]");

    emit(TAP_MOST_TUPLES + 1);
    ck_assert(!spout.task->observed);
    expect(ask("{}", tap, NULL), "/overflowed", "true");
    ck_assert(spout.task->observed);

    now += TAP_LEASE;
    emit(1);
    ck_assert(!spout.task->observed);
}
END_TEST

START_TEST(a_tap_takes_no_more_than_its_asker_wants)
{
    start();
    int tap = open_tap("{\"component\":\"a\",\"most\":2}");
    for (int round = 0; round < 2; round++) {
        emit(3);
        ck_assert(!spout.task->observed);
        g_autoptr(json_object) answer = ask("{}", tap, NULL);
        ck_assert_int_eq(conf_length(json_object_object_get(answer, "tuples")), 2);
        ck_assert(conf_bool(answer, "overflowed", false));
    }
}
END_TEST

START_TEST(inputs_are_tapped_at_their_senders)
{
    start();
    int tap = open_tap("{\"component\":\"b\",\"inputs\":true}");
    emit(1);
    expect(ask("{}", tap, NULL), "/tuples/0/targets", "[3,4]");
    ck_assert(!rig_task(&rig, "b", 0)->observed);
    open_tap("{\"component\":\"c\"}");
    ck_assert(rig_task(&rig, "b", 0)->observed);
}
END_TEST

#define KEYS_OF_B "{\"component\":\"b\",\"inputs\":true,\"keys\":true}"

START_TEST(a_tap_on_keys_counts_what_is_queued_and_what_comes)
{
    start_with(GROUPING_FIELDS);
    emit_key("[\"a\",1]", 3);
    int tap = open_tap(KEYS_OF_B);
    expect(ask("{}", tap, NULL), "/tasks/0/key", "\"key=\\\"a\\\"\"");
    g_autofree char *xs = g_strnfill(100, 'x');
    g_autofree char *long_key = g_strdup_printf("[\"%sa\",1]", xs);
    emit_key(long_key, 5);
    expect(ask("{}", tap, NULL), "/tasks/0/seen", "8");
    expect(ask("{}", tap, NULL), "/tasks/0/key_seen", "5");
    g_autofree char *shown = g_strdup_printf("\"key=\\\"%.63s...\"", xs);
    expect(ask("{}", tap, NULL), "/tasks/0/key", shown);

    emit_key("[\"a\",1]", TAP_MOST_KEYS);
    ck_assert(!spout.task->observed);
    now += SECOND;
    expect(ask("{}", tap, NULL), "/full_ns", "1000000000");
}
END_TEST

/* The one worker's answer, as a master passes it on. */
static json_object *as_workers(const char *name, json_object *answer, int pid)
{
    json_object *workers = json_object_new_array(), *worker = json_object_new_object();
    conf_set_int(worker, "pid", pid);
    json_object_object_add(worker, name, answer);
    json_object_array_add(workers, worker);
    return workers;
}

static json_object *take_loads(int pid)
{
    json_object *answer = figures_of_components(figures, now);
    json_object_object_add(answer, "loads", loads_describe(rig.engine, rig.conf, now));
    return as_workers("figures", answer, pid);
}

START_TEST(loads_and_keys_make_a_diagnosis)
{
    start_with(GROUPING_FIELDS);
    g_autoptr(json_object) unstarted = take_loads(1);
    let_spout_look();
    execute_all(rig_task(&rig, "b", 0), NOTE_ACK);
    execute_all(rig_task(&rig, "b", 1), NOTE_ACK);
    execute_all(rig_task(&rig, "c", 0), NOTE_ACK);
    emit(500);
    g_autoptr(json_object) earlier = take_loads(1);

    Task *hot = rig_task(&rig, "b", task_queued(rig_task(&rig, "b", 0)) == 0);
    stopwatch_set(&hot->shard.served, true, now);
    Work work;
    ck_assert(work_next(hot, now, &work, &(Nanos){NEVER}));
    work_done(&work, 1, false, now += SECOND);
    emit(100);
    g_autoptr(json_object) later = take_loads(1);
    g_autoptr(json_object) tapped = as_workers("catch", ask(KEYS_OF_B, 0, NULL), 1);
    g_autoptr(Diagnosis) diagnosis = diagnosis_new(later, earlier, tapped);
    ck_assert_str_eq(diagnosis_bolt(diagnosis), "b");
    ck_assert_int_eq(diagnosis->bottleneck.verdict, DIAGNOSED_HOT_KEY);
    ck_assert_str_eq(diagnosis->bottleneck.key, "key=\"k\"");
    ck_assert_double_eq_tol(diagnosis->bottleneck.key_share, 1, 1e-9);

    g_autoptr(json_object) restarted = take_loads(2);
    ck_assert_ptr_null(diagnosis_new(restarted, earlier, NULL));
    ck_assert_ptr_null(diagnosis_new(later, unstarted, NULL));
    ck_assert_ptr_null(diagnosis_new(later, NULL, NULL));
}
END_TEST

static const char *const refusals[][2] = {
    {"{\"component\":\"__acker\"}", "there is no component '__acker': choose from a, b, c"},
    {"{\"component\":\"a\",\"stream\":\"x\"}",
     "'a' emits no stream 'x': leave the stream out to see them all"},
    {"{\"component\":\"a\",\"inputs\":true}", "'a' takes no streams: tap its outputs instead"},
};

START_TEST(a_tap_that_could_show_nothing_is_refused)
{
    start();
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(ask(refusals[_i][0], 0, &error));
    ck_assert_str_eq(error->message, refusals[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, counts_are_exact_at_every_step);
    tcase_add_test(tests, latency_does_not_depend_on_when_the_spout_looks);
    tcase_add_test(tests, a_window_forgets_what_is_older_than_it);
    tcase_add_test(tests, a_crash_loop_shows_until_the_child_has_lived_a_while);
    tcase_add_test(tests, a_task_is_observed_only_while_a_tap_has_room);
    tcase_add_test(tests, a_tap_takes_no_more_than_its_asker_wants);
    tcase_add_test(tests, inputs_are_tapped_at_their_senders);
    tcase_add_test(tests, a_tap_on_keys_counts_what_is_queued_and_what_comes);
    tcase_add_test(tests, loads_and_keys_make_a_diagnosis);
    tcase_add_loop_test(tests, a_tap_that_could_show_nothing_is_refused, 0, G_N_ELEMENTS(refusals));
}
