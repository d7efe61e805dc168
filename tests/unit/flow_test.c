/* Credit, batching and scheduling, on one thread and a clock that the test moves. */
#include "engine/flusher.h"
#include "unit/rig.h"
#include "unit/suite.h"

#define NO_WORK (-1)

static Rig rig;
static Outbox outboxes[24];
static Buffer values;
static Nanos now;

static void start(void)
{
    rig_start(&rig, 1);
    now = SECOND;
    rig_pack(&values, "[1,2]");
    for (uint32_t id = 1; id <= rig.topology->n_tasks; id++) {
        Task *task = rig.engine->tasks[id];
        if (task == NULL)
            continue;
        outbox_init(&outboxes[id], task, (CustomGrouper){0});
        for (int i = 0; i < (task->component->is_spout ? 2 : 1); i++) {
            Work work;
            ck_assert(work_next(task, now, &work, &(Nanos){NEVER}));
            ck_assert_int_eq(work.kind, i == 0 ? WORK_START : WORK_ACTIVATE);
            work_done(&work, 0, false, now);
        }
    }
}

/* The spout "a", then the bolts "b" and "c". */
static void start_chain(const char *conf, int b_executors)
{
    rig_init(&rig, conf);
    rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, b_executors, NULL), "a", GROUPING_SHUFFLE);
    rig_subscribe(rig_add(&rig, "c", false, 1, NULL), "b", GROUPING_SHUFFLE);
    start();
}

static void tear_down(void)
{
    for (size_t id = 0; id < G_N_ELEMENTS(outboxes); id++) {
        if (outboxes[id].task != NULL)
            outbox_clear(&outboxes[id]);
        outboxes[id].task = NULL;
    }
    buffer_clear(&values);
    rig_clear(&rig);
}

static Task *task(const char *component)
{
    return rig_task(&rig, component, 0);
}

static Emission emission_of(const Task *sender)
{
    return (Emission){component_stream(sender->component, "default"), value_at(&values, 0), 0};
}

static void emit(Task *sender, int count)
{
    Emission emission = emission_of(sender);
    while (count-- > 0)
        g_assert_true(outbox_emit(&outboxes[sender->id], &emission, NULL, 0, now, NULL));
}

static void emit_and_flush(Task *sender, int count)
{
    emit(sender, count);
    outbox_flush(&outboxes[sender->id], false, now);
}

/* Takes the task's next work, and reports it wholly done after `cost` for each tuple. */
static int take(Task *taker, Nanos cost, Work *work)
{
    if (!work_next(taker, now, work, &(Nanos){NEVER}))
        return NO_WORK;
    now += cost * work->count;
    work_done(work, work->count, false, now);
    return (int)work->kind;
}

static int next_kind(Task *taker)
{
    return take(taker, 0, &(Work){0});
}

static uint32_t consume_all(Task *consumer)
{
    uint32_t total = 0;
    for (Work work; take(consumer, 0, &work) == WORK_TUPLES;)
        total += work.count;
    return total;
}

START_TEST(batches_start_at_one_and_grow_only_while_they_fill_in_time)
{
    start_chain("{}", 1);
    const Channel *channel = task("a")->channels;
    for (int i = 1; i <= 10; i++) {
        now += 2 * MILLISECOND;
        emit(task("a"), 1);
        ck_assert_uint_eq(channel->queued, i);
    }
    emit(task("a"), 3000);
    ck_assert_uint_eq(channel->batch_limit, FLOW_MAX_BATCH);

    for (int i = 0; i < 10; i++) {
        now += 2 * MILLISECOND;
        emit(task("a"), 1);
        now += MILLISECOND;
        outbox_flush(&outboxes[task("a")->id], true, now);
    }
    ck_assert_uint_eq(channel->batch_limit, 1);
}
END_TEST

