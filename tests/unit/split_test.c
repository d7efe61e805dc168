/* A keyed C bolt in parts, on the host's real threads, while its lanes come and go and its shards never rest.
 * A spout numbers its tuples, so the sink knows just what a whole task would have sent. */
#include "base/conf.h"
#include "engine/drain.h"
#include "engine/parts.h"
#include "host/native/native_host.h"
#include "unit/fake_warden.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"

#include <unistd.h>

#define N_KEYS 97
#define MOST_LANES 6
/* The spout goes on until the bolt's parts have executed this many. */
#define ENOUGH 1500
#define BURST 1200

/* What a tuple from the bolt says, in place of an input's number. */
enum {
    SAYS_TOTAL = -1,
    SAYS_TIMER = -2,
    SAYS_PADDING = -3
};

typedef struct {
    const char *conf;
    void (*also)(bora_task *task, bora_tuple *input, int64_t number); /* after the bolt has counted */
    Nanos tick_period;
    bool sends_keyless;
    bool has_slow_sink;
    bool is_regrouped;
    bool stops_early;
    bool holds;
    bool forgets;
    uint32_t marks_every; /* with a warden */
    bool is_reset;        /* so the sink cannot tell what is due */
} Plot;

static Plot plot;
static Rig rig;
static FakeWarden fake;
static NativeHost *host; /* it lasts as long as its process */
static Task *bolt_task;
static bora_task *_Atomic whole;
static atomic_int n_in_parts, n_opens, n_closes, n_totals, n_timers, n_silences, n_acked, n_failed;
static atomic_bool has_reached;
static int64_t n_sent, total_at_close, n_kept_at_close;

/* Not in a row, so that neighbours sometimes share a key. */
static int key_of(int64_t number)
{
    return (int)(number * number / 3 % N_KEYS);
}

