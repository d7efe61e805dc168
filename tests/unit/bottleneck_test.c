/* The diagnosis and its words, for a spout "words" that feeds "split", which feeds the keyed "count". */
#include "insight/advice.h"
#include "unit/suite.h"

enum {
    WORDS,
    SPLIT,
    COUNT
};

static Diagnosis diagnosis;

static ComponentLoad *component(uint32_t index)
{
    return &g_array_index(diagnosis.components, ComponentLoad, index);
}

static ExecutorLoad *executor(uint32_t index)
{
    return &g_array_index(component(index)->executors, ExecutorLoad, 0);
}

static TaskLoad *task(uint32_t index, uint32_t place)
{
    return &g_array_index(executor(index)->tasks, TaskLoad, place);
}

static void clear_executor(void *load)
{
    g_array_unref(((ExecutorLoad *)load)->tasks);
}

static void clear_component(void *load)
{
    g_array_unref(((ComponentLoad *)load)->inputs);
    g_array_unref(((ComponentLoad *)load)->executors);
}

static void subscribe(uint32_t bolt, uint32_t source, Grouping grouping, double weight)
{
    g_array_append_vals(component(bolt)->inputs, &(InputLoad){source, grouping, weight}, 1);
}

/* Its tasks are numbered from 100 times its index, and keep up with 1,000 tuples a second between them. */
static void add(const char *id, uint32_t n_tasks)
{
    ExecutorLoad only = {"node1", 2, .lanes = 1, .tasks = g_array_new(false, true, sizeof(TaskLoad))};
    for (uint32_t i = 0; i < n_tasks; i++) {
        TaskLoad each = {100 * diagnosis.components->len + i, 0.1 / n_tasks, .rate = 1000.0 / n_tasks};
        g_array_append_val(only.tasks, each);
    }
    ComponentLoad load = {id,
                          .is_spout = diagnosis.components->len == WORDS,
                          .n_tasks = n_tasks,
                          .max_tasks = INT_MAX,
                          .max_lanes = 32,
                          .inputs = g_array_new(false, false, sizeof(InputLoad)),
                          .executors = g_array_new(false, false, sizeof(ExecutorLoad))};
    g_array_set_clear_func(load.executors, clear_executor);
    g_array_append_val(load.executors, only);
    g_array_append_val(diagnosis.components, load);
}

static void start(uint32_t n_counters)
{
    diagnosis = (Diagnosis){.span_secs = 1,
                            .components = g_array_new(false, false, sizeof(ComponentLoad)),
                            .keys = g_array_new(false, false, sizeof(TaskKeys))};
    g_array_set_clear_func(diagnosis.components, clear_component);
    add("words", 1);
    add("split", 1);
    add("count", n_counters);
    subscribe(SPLIT, WORDS, GROUPING_SHUFFLE, 1);
    subscribe(COUNT, SPLIT, GROUPING_FIELDS, 100);
}

static void tear_down(void)
{
    g_array_unref(diagnosis.components);
    g_array_unref(diagnosis.keys);
}

static void load(TaskLoad *one, double busy, uint64_t queued)
{
    one->busy = busy;
    one->queued = one->queued_before = queued;
}

static void see(uint32_t place, uint32_t n_seen, double share)
{
    g_array_append_vals(diagnosis.keys, &(TaskKeys){100 * COUNT + place, n_seen, "word=\"the\"", share}, 1);
}

/* "count" fills its lanes evenly, and holds back the rest. */
static void saturate(uint32_t n_tasks, uint32_t lanes)
{
    start(n_tasks);
    executor(COUNT)->lanes = lanes;
    executor(COUNT)->is_elastic = component(COUNT)->is_named = lanes > 1;
    for (uint32_t i = 0; i < n_tasks; i++)
        load(task(COUNT, i), (double)lanes / n_tasks, 8000 / n_tasks);
    load(task(SPLIT, 0), 0.1, 8000);
    task(SPLIT, 0)->is_held = true;
    task(WORDS, 0)->pressed = 0.9;
}

/* One of its 64 shards has a lane to itself, and half of the tuples. */
static void saturate_one_shard(void)
{
    saturate(64, 3);
    for (uint32_t i = 0; i < 64; i++) {
        load(task(COUNT, i), i == 5 ? 1 : 1.0 / 63, i == 5 ? 8000 : 0);
        task(COUNT, i)->rate = i == 5 ? 500 : 500.0 / 63;
    }
}