START_TEST(held_output_is_flushed_when_the_task_is_idle_or_it_is_old)
{
    start_chain("{}", 1);
    Flusher *flusher = flusher_new(NULL);
    flusher_watch(flusher, task("a"));
    emit(task("b"), 100);
    ck_assert_int_eq(next_kind(task("b")), WORK_FLUSH);

    emit(task("a"), 100);
    ck_assert_int_eq(next_kind(task("a")), WORK_POLL);
    Nanos deadline = NEVER;
    ck_assert_ptr_null(flusher_next(flusher, now, &deadline));
    ck_assert_int_eq(deadline, now + MILLISECOND);
    now = deadline;
    ck_assert_int_eq(next_kind(task("a")), WORK_FLUSH);
    ck_assert_ptr_eq(flusher_next(flusher, now, &deadline), task("a"));
    flusher_free(flusher);
}
END_TEST

START_TEST(an_overdrawn_task_gets_no_input_and_its_ticks_coalesce)
{
    start_chain("{\"topology.executor.receive.buffer.size\":100,\"topology.tick.tuple.freq.secs\":1}", 1);
    emit_and_flush(task("a"), 1);
    emit_and_flush(task("b"), 101);
    now += 5 * SECOND;
    ck_assert_int_eq(next_kind(task("b")), NO_WORK);

    waker_take(&task("b")->shard.home->waker);
    ck_assert_int_eq(next_kind(task("c")), WORK_TICK);
    ck_assert_uint_eq(consume_all(task("c")), 101);
    ck_assert(waker_take(&task("b")->shard.home->waker));
    ck_assert_int_eq(next_kind(task("b")), WORK_TICK);
    ck_assert_int_eq(next_kind(task("b")), WORK_TUPLES);
    ck_assert_int_eq(next_kind(task("b")), NO_WORK);
}
END_TEST

START_TEST(a_gated_spout_still_hears_its_outcomes)
{
    start_chain("{\"topology.executor.receive.buffer.size\":100}", 1);
    outbox_fail_root(&outboxes[task("a")->id], 7, now);
    emit_and_flush(task("a"), 101);
    ck_assert_int_eq(next_kind(task("a")), WORK_OUTCOMES);
    ck_assert_int_eq(next_kind(task("a")), NO_WORK);
}
END_TEST

START_TEST(credit_counts_bytes_too)
{
    start_chain("{}", 1);
    g_autofree char *text = g_strnfill(1 << 20, 'x');
    g_autofree char *json = g_strdup_printf("[1,\"%s\"]", text);
    rig_pack(&values, json);
    emit_and_flush(task("a"), 5);
    ck_assert_int_eq(next_kind(task("a")), NO_WORK);
    ck_assert(!task_is_swamped(task("a")));
    emit_and_flush(task("a"), 64);
    ck_assert(task_is_swamped(task("a")));
    ck_assert_uint_eq(consume_all(task("b")), 69);
    ck_assert(!task_is_swamped(task("a")));
    ck_assert_int_eq(next_kind(task("a")), WORK_POLL);
}
END_TEST

START_TEST(a_slow_bolt_takes_small_turns_and_returns_credit_as_it_goes)
{
    start_chain("{}", 1);
    emit_and_flush(task("a"), 8193);
    Work work;
    for (int i = 0; i < 5; i++) {
        ck_assert_int_eq(next_kind(task("a")), NO_WORK);
        ck_assert_int_eq(take(task("b"), 10 * MILLISECOND, &work), WORK_TUPLES);
        ck_assert_uint_eq(work.count, 1);
    }
    ck_assert_int_eq(next_kind(task("a")), WORK_POLL);
}
END_TEST

#define N_SIBLINGS 8

START_TEST(only_a_quick_sender_hides_the_long_intervals_of_its_many_channels)
{
    static const Nanos gaps[] = {5 * MICROSECOND, 200 * MICROSECOND, MILLISECOND};
    start_chain("{}", 1);
    uint32_t streak = 0;
    for (int i = 0; i < 200; i++)
        streak = flow_next_streak(streak, _i == 2 ? 100 : 1, gaps[_i]);
    ck_assert_int_eq(flow_interval(SECOND, streak), _i == 0 ? 0 : SECOND);
}
END_TEST