static void expect_equal(const char *what, int64_t actual, int64_t expected)
{
    if (actual != expected)
        g_error("%s is %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT, what, actual, expected);
}

/* The spout */

static void next_number(bora_task *task)
{
    if (n_in_parts >= ENOUGH || (has_reached && n_sent > ENOUGH)) {
        bora_finish(task);
        return;
    }
    if (plot.sends_keyless && n_sent % 50 == 0) {
        bora_put_int(task, n_sent);
        bora_emit_on(task, "marks");
    }
    bora_put_int(task, key_of(n_sent));
    bora_put_int(task, n_sent);
    bora_track(task, (uint64_t)n_sent++);
    bora_emit(task);
}

static void count_ack(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED uint64_t id)
{
    n_acked++;
}

static void count_fail(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED uint64_t id)
{
    n_failed++;
}

/* The bolt */

typedef struct {
    int64_t count;
    bora_tuple *held;
    char padding[16]; /* so that it is an allocation of its own */
} Tally;

static void say(bora_task *task, int64_t what, int64_t key, int64_t count)
{
    bora_put_int(task, what);
    bora_begin_list(task);
    bora_put_int(task, key);
    bora_put_int(task, count);
    bora_end(task);
    bora_emit(task);
}

static void open_bolt(bora_task *task)
{
    if (n_opens++ == 0 || plot.is_reset)
        whole = task;
}

static void count_key(bora_task *task, bora_tuple *input)
{
    int64_t number = bora_get_int(input, "value");
    if (g_str_equal(bora_source_stream(input), "marks")) {
        say(task, SAYS_TOTAL, 0, number);
        return;
    }
    Tally *tally = bora_state(task, sizeof *tally);
    int64_t before = tally->count;
    g_usleep(number % 7 == 0 ? 300 : 20);
    tally->count = before + 1;
    n_in_parts += task != whole;
    bora_metric_add(task, "counted", 1);
    say(task, number, bora_get_int(input, "key"), tally->count);
    if (plot.also != NULL)
        plot.also(task, input, number);
}

static int64_t add_up(bora_task *task)
{
    int64_t total = 0;
    size_t n_keys = 0;
    for (; bora_state_next(task); n_keys++)
        total += ((const Tally *)bora_state_peek(task, NULL))->count;
    expect_equal("the count of keys", (int64_t)bora_state_count(task), (int64_t)n_keys);
    return total;
}

static void say_total(bora_task *task)
{
    while (plot.holds && bora_state_next(task))
        bora_ack(&((Tally *)bora_state(task, sizeof(Tally)))->held);
    say(task, SAYS_TOTAL, 0, add_up(task));
}

static void say_timer(bora_task *task)
{
    const Tally *tally = bora_state_peek(task, NULL);
    say(task, SAYS_TIMER, bora_as_int(task, bora_key(task, 0)), tally->count);
}

static void close_bolt(bora_task *task)
{
    if (task == whole) {
        n_kept_at_close = (int64_t)bora_state_count(task);
        total_at_close = add_up(task);
    }
    n_closes++;
}

/* The sink */

static int64_t n_seen, counts[N_KEYS], counts_at_timer[N_KEYS];

static void check(bora_task *task, bora_tuple *input)
{
    int64_t what = bora_get_int(input, "key");
    if (what == SAYS_PADDING || plot.is_reset)
        return;
    const bora_value *pair = bora_get(input, "value");
    int64_t key = bora_as_int(task, bora_first(task, pair));
    int64_t count = bora_as_int(task, bora_next(pair, bora_first(task, pair)));
    if (what == SAYS_TOTAL) {
        expect_equal("a total", count, n_seen);
        n_totals++;
    } else if (what == SAYS_TIMER) {
        expect_equal("a timer's count", count, counts[key]);
        n_silences += counts_at_timer[key] != count;
        counts_at_timer[key] = count;
        n_timers++;
    } else {
        expect_equal("the next number", what, n_seen++);
        n_silences -= counts_at_timer[key] == counts[key];
        expect_equal("a key's count", count, counts[key] = plot.forgets && count == 1 ? 1 : counts[key] + 1);
    }
    if (plot.has_slow_sink && n_seen % 500 == 0)
        g_usleep(60000);
}

/* The worker */

static const bora_component spout = {
    .name = "a", .next = next_number, .acked = count_ack, .failed = count_fail};
static const bora_component sink = {.name = "c", .execute = check};
static bora_component bolt = {.name = "b",
                              .key = "key",
                              .open = open_bolt,
                              .close = close_bolt,
                              .execute = count_key,
                              .tick = say_total,
                              .timer = say_timer};
static const bora_component *const components[] = {&spout, &bolt, &sink, NULL};
static bora_module module = {sizeof bolt, components, bora_driver_v1};

static void serve(Lane *lane)
{
    g_assert(native_host_base(host)->serve(native_host_base(host), lane, NULL));
}

/* A regrouped bolt has a second task, which gets nothing. */
static void start(void)
{
    rig_init(&rig, plot.conf != NULL ? plot.conf : "{\"topology.max.spout.pending\":400}");
    json_object_object_add(rig.conf, "bora.elastic.max.lanes", json_object_new_int(MOST_LANES));
    Component *all[] = {rig_add(&rig, "a", true, 1, NULL),
                        rig_add(&rig, "b", false, 1 + plot.is_regrouped, NULL),
                        rig_add(&rig, "c", false, 1, NULL)};
    topology_add_stream(all[0], "marks", LIST("value"), false);
    topology_add_input(all[1], "a", "marks", GROUPING_GLOBAL, LIST(NULL));
    rig_subscribe(all[1], "a", GROUPING_GLOBAL);
    rig_subscribe(all[2], "b", GROUPING_SHUFFLE);
    rig_start(&rig, 1);
    rig.context.worker_dir = ".";
    bolt_task = rig_task(&rig, "b", 0);
    bolt_task->tick_period = plot.tick_period;
    if (plot.marks_every > 0) {
        rig_protect(&rig, "b", MODE_PASSIVE, MEMORY_SNAPSHOT);
        fake_warden_init(&fake, bolt_task);
        fake.marks_every = plot.marks_every;
    }
    host = native_host_new(&rig.context, rig.engine, (CustomGrouper){0}, NULL);
    static const char *const words[][2] = {{"a"}, {"b"}, {"c"}};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        native_host_add(host, all[i], &module, words[i]);
    serve(task_executor(bolt_task)->lanes[0]);
    while (!bolt_task->has_opened)
        g_usleep(100);
    for (unsigned i = 0; i < rig.engine->lanes->len; i++) {
        if (rig.engine->lanes->pdata[i] != task_executor(bolt_task)->lanes[0])
            serve(rig.engine->lanes->pdata[i]);
    }
}

static void regroup(void)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(TaskRange));
    g_autoptr(GPtrArray) vacant = g_ptr_array_new();
    uint32_t count = 3 - task_executor(bolt_task)->n_tasks;
    for (uint32_t id = bolt_task->id; id < bolt_task->id + 2; id += count)
        g_array_append_vals(ranges, &(TaskRange){id, count}, 1);
    g_assert(engine_regroup(rig.engine, ranges, vacant, NULL));
    for (unsigned i = 0; i < vacant->len; i++)
        serve(vacant->pdata[i]);
}

