/* Load shedding in one worker: its settings, the choice of tuples, and the sieve, on a clock that the test
 * moves. */
#include "base/error.h"
#include "engine/sieve.h"
#include "unit/rig.h"
#include "unit/shed_plan_cases.h"
#include "unit/suite.h"

#include <math.h>

#define BOUND "\"bora.shedding.latency.millis\": 400"
#define DROPS(rules) "{" BOUND ", \"bora.shedding.drops\": {" rules "}}"

static Rig rig;

/* ---- Settings ---- */

/* s -> a -> b -> c, and a -> d. */
static void describe_tree(const char *conf)
{
    rig_init(&rig, conf);
    rig_add(&rig, "s", true, 1, NULL);
    static const char *const edges[][2] = {{"a", "s"}, {"b", "a"}, {"c", "b"}, {"d", "a"}};
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        rig_subscribe(rig_add(&rig, edges[i][0], false, 1, NULL), edges[i][1], GROUPING_SHUFFLE);
}

static const Shedding *rule_of(const char *bolt)
{
    return &topology_component(rig.topology, bolt)->shedding;
}

START_TEST(without_a_bound_no_task_has_a_sieve)
{
    describe_tree("{}");
    rig_start(&rig, 1);
    ck_assert_ptr_null(rig_task(&rig, "a", 0)->sieve);
    rig_clear(&rig);
}

START_TEST(the_bound_is_shared_along_the_longest_path_and_sinks_are_the_outputs)
{
    describe_tree("{" BOUND ", \"bora.shedding.weights\": {\"d\": 2.5, \"b\": 4}}");
    rig_start(&rig, 1);
    ck_assert_int_eq(rule_of("a")->patience, 100 * MILLISECOND);
    ck_assert_int_eq(rule_of("c")->patience, 100 * MILLISECOND);
    ck_assert_int_eq(rule_of("d")->patience, 150 * MILLISECOND);
    const double weights[] = {0, 4, 1, 2.5};
    for (int i = 0; i < 4; i++) {
        ck_assert_double_eq(rule_of((char[]){(char)('a' + i), 0})->weight, weights[i]);
        ck_assert_int_eq(rule_of((char[]){(char)('a' + i), 0})->kind, DROP_RANDOM);
    }
    rig_clear(&rig);
}

static const struct {
    const char *conf;
    DropKind kinds[4];
} guarded[] = {
    {DROPS("\"c\": {\"by\": \"never\"}"), {DROP_NEVER, DROP_NEVER, DROP_NEVER, DROP_RANDOM}},
    {DROPS("\"d\": {\"by\": \"value\", \"field\": \"value\"}"),
     {DROP_NEVER, DROP_RANDOM, DROP_RANDOM, DROP_BY_VALUE}},
    {DROPS("\"c\": {\"by\": \"window\", \"field\": \"key\", \"size\": 5}, \"b\": {\"by\": \"random\"}"),
     {DROP_RANDOM, DROP_RANDOM, DROP_BY_WINDOW, DROP_RANDOM}},
};

START_TEST(nothing_is_dropped_at_random_before_another_rule_unless_the_owner_says_so)
{
    describe_tree(guarded[_i].conf);
    rig_start(&rig, 1);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(rule_of((char[]){(char)('a' + i), 0})->kind, guarded[_i].kinds[i]);
    rig_clear(&rig);
}