static uint32_t count_reached_by(int count)
{
    emit_and_flush(task("a"), count);
    uint32_t n_reached = 0;
    for (uint32_t i = 0; i < N_SIBLINGS; i++)
        n_reached += consume_all(rig_task(&rig, "b", i)) > 0;
    return n_reached;
}

START_TEST(a_shuffle_stays_with_a_quick_task_only_while_its_batch_is_open)
{
    bool is_exact = _i == 1;
    start_chain(is_exact ? "{\"topology.disable.loadaware.messaging\": true}" : "{}", N_SIBLINGS);
    Usher *usher = rig.engine->usher = usher_new(1, NULL);
    ck_assert_uint_eq(count_reached_by(N_SIBLINGS), N_SIBLINGS);
    for (int i = 0; i < 20; i++)
        count_reached_by(N_SIBLINGS * FLOW_MAX_BATCH);
    ck_assert_uint_eq(count_reached_by(N_SIBLINGS * FLOW_MAX_BATCH), N_SIBLINGS);
    ck_assert_uint_eq(count_reached_by(100), is_exact ? N_SIBLINGS : 1);

    for (int i = 0; i < N_SIBLINGS; i++)
        emit_and_flush(task("a"), 1);
    for (uint32_t i = 0; i < N_SIBLINGS; i++) {
        ck_assert_uint_eq(task("a")->channels[i].queued, 1);
        take(rig_task(&rig, "b", i), 2 * MILLISECOND, &(Work){0});
    }
    /* They have turned slow, which the next batch to each finds out. */
    for (int i = 0; i < N_SIBLINGS; i++)
        emit_and_flush(task("a"), 1);
    emit_and_flush(task("a"), N_SIBLINGS);
    for (int i = 0; i < N_SIBLINGS; i++)
        ck_assert_uint_eq(task("a")->channels[i].queued, 2);
    usher_free(usher);
}
END_TEST

START_TEST(shuffle_is_even_until_a_target_falls_behind)
{
    start_chain(_i == 0 ? "{}" : "{\"topology.disable.loadaware.messaging\":true}", 2);
    Task *quick = rig_task(&rig, "b", 0);
    Task *stalled = rig_task(&rig, "b", 1);
    emit_and_flush(task("a"), 100);
    ck_assert_uint_eq(consume_all(quick), 50);
    for (int i = 0; i < 99; i++) {
        emit_and_flush(task("a"), 100);
        consume_all(quick);
    }
    ck_assert_uint_eq(consume_all(stalled), _i == 0 ? 300 : 5000);
}
END_TEST

START_TEST(max_spout_pending_stops_polling_until_a_tree_ends)
{
    start_chain("{\"topology.max.spout.pending\":3}", 1);
    Outbox *outbox = &outboxes[task("a")->id];
    Emission emission = emission_of(task("a"));
    Work work;
    for (uint32_t born = 0; born < 3; born++) {
        ck_assert_int_eq(take(task("a"), 0, &work), WORK_POLL);
        ck_assert_uint_eq(work.room, 3 - born);
        ck_assert(outbox_emit_root(outbox, &emission, born, now, NULL));
        outbox_flush(outbox, false, now);
    }
    Nanos deadline = NEVER;
    ck_assert(!work_next(task("a"), now, &work, &deadline));
    ck_assert_int_eq(deadline, now + 30 * SECOND);
    now = deadline;
    ck_assert_int_eq(next_kind(task("a")), WORK_OUTCOMES);
    ck_assert_int_eq(next_kind(task("a")), WORK_POLL);
}
END_TEST

START_TEST(pending_trees_are_bounded_without_max_spout_pending)
{
    start_chain("{}", 1);
    Emission emission = emission_of(task("a"));
    uint32_t born = 0;
    rig_capture_log();
    for (Work work; take(task("a"), 0, &work) == WORK_POLL; consume_all(task("b"))) {
        for (uint32_t i = 0; i < MIN(work.count, work.room); i++)
            g_assert_true(outbox_emit_root(&outboxes[task("a")->id], &emission, born++, now, NULL));
        outbox_flush(&outboxes[task("a")->id], false, now);
    }
    g_autofree char *log = rig_take_log();
    ck_assert_uint_eq(born, 1000000);
    ck_assert_ptr_nonnull(strstr(log, "set topology.max.spout.pending"));
}
END_TEST