static void upset(GRand *random)
{
    if (plot.is_regrouped && g_rand_int_range(random, 0, 20) == 0)
        regroup();
    Executor *executor = task_executor(bolt_task);
    parts_provide(executor);
    uint32_t n_lanes = executor->n_lanes;
    uint32_t most = MIN(MOST_LANES, executor->n_shards);
    if (g_rand_int_range(random, 0, 8) == 0)
        n_lanes = (uint32_t)g_rand_int_range(random, 1, (int)most + 1);
    for (bool is_vacant = false; executor->n_lanes < n_lanes;) {
        Lane *lane = executor_add_lane(executor, &is_vacant, NULL);
        if (is_vacant)
            serve(lane);
    }
    for (uint32_t i = 0; i < executor->n_shards; i++)
        shard_move(executor->shards[i], executor->lanes[g_rand_int_range(random, 0, (int)n_lanes)]);
    while (executor->n_lanes > n_lanes)
        executor_retire_lane(executor);
}

static bool is_over(void)
{
    return plot.stops_early ? n_in_parts >= ENOUGH / 3 : drain_is_complete(rig.engine);
}

static void upset_until(bool (*condition)(void))
{
    g_autoptr(GRand) random = g_rand_new();
    while (!condition()) {
        upset(random);
        g_usleep(300);
    }
}

static void stop(void)
{
    engine_stop(rig.engine);
    native_host_base(host)->finish(native_host_base(host), clock_now() + 60 * SECOND);
    ck_assert_int_eq(n_closes, n_opens);
    ck_assert(n_opens <= 1 + plot.is_regrouped || plot.is_reset);
}

static uint64_t count_of(uint32_t meter, Count count)
{
    return meter_read(&bolt_task->meters[meter], count);
}

static void stop_and_check_counts(void)
{
    stop();
    ck_assert_int_eq(n_seen, n_sent);
    ck_assert_int_eq(total_at_close, n_sent);
    ck_assert_int_eq(n_acked + n_failed, n_sent);
    const Component *source = rig_task(&rig, "a", 0)->component;
    uint32_t input = meter_of_input(bolt_task->component, source, component_stream(source, "default")->index);
    ck_assert_int_eq(count_of(input, COUNT_EXECUTED), n_sent);
    if (rig.topology->has_ackers) {
        ck_assert_int_eq(count_of(input, COUNT_ACKED), n_acked);
        ck_assert_int_eq(count_of(input, COUNT_FAILED), n_failed);
    }
    g_autoptr(json_object) measures = json_object_new_object();
    task_add_measures(bolt_task, measures);
    ck_assert_int_eq(json_object_get_int64(json_object_object_get(measures, "counted")), n_sent);
}

static void play(Plot chosen)
{
    plot = chosen;
    start();
    upset_until(is_over);
    stop_and_check_counts();
}

START_TEST(what_leaves_a_split_task_is_what_would_leave_it_whole)
{
    static const Plot plots[] = {
        {0},
        {.conf = "{\"topology.acker.executors\":0,\"topology.executor.receive.buffer.size\":64}",
         .has_slow_sink = true},
        {.is_regrouped = true},
        {.sends_keyless = true},
        {.tick_period = 5 * MILLISECOND},
    };
    play(plots[_i]);
    ck_assert_int_eq(n_failed, 0);
    ck_assert_str_eq(rig.reports->str, "");
    ck_assert(n_totals > 0 || !(plot.sends_keyless || plot.tick_period > 0));
}
END_TEST