START_TEST(system_streams_feedback_and_unnamed_streams_are_never_shed)
{
    rig_init(&rig, DROPS("\"named\": {\"by\": \"random\", \"streams\": [\"default\"]}"));
    Component *spout = rig_add(&rig, "s", true, 1, NULL);
    static const char *const streams[] = {"$checkpoint", "control", "default"};
    for (int i = 0; i < 2; i++)
        topology_add_stream(spout, streams[i], LIST("x"), false);
    Component *named = rig_add(&rig, "named", false, 1, NULL);
    Component *loop = rig_add(&rig, "loop", false, 1, NULL);
    rig_subscribe(loop, "loop", GROUPING_SHUFFLE);
    for (int i = 0; i < 3; i++) {
        topology_add_input(named, "s", streams[i], GROUPING_ALL, NULL);
        topology_add_input(loop, "s", streams[i], GROUPING_ALL, NULL);
    }
    rig_start(&rig, 1);
    g_autoptr(GString) shed = g_string_new(NULL);
    for (unsigned i = 0; i < rig.topology->components->len; i++) {
        const GPtrArray *inputs = ((const Component *)rig.topology->components->pdata[i])->inputs;
        for (unsigned n = 0; n < inputs->len; n++) {
            const Subscription *input = inputs->pdata[n];
            if (input->may_shed)
                g_string_append_printf(shed, "%s<%s.%s ", input->subscriber->id, input->source_id,
                                       input->stream_id);
        }
    }
    ck_assert_str_eq(shed->str, "loop<s.control loop<s.default named<s.default ");
    rig_clear(&rig);
}

static const char *const refusals[][2] = {
    {"{\"bora.shedding.latency.millis\": 9}", "at least 10"},
    {"{\"bora.shedding.weights\": {\"c\": 2}}", "nothing is shed until bora.shedding.latency.millis"},
    {"{" BOUND ", \"bora.recovery.mode\": \"amnesia\"}", "recovery modes cannot shed"},
    {"{" BOUND ", \"bora.shedding.weights\": {\"c\": 0}}", "gives 'c' 0: give a number"},
    {"{" BOUND ", \"bora.shedding.weights\": {\"s\": 1}}", "'s', which is none of the topology's bolts"},
    {"{" BOUND ", \"bora.shedding.weights\": [1]}", "needs a map, by bolt"},
    {DROPS("\"c\": \"random\""), "needs a map for 'c'"},
    {DROPS("\"c\": {\"by\": \"luck\"}"), "by = \"luck\": give random, value, window or never"},
    {DROPS("\"c\": {\"by\": \"random\", \"field\": \"key\"}"), "`by: random` takes only by, streams"},
    {DROPS("\"c\": {\"by\": \"value\"}"), "field = null: give the name"},
    {DROPS("\"c\": {\"by\": \"value\", \"field\": \"rank\"}"), "does not have: choose from [key, value]"},
    {DROPS("\"c\": {\"by\": \"value\", \"field\": \"key\", \"keep\": [1]}"),
     "give highest, lowest, or a list"},
    {DROPS("\"c\": {\"by\": \"window\", \"field\": \"key\"}"), "size = null"},
    {DROPS("\"c\": {\"by\": \"window\", \"field\": \"key\", \"size\": 1, \"most\": 0}"), "from 1 to 1000"},
    {DROPS("\"c\": {\"by\": \"random\", \"streams\": [\"other\"]}"),
     "stream 'other': name one that it takes"},
    {DROPS("\"c\": {\"by\": \"random\", \"streams\": []}"), "the names of the streams"},
};

static void expect_refusal(const char *words)
{
    g_autoptr(GError) error = NULL;
    ck_assert(!topology_seal(rig.topology, rig.conf, &error));
    ck_assert_msg(error->code == ERROR_INVALID && strstr(error->message, words) != NULL, "%s",
                  error->message);
    rig_clear(&rig);
}

START_TEST(wrong_settings_are_refused_with_the_remedy)
{
    describe_tree(refusals[_i][0]);
    expect_refusal(refusals[_i][1]);
}

START_TEST(a_topology_that_counts_its_batches_is_refused)
{
    rig_init(&rig, "{" BOUND "}");
    const char *stream = _i == 0 ? "$batch" : "coord-stream";
    topology_add_stream(rig_add(&rig, "s", true, 1, NULL), stream, LIST("x"), false);
    topology_add_input(rig_add(&rig, "a", false, 1, NULL), "s", stream, GROUPING_ALL, NULL);
    expect_refusal("bolt 'a' counts the tuples of each batch");
}

/* ---- Which tuples ---- */