START_TEST(a_window_doubles_the_time_out_and_lifts_the_implied_limit)
{
    static const char *const windows[] = {"{\"topology.bolts.window.length.count\":5}",
                                          "{\"topology.bolts.window.length.duration.ms\":5}"};
    rig_init(&rig, "{\"topology.message.timeout.secs\":10}");
    rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, 1, windows[_i]), "a", GROUPING_SHUFFLE);
    start();
    Emission emission = emission_of(task("a"));
    g_assert_true(outbox_emit_root(&outboxes[task("a")->id], &emission, 0, now, NULL));
    outbox_flush(&outboxes[task("a")->id], false, now);

    Work work;
    ck_assert_int_eq(take(task("a"), 0, &work), WORK_POLL);
    ck_assert_uint_gt(work.room, 1000000000);
    now += 20 * SECOND - 1;
    ck_assert_int_eq(next_kind(task("a")), WORK_POLL);
    now += 1;
    ck_assert_int_eq(next_kind(task("a")), WORK_OUTCOMES);
}
END_TEST

static Lineage first_input(Task *bolt)
{
    Work work;
    ck_assert(work_next(bolt, now, &work, &(Nanos){NEVER}) && work.kind == WORK_TUPLES);
    Lineage input;
    lineage_init(&input, work.batch, batch_row(work.batch, work.first));
    work_done(&work, 1, false, now);
    return input;
}

/* The relay's batch leaves when it is full, ahead of its notes. */
START_TEST(an_ack_rides_on_its_child_but_does_not_outrun_a_refusal)
{
    bool is_refused = _i == 1;
    start_chain("{}", 1);
    Outbox *relay = &outboxes[task("b")->id];
    Emission root = emission_of(task("a"));
    Emission child = emission_of(task("b"));
    ck_assert(outbox_emit_root(&outboxes[task("a")->id], &root, 0, now, NULL));
    outbox_flush(&outboxes[task("a")->id], false, now);

    Lineage input = first_input(task("b"));
    task("b")->channels[0].batch_limit = 2;
    outbox_spoil(relay, &(Lineage *){&input}, is_refused, now);
    ck_assert(outbox_emit(relay, &child, &(Lineage *){&input}, 1, now, NULL));
    outbox_note(relay, NOTE_ACK, &input, now);
    emit(task("b"), 1);

    input = first_input(task("c"));
    outbox_note(&outboxes[task("c")->id], NOTE_ACK, &input, now);
    outbox_flush(&outboxes[task("c")->id], false, now);
    if (is_refused)
        outbox_flush(relay, false, now);
    Work work;
    ck_assert(work_next(task("a"), now, &work, &(Nanos){NEVER}) && work.kind == WORK_OUTCOMES);
    ck_assert_int_eq(work.outcomes[0].kind, is_refused ? OUTCOME_FAILED : OUTCOME_ACKED);
}
END_TEST

START_TEST(deactivation_stops_only_polling)
{
    start_chain("{}", 1);
    engine_set_active(rig.engine, false);
    outbox_fail_root(&outboxes[task("a")->id], 7, now);
    emit_and_flush(task("a"), 1);
    ck_assert_int_eq(next_kind(task("a")), WORK_DEACTIVATE);
    ck_assert_int_eq(next_kind(task("a")), WORK_OUTCOMES);
    ck_assert_int_eq(next_kind(task("a")), NO_WORK);
    ck_assert_int_eq(next_kind(task("b")), WORK_TUPLES);
}
END_TEST

static void assert_stalls(Nanos inactive, Nanos backpressure, Nanos max_pending)
{
    const Stopwatch *stalls = task("a")->stalls;
    ck_assert_int_eq(stopwatch_read(&stalls[STALL_INACTIVE], now), inactive);
    ck_assert_int_eq(stopwatch_read(&stalls[STALL_BACKPRESSURE], now), backpressure);
    ck_assert_int_eq(stopwatch_read(&stalls[STALL_MAX_PENDING], now), max_pending);
}