START_TEST(a_split_task_is_traced_as_one)
{
    rig_capture_log();
    play((Plot){.conf = "{\"topology.debug\":true,\"topology.max.spout.pending\":400}"});
    g_autofree char *log = rig_take_log();
    g_autofree char *ack = g_strdup_printf("BOLT ack TASK: %u ", bolt_task->id);
    int64_t n_traced = 0;
    for (char *rest = log, *line; (line = strtok_r(rest, "\n", &rest)) != NULL;)
        n_traced += strstr(line, ack) != NULL;
    ck_assert_int_eq(n_traced, n_sent);
}
END_TEST

static void set_timer(bora_task *task, G_GNUC_UNUSED bora_tuple *input, int64_t number)
{
    bora_timer(task, number % 40);
}

/* Each key's latest count has been seen by its timer. */
static bool is_silent(void)
{
    return drain_is_complete(rig.engine) && n_silences == 0;
}

START_TEST(every_timer_fires_in_its_place_among_its_keys_inputs)
{
    plot = (Plot){.also = set_timer, .tick_period = _i == 0 ? 0 : 7 * MILLISECOND};
    start();
    upset_until(is_silent);
    stop_and_check_counts();
    ck_assert_int_gt(n_timers, 0);
}
END_TEST

static void expire_soon(bora_task *task, G_GNUC_UNUSED bora_tuple *input, int64_t number)
{
    bora_state_expire(task, number % 5);
}

/* A split task always has an alarm, for its next review. */
static bool has_joined(void)
{
    return drain_is_complete(rig.engine) && atomic_load(&bolt_task->shard.due_at) == NEVER;
}

START_TEST(values_expire_and_the_task_joins_when_its_load_has_gone)
{
    plot = (Plot){.also = expire_soon, .forgets = true};
    start();
    upset_until(has_joined);
    stop();
    ck_assert_int_eq(n_seen, n_sent);
    ck_assert_int_eq(n_kept_at_close, 0);
}
END_TEST

static void fail_some(bora_task *task, G_GNUC_UNUSED bora_tuple *input, int64_t number)
{
    if (number % 500 == 499)
        bora_raise(task, "no");
}

START_TEST(an_error_fails_only_its_own_input)
{
    play((Plot){.also = fail_some});
    ck_assert_int_eq(n_failed, n_sent / 500);
    ck_assert_contains(rig.reports->str, "b: b: no\n");
}
END_TEST

static void emit_burst(bora_task *task, G_GNUC_UNUSED bora_tuple *input, int64_t number)
{
    for (int i = 0; number % 200 < 3 && i < BURST; i++)
        say(task, SAYS_PADDING, 0, 0);
}

START_TEST(a_burst_of_emits_keeps_its_place)
{
    play((Plot){.also = emit_burst});
}
END_TEST

/* Replaces every value, under the feet of any other callback that has come here. */
static void renew_all(bora_task *task, G_GNUC_UNUSED bora_tuple *input, int64_t number)
{
    if (n_in_parts < ENOUGH / 2 && !has_reached)
        return;
    has_reached = true;
    const volatile Tally *own = bora_state(task, sizeof *own);
    int64_t total = add_up(task);
    g_assert(total > number && own->count > 0);
    while (number % 4 == 0 && bora_state_next(task)) {
        Tally tally = *(const Tally *)bora_state_peek(task, NULL);
        bora_state_delete(task);
        *(Tally *)bora_state(task, sizeof tally) = tally;
    }
}

START_TEST(an_input_that_reaches_for_all_keys_sees_every_earlier_one_and_ends_the_split)
{
    play((Plot){.also = renew_all});
    ck_assert(!bolt_task->is_split);
}
END_TEST

static void hold_latest(bora_task *task, bora_tuple *input, G_GNUC_UNUSED int64_t number)
{
    if (n_in_parts < ENOUGH / 2 && !has_reached)
        return;
    has_reached = true;
    Tally *tally = bora_state(task, sizeof *tally);
    bora_ack(&tally->held);
    tally->held = bora_hold(input);
}