START_TEST(a_field_becomes_a_worth_or_a_window)
{
    static const struct {
        Shedding rule;
        const char *json;
        double mark;
    } cases[] = {
        {{.kind = DROP_BY_VALUE}, "[2.5]", 2.5},
        {{.kind = DROP_BY_VALUE}, "[true]", 1},
        {{.kind = DROP_BY_VALUE}, "[100000000000000000000]", 1e20},
        {{.kind = DROP_BY_VALUE}, "[\"7\"]", NAN},
        {{.kind = DROP_BY_VALUE, .keeps_lowest = true}, "[3]", -3},
        {{.kind = DROP_BY_WINDOW, .window_size = 10}, "[-1]", -1},
        {{.kind = DROP_BY_WINDOW, .window_size = 10}, "[19.9]", 1},
        {{.kind = DROP_BY_WINDOW, .window_size = 1000000000}, "[1799999999999999999]", 1799999999},
        {{.kind = DROP_BY_WINDOW, .window_size = 10}, "[null]", NAN},
    };
    Buffer buffer = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double mark = triage_mark(&cases[i].rule, value_first(rig_pack(&buffer, cases[i].json)));
        ck_assert_msg(mark == cases[i].mark || (isnan(mark) && isnan(cases[i].mark)), "%s: %g", cases[i].json,
                      mark);
    }
    const Shedding ranked = {.kind = DROP_BY_VALUE, .ranking = (GStrv)LIST("gold", "tin")};
    ck_assert_double_eq(triage_mark(&ranked, value_first(rig_pack(&buffer, "[\"tin\"]"))), -1);
    ck_assert_double_nan(triage_mark(&ranked, value_first(rig_pack(&buffer, "[\"lead\"]"))));
    buffer_clear(&buffer);
}

START_TEST(random_drops_take_their_share_of_every_period)
{
    Triage triage;
    triage_init(&triage, &(Shedding){.kind = DROP_RANDOM}, 7);
    for (uint64_t period = 1; period <= 12; period++) {
        int n_kept = 0;
        for (uint64_t i = 0; i < 1000; i++)
            n_kept += triage_keeps(&triage, i * period, 0, 0.3);
        ck_assert_int_le(abs(n_kept - 300), 10);
    }
    triage_clear(&triage);
}

START_TEST(the_least_valuable_go_first_and_equals_share_the_loss)
{
    const Shedding rule = {.kind = DROP_BY_VALUE};
    Triage triage;
    triage_init(&triage, &rule, 7);
    int kept[4] = {0};
    for (uint64_t i = 0; i < 4400; i++) {
        double mark = i % 4 > 0 ? (double)(i % 4) : NAN;
        bool is_kept = triage_keeps(&triage, i, mark, 0.375);
        ck_assert(is_kept == triage_keeps(&triage, i, mark, 0.375));
        kept[i % 4] += i >= 400 && is_kept;
    }
    ck_assert(kept[0] == 0 && kept[1] == 0 && kept[3] == 1000);
    ck_assert_int_le(abs(kept[2] - 500), 10);
    triage_clear(&triage);
}

START_TEST(windows_go_whole_and_never_more_in_a_row_than_allowed)
{
    const Shedding rule = {.kind = DROP_BY_WINDOW, .most_in_a_row = 3};
    Triage triage;
    triage_init(&triage, &rule, 7);
    char verdicts[17] = "";
    for (int window = 0; window < 16; window++) {
        bool is_kept = triage_keeps(&triage, 0, window - 8, window < 8 ? 0.5 : 0);
        verdicts[window] = is_kept ? 'K' : '-';
        for (int earlier = 0; earlier <= window; earlier++)
            ck_assert(triage_keeps(&triage, 0, earlier - 8, earlier % 2) == (verdicts[earlier] == 'K'));
    }
    ck_assert_str_eq(verdicts, "-K-K-K-K---K---K");
    ck_assert(triage_keeps(&triage, 0, NAN, 0) && triage_keeps(&triage, 0, -1024, 0));
    triage_clear(&triage);
}

/* ---- The sieve ---- */