START_TEST(a_spouts_stalls_are_timed_by_cause_while_it_sleeps)
{
    start_chain("{\"topology.executor.receive.buffer.size\":100,\"topology.max.spout.pending\":1}", 1);
    Emission emission = emission_of(task("a"));
    ck_assert(outbox_emit_root(&outboxes[task("a")->id], &emission, 0, now, NULL));
    emit_and_flush(task("a"), 101);
    ck_assert_int_eq(next_kind(task("a")), NO_WORK);
    now += 2 * SECOND;
    assert_stalls(0, 2 * SECOND, 0);

    consume_all(task("b"));
    ck_assert_int_eq(next_kind(task("a")), NO_WORK);
    now += 28 * SECOND;
    ck_assert_int_eq(next_kind(task("a")), WORK_OUTCOMES);
    ck_assert_int_eq(next_kind(task("a")), WORK_POLL);
    now += SECOND;
    assert_stalls(0, 2 * SECOND, 28 * SECOND);

    engine_set_active(rig.engine, false);
    ck_assert_int_eq(next_kind(task("a")), WORK_DEACTIVATE);
    ck_assert_int_eq(next_kind(task("a")), NO_WORK);
    now += 5 * SECOND;
    assert_stalls(5 * SECOND, 2 * SECOND, 28 * SECOND);
}
END_TEST

static void start_cycle(const char *conf)
{
    rig_init(&rig, conf);
    rig_add(&rig, "a", true, 1, NULL);
    Component *head = rig_add(&rig, "b", false, 1, NULL);
    rig_subscribe(head, "a", GROUPING_SHUFFLE);
    rig_subscribe(head, "c", GROUPING_SHUFFLE);
    rig_subscribe(rig_add(&rig, "c", false, 1, NULL), "b", GROUPING_SHUFFLE);
    start();
}

START_TEST(a_cycle_gates_its_entry_and_never_its_members)
{
    start_cycle("{\"topology.executor.receive.buffer.size\":100}");
    emit_and_flush(task("a"), 10);
    emit_and_flush(task("b"), 1000);
    emit_and_flush(task("c"), 1000);
    ck_assert_uint_eq(consume_all(task("b")), 1000);
    waker_take(&task("b")->shard.home->waker);
    ck_assert_uint_eq(consume_all(task("c")), 1000);
    ck_assert(waker_take(&task("b")->shard.home->waker));
    ck_assert_uint_eq(consume_all(task("b")), 10);
}
END_TEST

START_TEST(endless_feedback_does_not_shut_out_new_tuples)
{
    start_cycle("{}");
    emit_and_flush(task("a"), 1);
    int turns = 0;
    for (; task("a")->channels->queued > 0 && turns < 100; turns++) {
        emit_and_flush(task("c"), 1);
        ck_assert_int_eq(next_kind(task("b")), WORK_TUPLES);
    }
    ck_assert_int_eq(turns, 17);
}
END_TEST

START_TEST(a_cycle_that_overflows_fails_the_worker_once_and_is_named)
{
    start_cycle("{\"bora.cycle.max.backlog\":5000}");
    emit_and_flush(task("b"), 5000);
    ck_assert_str_eq(rig.reports->str, "");
    emit_and_flush(task("c"), 5000);
    ck_assert(
        g_str_has_prefix(rig.reports->str, "c: the cycle through \"b\", \"c\" holds more than 5000 tuples"));
    ck_assert_ptr_eq(strchr(rig.reports->str, '\n'), strrchr(rig.reports->str, '\n'));
}
END_TEST

static Nanos pause_after(Nanos silence)
{
    now += silence;
    Work work;
    ck_assert(work_next(task("a"), now, &work, &(Nanos){NEVER}));
    work_done(&work, 0, true, now);
    Nanos deadline = NEVER;
    ck_assert(!work_next(task("a"), now, &work, &deadline));
    return deadline - now;
}