static void expect(Diagnosed verdict, const char *id, const char *words)
{
    diagnosis.bottleneck = bottleneck_find(diagnosis.components, diagnosis.keys);
    g_autofree char *text = advice_text(&diagnosis, "demo");
    ck_assert_msg(diagnosis.bottleneck.verdict == verdict && strstr(text, words) != NULL, "it says: %s",
                  text);
    ck_assert_pstr_eq(diagnosis.bottleneck.component != NULL ? diagnosis.bottleneck.component->id : NULL, id);
}

/* ---- Who is to blame ---- */

START_TEST(neither_a_busy_bolt_nor_a_queue_is_enough)
{
    start(1);
    expect(DIAGNOSED_NONE, NULL, "bottleneck: none\n");
    load(task(COUNT, 0), 0.97, 20);
    expect(DIAGNOSED_NONE, NULL, "none");
    task(COUNT, 0)->queued = 5000;
    expect(DIAGNOSED_NONE, NULL, "none");
    load(task(COUNT, 0), 0.5, 5000);
    expect(DIAGNOSED_NONE, NULL, "none");
}
END_TEST

START_TEST(a_lasting_queue_is_blamed_before_it_is_full_unless_it_shrinks)
{
    start(1);
    load(task(COUNT, 0), 1, 500);
    task(COUNT, 0)->queued = 600;
    expect(DIAGNOSED_SHARDS, "count", "its one task is 100% busy, and 600 tuples are queued\n");
    task(COUNT, 0)->queued = 400;
    expect(DIAGNOSED_CATCHING_UP, "count", "none, though count is working off a backlog\n");
    task(SPLIT, 0)->is_held = true;
    expect(DIAGNOSED_SHARDS, "count", "400 tuples");
}
END_TEST

START_TEST(a_quick_bolt_is_blamed_once_it_holds_back_the_spout)
{
    start(1);
    load(task(COUNT, 0), 0.95, 8000);
    task(COUNT, 0)->rate = 5e6;
    expect(DIAGNOSED_NONE, NULL, "none");
    task(WORDS, 0)->pressed = 0.3;
    expect(DIAGNOSED_SHARDS, "count", "95% busy");
}
END_TEST

START_TEST(the_blame_goes_to_the_last_saturated_bolt)
{
    saturate(1, 1);
    load(task(SPLIT, 0), 0.95, 30000);
    expect(DIAGNOSED_SHARDS, "count", "    -c 'bora.elastic.components={\"count\":64}'\n");

    task(SPLIT, 0)->is_held = false;
    load(task(COUNT, 0), 0.9, 10);
    expect(DIAGNOSED_SHARDS, "split", "{\"split\":64}");
}
END_TEST

START_TEST(a_bolt_that_is_blocked_in_emit_only_looks_busy)
{
    saturate(1, 1);
    load(task(COUNT, 0), 0.3, 0);
    load(task(SPLIT, 0), 1, 8000);
    task(SPLIT, 0)->is_blocked = true;
    expect(DIAGNOSED_TRANSIT, "words", "back-pressure holds back words 90% of the time");
}
END_TEST

START_TEST(of_two_branches_or_in_a_cycle_the_longer_wait_is_blamed)
{
    saturate(1, 1);
    add("store", 1);
    subscribe(3, _i == 0 ? SPLIT : COUNT, GROUPING_SHUFFLE, 1);
    if (_i == 1)
        subscribe(COUNT, 3, GROUPING_SHUFFLE, 1);
    load(task(3, 0), 0.9, 300);
    expect(DIAGNOSED_SHARDS, "count", "");
    load(task(3, 0), 0.9, 30000);
    expect(DIAGNOSED_SHARDS, "store", "note: count has no time to spare either");
}
END_TEST

START_TEST(a_bolt_that_finishes_nothing_is_not_given_shards)
{
    saturate(1, 1);
    task(COUNT, 0)->rate = 0;
    expect(DIAGNOSED_STUCK, "count", "task 200 has got through no tuple in 1.0 s");
    ck_assert_int_eq(diagnosis.bottleneck.advised, 0);
}
END_TEST

/* ---- Remedies ---- */