/* A spout, and a bolt whose patience is 300 ms. */
static struct {
    Outbox outbox;
    Task *spout;
    Task *bolt;
    Nanos now;
    Nanos bolt_is_free_at;
    GArray *births; /* Nanos, by tuple */
    uint64_t n_executed;
    Nanos longest_wait;
    double held_back; /* tuples that were due, and that the spout had no room for */
} pair;

static void start_pair(const char *conf)
{
    rig_init(&rig, conf);
    rig_add(&rig, "s", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "a", false, 1, NULL), "s", GROUPING_SHUFFLE);
    rig_start(&rig, 1);
    memset(&pair, 0, sizeof pair);
    pair.spout = rig_task(&rig, "s", 0);
    pair.bolt = rig_task(&rig, "a", 0);
    pair.now = SECOND;
    pair.births = g_array_new(false, false, sizeof(Nanos));
    outbox_init(&pair.outbox, pair.spout, (CustomGrouper){0});
}

static void end_pair(void)
{
    outbox_clear(&pair.outbox);
    g_array_unref(pair.births);
    rig_clear(&rig);
}

static void emit_due(void)
{
    Buffer values = {0};
    for (; pair.held_back >= 1 && atomic_load(&pair.spout->overdrawn) == 0; pair.held_back--) {
        values.length = 0;
        value_begin(&values, VALUE_LIST);
        value_put_integer(&values, pair.births->len);
        value_put_integer(&values, 0);
        value_end_container(&values, 0, 2);
        const Emission emission = {component_stream(pair.spout->component, "default"), value_at(&values, 0),
                                   0};
        g_assert_true(outbox_emit_root(&pair.outbox, &emission, 0, pair.now, NULL));
        g_array_append_val(pair.births, pair.now);
    }
    outbox_flush(&pair.outbox, false, pair.now);
    buffer_clear(&values);
}

static void execute(const Work *work)
{
    for (const Row *row = batch_row(work->batch, work->first), *end = row + work->count; row < end; row++) {
        Nanos birth =
            g_array_index(pair.births, Nanos, value_integer(value_first(batch_values(work->batch, row))));
        pair.longest_wait = MAX(pair.longest_wait, work->began - birth);
        task_post_notes(pair.bolt, &(Note){row->anchor.root, row->anchor.edge, .kind = NOTE_ACK}, 1,
                        work->began);
    }
    pair.n_executed += work->count;
}

/* `load` is of the bolt's capacity. */
static void run_pair(Nanos span, double load, Nanos cost)
{
    for (Nanos end = pair.now + span; pair.now < end; pair.now += MILLISECOND) {
        pair.held_back += load * MILLISECOND / (double)cost;
        emit_due();
        pair.bolt_is_free_at = MAX(pair.bolt_is_free_at, pair.now);
        Work work;
        while (pair.bolt_is_free_at < pair.now + MILLISECOND &&
               work_next(pair.bolt, pair.bolt_is_free_at, &work, &(Nanos){NEVER})) {
            if (work.kind == WORK_TUPLES)
                execute(&work);
            pair.bolt_is_free_at += work.count * cost;
            work_done(&work, work.count, false, pair.bolt_is_free_at);
        }
    }
}

static uint64_t count_acks(void)
{
    for (Work work; work_next(pair.spout, pair.now, &work, &(Nanos){NEVER});)
        work_done(&work, work.kind == WORK_OUTCOMES ? work.count : 0, true, pair.now);
    return meter_read(&pair.spout->meters[component_stream(pair.spout->component, "default")->index],
                      COUNT_ACKED);
}