START_TEST(what_a_part_has_held_passes_to_the_whole)
{
    play((Plot){.also = hold_latest, .holds = true, .tick_period = 20 * MILLISECOND});
    ck_assert_int_eq(n_failed, 0);
}
END_TEST

START_TEST(a_task_that_is_stopped_in_parts_closes_once_with_all_its_keys)
{
    plot = (Plot){.stops_early = true, .also = _i == 0 ? NULL : emit_burst};
    start();
    upset_until(is_over);
    stop();
    ck_assert_int_ge(total_at_close, n_in_parts);
}
END_TEST

START_TEST(a_task_joins_at_each_signal_and_splits_again)
{
    play((Plot){.marks_every = 100});
    ck_assert_int_gt(fake.n_done, ENOUGH / FLOW_MAX_BATCH);
}
END_TEST

/* Gives an order each time that parts have got through a few more tuples. */
static bool is_over_after_orders(void)
{
    static int n_orders, last_at;
    if (n_in_parts - last_at >= ENOUGH / 8) {
        last_at = n_in_parts;
        if (n_orders++ % 2 == 0)
            fake_warden_snapshot(&fake, SNAPSHOT_WHOLE);
        else
            fake_warden_reset(&fake);
    }
    return fake.n_done == n_orders && drain_is_complete(rig.engine);
}

START_TEST(a_task_in_parts_can_be_saved_and_reset_at_any_moment)
{
    plot = (Plot){.conf = "{\"topology.acker.executors\":0,\"topology.executor.receive.buffer.size\":256}",
                  .marks_every = UINT32_MAX,
                  .is_reset = true,
                  .also = _i == 0 ? NULL : emit_burst};
    start();
    upset_until(is_over_after_orders);
    stop();
    ck_assert_int_gt(n_opens, 1);
    ck_assert_int_eq(total_at_close, fake.n_consumed);
}
END_TEST

static const Driver *earlier_driver(void)
{
    static Driver driver;
    memcpy(&driver, bora_driver_v1(), offsetof(Driver, may_split));
    driver.size = offsetof(Driver, may_split);
    return &driver;
}

static void count_all(bora_task *task, G_GNUC_UNUSED bora_tuple *input, G_GNUC_UNUSED int64_t number)
{
    bora_state_count(task);
}

static void do_nothing(G_GNUC_UNUSED bora_task *task)
{
}

START_TEST(a_bolt_that_may_have_other_state_stays_whole)
{
    bolt.data_size = _i == 0;
    bolt.flush = _i == 1 ? do_nothing : NULL;
    bolt.snapshot = _i == 2 ? do_nothing : NULL;
    module.driver = _i == 3 ? earlier_driver : bora_driver_v1;
    has_reached = true;
    n_sent = n_seen = ENOUGH - 200;
    plot = (Plot){.also = _i == 4 ? count_all : NULL};
    start();
    upset_until(is_over);
    stop();
    ck_assert_int_eq(n_seen, n_sent);
    ck_assert(!bolt_task->wants_parts);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_loop_test(tests, what_leaves_a_split_task_is_what_would_leave_it_whole, 0, 5);
    tcase_add_loop_test(tests, every_timer_fires_in_its_place_among_its_keys_inputs, 0, 2);
    tcase_add_test(tests, a_split_task_is_traced_as_one);
    tcase_add_test(tests, an_error_fails_only_its_own_input);
    tcase_add_test(tests, a_task_joins_at_each_signal_and_splits_again);
    tcase_add_loop_test(tests, a_task_in_parts_can_be_saved_and_reset_at_any_moment, 0, 2);
    tcase_add_test(tests, a_burst_of_emits_keeps_its_place);
    tcase_add_test(tests, an_input_that_reaches_for_all_keys_sees_every_earlier_one_and_ends_the_split);
    tcase_add_test(tests, what_a_part_has_held_passes_to_the_whole);
    tcase_add_loop_test(tests, a_task_that_is_stopped_in_parts_closes_once_with_all_its_keys, 0, 2);
    tcase_add_test(tests, values_expire_and_the_task_joins_when_its_load_has_gone);
    tcase_add_loop_test(tests, a_bolt_that_may_have_other_state_stays_whole, 0, 5);
}