START_TEST(the_setting_keeps_other_entries_and_survives_a_shell)
{
    saturate(1, 1);
    component(SPLIT)->is_named = true;
    component(COUNT)->id = "it's $HOME\n\"\xc2\x9b";
    diagnosis.bottleneck = bottleneck_find(diagnosis.components, NULL);
    g_autoptr(json_object) advice = advice_json(&diagnosis, "demo");
    const char *option = conf_string(advice, "option", "");
    g_auto(GStrv) words = NULL;
    ck_assert(g_shell_parse_argv(option, NULL, &words, NULL));
    ck_assert_int_eq(g_strv_length(words), 2);
    ck_assert_str_eq(words[1], "bora.elastic.components={\"split\":1,\"it's $HOME\\n\\\"\\u009b\":64}");
    g_autofree char *text = advice_text(&diagnosis, "demo");
    ck_assert_ptr_nonnull(strstr(text, option));
    ck_assert_ptr_nonnull(strstr(text, "bottleneck: it's $HOME\\x0a\"\\x9b is saturated"));
}
END_TEST

START_TEST(spare_tasks_need_only_be_named_or_rebalanced)
{
    saturate(16, 1);
    component(COUNT)->pins_state = true;
    expect(DIAGNOSED_INELASTIC, "count", "its 16 tasks share one thread");
    expect(DIAGNOSED_INELASTIC, "count", "{\"count\":16}'\n");
    expect(DIAGNOSED_INELASTIC, "count", "in memory:\n    bora rebalance demo -e count=2\n");
}
END_TEST

START_TEST(processes_are_judged_one_by_one_and_advised_sparingly)
{
    saturate(3, 1);
    component(COUNT)->runs_apart = true;
    expect(DIAGNOSED_TRANSIT, "words", "");
    for (uint32_t i = 0; i < 3; i++) {
        load(task(COUNT, i), 1, 0);
        task(COUNT, i)->unsettled = 40;
        see(i, 100, 0.02);
    }
    expect(DIAGNOSED_SHARDS, "count", "{\"count\":6}'\nnote: node1 has 2 cores");
}
END_TEST

START_TEST(a_process_that_never_acks_is_known_by_its_queue)
{
    saturate(1, 1);
    component(COUNT)->runs_apart = true;
    task(COUNT, 0)->busy = 0;
    expect(DIAGNOSED_SHARDS, "count", "{\"count\":4}");
    task(COUNT, 0)->is_held = true;
    expect(DIAGNOSED_TRANSIT, "words", "");
}
END_TEST

static const struct {
    Grouping grouping;
    int weight;
    Bar bar;
} second_inputs[] = {
    {GROUPING_GLOBAL, 1, BAR_GLOBAL},
    {GROUPING_ALL, 1, BAR_NONE},
    {GROUPING_ALL, 1000, BAR_ALL},
    {GROUPING_DIRECT, 1000, BAR_DIRECT},
    {GROUPING_CUSTOM_OBJECT, 1000, BAR_NONE},
};

START_TEST(some_groupings_bar_more_tasks)
{
    saturate(1, 1);
    subscribe(COUNT, WORDS, second_inputs[_i].grouping, second_inputs[_i].weight);
    bool is_barred = second_inputs[_i].bar != BAR_NONE;
    expect(is_barred ? DIAGNOSED_INDIVISIBLE : DIAGNOSED_SHARDS, "count", is_barred ? " grouping " : "-c '");
    ck_assert_int_eq(diagnosis.bottleneck.bar, second_inputs[_i].bar);
}
END_TEST

START_TEST(so_do_state_windows_trident_and_the_cap_on_tasks)
{
    saturate(1, 1);
    component(COUNT)->max_tasks = 10;
    expect(DIAGNOSED_SHARDS, "count", "{\"count\":10}");
    component(COUNT)->max_tasks = 1;
    expect(DIAGNOSED_INDIVISIBLE, "count", "topology.max.task.parallelism");
    component(COUNT)->is_windowed = true;
    expect(DIAGNOSED_INDIVISIBLE, "count", "windows");
    component(COUNT)->pins_state = true;
    expect(DIAGNOSED_INDIVISIBLE, "count", "orphan");
    component(COUNT)->is_trident = true;
    expect(DIAGNOSED_INDIVISIBLE, "count", "parallelismHint");
}
END_TEST

START_TEST(an_elastic_bolt_is_told_what_denies_it_lanes)
{
    saturate(64, 4);
    expect(DIAGNOSED_GROWING, "count", "its 64 tasks share 4 lanes");
    executor(COUNT)->ceiling = CEILING_CORES;
    expect(DIAGNOSED_CORES, "count", "node1 has no more cores");
    executor(COUNT)->ceiling = CEILING_MACHINE_LANES;
    expect(DIAGNOSED_MACHINE_LANES, "count", "bora.supervisor.max.lanes");
    component(COUNT)->max_lanes = 4;
    expect(DIAGNOSED_EXECUTOR_LANES, "count", "    -c bora.elastic.max.lanes=8\n");
    component(COUNT)->has_own_limit = true;
    expect(DIAGNOSED_EXECUTOR_LANES, "count", "to 8 in the component's own configuration\n");
}
END_TEST