START_TEST(a_spout_is_polled_less_the_longer_it_is_silent)
{
    start_chain("{\"bora.spout.idle.sleep.millis\":10}", 1);
    ck_assert_int_eq(pause_after(0), 500 * MICROSECOND);
    ck_assert_int_eq(pause_after(400 * MILLISECOND), MILLISECOND);
    ck_assert_int_eq(pause_after(600 * MILLISECOND), 2 * MILLISECOND);
    ck_assert_int_eq(pause_after(60 * SECOND), 10 * MILLISECOND);
    ck_assert_int_eq(flow_spout_wait(60 * SECOND, (SpoutWaits){.usual = MILLISECOND}), MILLISECOND);
    ck_assert_int_eq(flow_spout_wait(60 * SECOND, (SpoutWaits){.dormant = MILLISECOND}), 0);
    ck_assert_int_eq(flow_spout_pause(10 * MILLISECOND, 10 * MILLISECOND), 0);
    ck_assert_int_eq(flow_spout_pause(MILLISECOND, 2 * MILLISECOND), MILLISECOND);
    ck_assert_int_eq(flow_spout_pause(SECOND, 10 * MILLISECOND), SECOND);
}
END_TEST

START_TEST(storms_park_strategy_sets_a_spouts_pause)
{
    start_chain("{\"topology.spout.wait.strategy\":\"org.apache.storm.policy.WaitStrategyPark\","
                "\"topology.spout.wait.park.microsec\":7000}",
                1);
    ck_assert_int_eq(pause_after(SECOND), 7 * MILLISECOND);
}
END_TEST

START_TEST(an_executors_tasks_share_its_receive_buffer)
{
    rig_init(&rig, "{\"topology.executor.receive.buffer.size\":32768}");
    rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, 2, "{\"topology.tasks\":1024}"), "a", GROUPING_FIELDS);
    rig_start(&rig, 1);
    ck_assert_uint_eq(rig_task(&rig, "b", 0)->capacity, 32768 / 512);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_spout_is_polled_less_the_longer_it_is_silent);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, storms_park_strategy_sets_a_spouts_pause);
    tcase_add_test(tests, batches_start_at_one_and_grow_only_while_they_fill_in_time);
    tcase_add_test(tests, held_output_is_flushed_when_the_task_is_idle_or_it_is_old);
    tcase_add_test(tests, an_overdrawn_task_gets_no_input_and_its_ticks_coalesce);
    tcase_add_test(tests, a_gated_spout_still_hears_its_outcomes);
    tcase_add_test(tests, an_executors_tasks_share_its_receive_buffer);
    tcase_add_test(tests, credit_counts_bytes_too);
    tcase_add_test(tests, a_slow_bolt_takes_small_turns_and_returns_credit_as_it_goes);
    tcase_add_loop_test(tests, only_a_quick_sender_hides_the_long_intervals_of_its_many_channels, 0, 3);
    tcase_add_loop_test(tests, a_shuffle_stays_with_a_quick_task_only_while_its_batch_is_open, 0, 2);
    tcase_add_loop_test(tests, shuffle_is_even_until_a_target_falls_behind, 0, 2);
    tcase_add_test(tests, max_spout_pending_stops_polling_until_a_tree_ends);
    tcase_add_test(tests, pending_trees_are_bounded_without_max_spout_pending);
    tcase_add_loop_test(tests, a_window_doubles_the_time_out_and_lifts_the_implied_limit, 0, 2);
    tcase_add_loop_test(tests, an_ack_rides_on_its_child_but_does_not_outrun_a_refusal, 0, 2);
    tcase_add_test(tests, deactivation_stops_only_polling);
    tcase_add_test(tests, a_spouts_stalls_are_timed_by_cause_while_it_sleeps);
    tcase_add_test(tests, a_cycle_gates_its_entry_and_never_its_members);
    tcase_add_test(tests, endless_feedback_does_not_shut_out_new_tuples);
    tcase_add_test(tests, a_cycle_that_overflows_fails_the_worker_once_and_is_named);
}