/* At the second cost, credit runs out long before the patience. */
START_TEST(the_reflex_alone_keeps_the_bound_and_the_bolt_busy_and_then_stops)
{
    Nanos cost = _i == 0 ? 2 * MILLISECOND : 100 * MICROSECOND;
    start_pair("{" BOUND ", \"topology.executor.receive.buffer.size\": 512}");
    run_pair(SECOND, 0.95, cost);
    ck_assert_uint_eq(sieve_count_dropped(pair.bolt->sieve), 0);

    uint64_t before = pair.n_executed;
    run_pair(2 * SECOND, 3, cost);
    ck_assert_double_ge((double)(pair.n_executed - before), 0.99 * 2 * SECOND / (double)cost);
    ck_assert_double_lt(pair.held_back, 1);
    ck_assert_int_le(pair.longest_wait, 300 * MILLISECOND);
    ck_assert_int_ne(pair.bolt->sieve->behind_since, NEVER);

    run_pair(500 * MILLISECOND, 0.5, cost);
    uint64_t n_dropped = sieve_count_dropped(pair.bolt->sieve);
    run_pair(500 * MILLISECOND, 0.5, cost);
    run_pair(10 * MILLISECOND, 0, cost);
    ck_assert_uint_eq(sieve_count_dropped(pair.bolt->sieve), n_dropped);
    ck_assert_int_eq(pair.bolt->sieve->behind_since, NEVER);
    ck_assert_uint_eq(pair.n_executed + n_dropped, pair.births->len);
    ck_assert_uint_eq(count_acks(), pair.births->len);
    end_pair();
}

START_TEST(a_burst_that_passes_in_time_loses_nothing)
{
    start_pair("{" BOUND ", \"topology.executor.receive.buffer.size\": 512}");
    for (int burst = 0; burst < 10; burst++) {
        run_pair(10 * MILLISECOND, 10, 100 * MICROSECOND);
        run_pair(110 * MILLISECOND, 0, 100 * MICROSECOND);
    }
    ck_assert_uint_eq(pair.n_executed, 10000);
    end_pair();
}

START_TEST(a_bolt_that_may_not_drop_holds_its_sender_back)
{
    start_pair("{" BOUND ", \"topology.executor.receive.buffer.size\": 512, "
               "\"bora.shedding.drops\": {\"a\": {\"by\": \"never\"}}}");
    run_pair(SECOND, 3, MILLISECOND);
    ck_assert_uint_eq(sieve_count_dropped(pair.bolt->sieve), 0);
    ck_assert_double_gt(pair.held_back, 1000);
    ck_assert_int_ne(pair.bolt->sieve->behind_since, NEVER);
    end_pair();
}

START_TEST(a_plan_drops_with_no_queue_at_all)
{
    start_pair("{" BOUND "}");
    pair.bolt->sieve->planned = 0.25;
    run_pair(2 * SECOND, 0.5, MILLISECOND);
    ck_assert_int_le(llabs((int64_t)pair.n_executed - 250), 3);
    ck_assert_uint_eq(count_acks(), 1000);
    end_pair();
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, without_a_bound_no_task_has_a_sieve);
    tcase_add_test(tests, the_bound_is_shared_along_the_longest_path_and_sinks_are_the_outputs);
    tcase_add_loop_test(tests, nothing_is_dropped_at_random_before_another_rule_unless_the_owner_says_so, 0,
                        G_N_ELEMENTS(guarded));
    tcase_add_test(tests, system_streams_feedback_and_unnamed_streams_are_never_shed);
    tcase_add_loop_test(tests, wrong_settings_are_refused_with_the_remedy, 0, G_N_ELEMENTS(refusals));
    tcase_add_loop_test(tests, a_topology_that_counts_its_batches_is_refused, 0, 2);
    tcase_add_test(tests, a_field_becomes_a_worth_or_a_window);
    tcase_add_test(tests, random_drops_take_their_share_of_every_period);
    tcase_add_test(tests, the_least_valuable_go_first_and_equals_share_the_loss);
    tcase_add_test(tests, windows_go_whole_and_never_more_in_a_row_than_allowed);
    tcase_add_loop_test(tests, the_reflex_alone_keeps_the_bound_and_the_bolt_busy_and_then_stops, 0, 2);
    tcase_add_test(tests, a_burst_that_passes_in_time_loses_nothing);
    tcase_add_test(tests, a_bolt_that_may_not_drop_holds_its_sender_back);
    tcase_add_test(tests, a_plan_drops_with_no_queue_at_all);
    add_shed_plan_tests(tests);
}