START_TEST(a_split_task_is_limited_by_its_lanes)
{
    saturate(1, 1);
    executor(COUNT)->is_elastic = true;
    executor(COUNT)->n_parts = 64;
    executor(COUNT)->lanes = 32;
    task(COUNT, 0)->busy = 32;
    expect(DIAGNOSED_EXECUTOR_LANES, "count", "its one task is split over 32 lanes, which are 100% busy");
}
END_TEST

START_TEST(a_lane_for_each_shard_calls_for_more_shards_unless_cores_are_out)
{
    saturate(4, 4);
    expect(DIAGNOSED_SHARDS, "count", "each of its 4 tasks is 100% busy");
    executor(COUNT)->ceiling = CEILING_CORES;
    expect(DIAGNOSED_CORES, "count", "");
}
END_TEST

/* ---- Keys ---- */

START_TEST(a_hot_key_overrules_advice_that_could_not_help)
{
    if (_i == 0)
        saturate(1, 1);
    else
        saturate_one_shard();
    executor(COUNT)->ceiling = CEILING_CORES;
    see(_i == 0 ? 0 : 5, 200, 0.9);
    expect(DIAGNOSED_HOT_KEY, "count",
           _i == 0 ? "word=\"the\" is 90%" : "word=\"the\" is 45% of its tuples, and keeps task 205");
    ck_assert_int_eq(diagnosis.bottleneck.advised, 0);
}
END_TEST

START_TEST(a_split_task_is_limited_by_a_key_that_fills_one_lane)
{
    saturate(1, 1);
    executor(COUNT)->is_elastic = true;
    executor(COUNT)->n_parts = 64;
    executor(COUNT)->lanes = _i == 0 ? 5 : 12;
    task(COUNT, 0)->busy = 4.7;
    see(0, 2000, 0.2);
    expect(DIAGNOSED_HOT_KEY, "count", "is 20% of its tuples, and keeps a lane of task 200 busy 94%");

    TaskKeys *keys = &g_array_index(diagnosis.keys, TaskKeys, 0);
    keys->share = 0.05;
    Bottleneck found = bottleneck_find(diagnosis.components, diagnosis.keys);
    ck_assert(found.verdict != DIAGNOSED_HOT_KEY && !found.wants_keys);
    *keys = (TaskKeys){keys->task, 20, keys->key, 0.3};
    found = bottleneck_find(diagnosis.components, diagnosis.keys);
    ck_assert(found.verdict != DIAGNOSED_HOT_KEY && found.wants_keys);
}
END_TEST

START_TEST(a_hot_shard_with_several_keys_is_divided)
{
    saturate_one_shard();
    see(5, 2000, 0.3);
    expect(DIAGNOSED_SHARDS, "count", "{\"count\":256}");
    ck_assert(diagnosis.bottleneck.key == NULL && !diagnosis.bottleneck.wants_keys);
    g_array_index(diagnosis.keys, TaskKeys, 0).share = 0.5;
    expect(DIAGNOSED_SHARDS, "count",
           "note: the key word=\"the\" is 25% of its tuples, so it can use at most 4.0");
}
END_TEST

START_TEST(a_few_tuples_prove_nothing)
{
    saturate(1, 1);
    see(0, 3, 1);
    expect(DIAGNOSED_SHARDS, "count", "note: too few keys were seen");
    ck_assert(diagnosis.bottleneck.wants_keys);
    g_array_index(diagnosis.keys, TaskKeys, 0).n_seen = 12;
    expect(DIAGNOSED_HOT_KEY, "count", "is 100% of its tuples");
}
END_TEST

/* ---- Spouts ---- */

START_TEST(a_spout_sets_the_pace_only_if_it_emits)
{
    start(1);
    task(WORDS, 0)->busy = 0.99;
    expect(DIAGNOSED_INPUT, "words", "none among the bolts");
    task(WORDS, 0)->cpu = 0.9;
    expect(DIAGNOSED_SPOUT, "words", "the spout words is 99% busy");
    component(WORDS)->id = "$checkpointspout";
    expect(DIAGNOSED_NONE, NULL, "none");
    component(WORDS)->id = "words";
    task(WORDS, 0)->rate = 0;
    expect(DIAGNOSED_NONE, NULL, "none");
}
END_TEST

START_TEST(max_pending_is_blamed_only_if_no_bolt_has_waiters)
{
    start(1);
    component(WORDS)->max_pending = 10;
    task(WORDS, 0)->capped = 0.95;
    expect(DIAGNOSED_PENDING, "words", "check that each one acks");
    task(WORDS, 0)->ended_rate = 1000;
    expect(DIAGNOSED_PENDING, "words", "    -c topology.max.spout.pending=40\n");
    load(task(COUNT, 0), 0.95, 1);
    expect(DIAGNOSED_PENDING, "words", "note: count has no time to spare");
    load(task(COUNT, 0), 0.95, 9);
    expect(DIAGNOSED_SHARDS, "count", "");
}
END_TEST

START_TEST(lanes_that_suit_the_pending_trees_are_not_blamed)
{
    start(8);
    executor(COUNT)->is_elastic = true;
    executor(COUNT)->lanes = 4;
    for (uint32_t i = 0; i < 8; i++)
        load(task(COUNT, i), 0.49, 1);
    task(WORDS, 0)->capped = 0.95;
    expect(DIAGNOSED_PENDING, "words", "");
    executor(COUNT)->ceiling = CEILING_CORES;
    expect(DIAGNOSED_CORES, "count", "");
}
END_TEST

START_TEST(a_share_that_binds_is_blamed_before_any_bolt_that_still_works)
{
    saturate(64, 2);
    executor(COUNT)->ceiling = CEILING_CORES;
    executor(COUNT)->standing = (Standing){3, 1.5, .is_short = true};
    expect(DIAGNOSED_SHARE, "count",
           "its share of node1, which other topologies want too: 1.50 cores at weight 3");
    tear_down();

    saturate(1, 1);
    load(task(COUNT, 0), 0.5, 8000);
    expect(DIAGNOSED_TRANSIT, "words", "no bolt stays busy");
    for (uint32_t i = WORDS; i <= COUNT; i++)
        executor(i)->standing = (Standing){1, 0.5, .paced = 0.5};
    expect(DIAGNOSED_SHARE, "count", "remedy: raise bora.fairness.weight");
    load(task(COUNT, 0), 1, 8000);
    task(COUNT, 0)->rate = 0;
    expect(DIAGNOSED_STUCK, "count", "stalled");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, neither_a_busy_bolt_nor_a_queue_is_enough);
    tcase_add_test(tests, a_lasting_queue_is_blamed_before_it_is_full_unless_it_shrinks);
    tcase_add_test(tests, a_quick_bolt_is_blamed_once_it_holds_back_the_spout);
    tcase_add_test(tests, the_blame_goes_to_the_last_saturated_bolt);
    tcase_add_test(tests, a_bolt_that_is_blocked_in_emit_only_looks_busy);
    tcase_add_loop_test(tests, of_two_branches_or_in_a_cycle_the_longer_wait_is_blamed, 0, 2);
    tcase_add_test(tests, a_bolt_that_finishes_nothing_is_not_given_shards);
    tcase_add_test(tests, the_setting_keeps_other_entries_and_survives_a_shell);
    tcase_add_test(tests, spare_tasks_need_only_be_named_or_rebalanced);
    tcase_add_test(tests, processes_are_judged_one_by_one_and_advised_sparingly);
    tcase_add_test(tests, a_process_that_never_acks_is_known_by_its_queue);
    tcase_add_loop_test(tests, some_groupings_bar_more_tasks, 0, G_N_ELEMENTS(second_inputs));
    tcase_add_test(tests, so_do_state_windows_trident_and_the_cap_on_tasks);
    tcase_add_test(tests, an_elastic_bolt_is_told_what_denies_it_lanes);
    tcase_add_test(tests, a_split_task_is_limited_by_its_lanes);
    tcase_add_test(tests, a_lane_for_each_shard_calls_for_more_shards_unless_cores_are_out);
    tcase_add_loop_test(tests, a_hot_key_overrules_advice_that_could_not_help, 0, 2);
    tcase_add_loop_test(tests, a_split_task_is_limited_by_a_key_that_fills_one_lane, 0, 2);
    tcase_add_test(tests, a_hot_shard_with_several_keys_is_divided);
    tcase_add_test(tests, a_share_that_binds_is_blamed_before_any_bolt_that_still_works);
    tcase_add_test(tests, a_few_tuples_prove_nothing);
    tcase_add_test(tests, a_spout_sets_the_pace_only_if_it_emits);
    tcase_add_test(tests, max_pending_is_blamed_only_if_no_bolt_has_waiters);
    tcase_add_test(tests, lanes_that_suit_the_pending_trees_are_not_blamed);
}
