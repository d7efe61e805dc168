/* The event log and topology.debug, for a multilang spout "a" that feeds a multilang bolt "b". */
#include "engine/events.h"
#include "host/shell/dialogue.h"
#include "store/demand.h"
#include "unit/rig.h"
#include "unit/suite.h"

#define ID "t-1-1"
#define ONE_LOGGER "{\"topology.eventlogger.executors\":1,\"topology.tick.tuple.freq.secs\":600"
#define SYNC "{\"command\":\"sync\"}\nend\n"
#define EMIT "{\"command\":\"emit\",\"tuple\":[\"k\",1],\"id\":7}\nend\n"

static Rig rig;
static Dialogue *spout;
static Dialogue *bolt;
static GString *said;

/* The child says `text`. Returns what it is told in answer. */
static const char *say(Dialogue *dialogue, const char *text)
{
    buffer_append_text(&dialogue->heard.text, text);
    ck_assert(dialogue_advance(dialogue, SECOND, &(Nanos){NEVER}, NULL));
    buffer_append_byte(&dialogue->to_child, '\0');
    g_string_assign(said, (const char *)dialogue->to_child.data);
    dialogue->to_child.length = 0;
    return said->str;
}

static Dialogue *start_child(const char *component)
{
    Dialogue *dialogue = dialogue_new(rig_task(&rig, component, 0), &rig.context, (CustomGrouper){0});
    say(dialogue, "");
    dialogue_child_started(dialogue, SECOND);
    say(dialogue, "{\"pid\": 1}\nend\n");
    return dialogue;
}

/* The spout is left in a turn. */
static void start(const char *conf, const char *bolt_conf)
{
    rig_init(&rig, conf);
    rig_add(&rig, "a", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "b", false, 1, bolt_conf), "a", GROUPING_GLOBAL);
    rig_start(&rig, 1);
    said = g_string_new("");
    bolt = start_child("b");
    spout = start_child("a");
    say(spout, SYNC);
}

static void tear_down(void)
{
    dialogue_free(spout);
    dialogue_free(bolt);
    g_string_free(said, true);
    rig_clear(&rig);
}

static void direct(const char *percents)
{
    g_autoptr(json_object) directive = percents != NULL ? conf_parse(percents, NULL) : NULL;
    events_direct(rig.engine, ID, directive);
}

/* How many events come of a thousand emits. */
static uint64_t count_events(Dialogue *dialogue)
{
    Task *logger = rig_task(&rig, TOPOLOGY_EVENT_LOGGER, 0);
    uint64_t before = task_queued(logger);
    for (int i = 0; i < 1000; i++)
        say(dialogue, EMIT);
    outbox_flush(&dialogue->outbox, false, SECOND);
    return task_queued(logger) - before;
}

START_TEST(system_bolts_hear_storms_streams_and_make_no_cycle)
{
    start(ONE_LOGGER ",\"topology.metrics.consumer.register\":[{\"class\":\"M\"},{\"class\":\"M\"}]}", NULL);
    g_autoptr(GString) inputs = g_string_new("");
    for (const char *const *id = LIST(TOPOLOGY_EVENT_LOGGER, "__metrics_M#2"); *id != NULL; id++) {
        const Task *task = rig_task(&rig, *id, 0);
        ck_assert(task->shard.home != NULL && task->tick_period == 0);
        for (unsigned i = 0; i < task->component->inputs->len; i++) {
            const Subscription *input = task->component->inputs->pdata[i];
            g_string_append_printf(inputs, "%s%s ", input->source->id, input->stream->id);
        }
    }
    ck_assert_str_eq(inputs->str, "__acker__eventlog a__eventlog b__eventlog __acker__metrics "
                                  "__eventlogger__metrics __system__metrics a__metrics b__metrics ");
    ck_assert_uint_eq(rig.topology->n_cycles, 0);
    ck_assert_ptr_null(rig_task(&rig, "__acker", 0));
}
END_TEST

START_TEST(a_consumer_asks_for_what_its_own_settings_say)
{
    start("{\"topology.metrics.consumer.register\":[{\"class\":\"M\"}],\"topology.metrics.consumer.cpu.pcore."
          "percent\":3,"
          "\"topology.component.cpu.pcore.percent\":10,\"topology.component.resources.onheap.memory.mb\":64}",
          NULL);
    g_autoptr(json_object) demand =
        demand_of_executor(topology_component(rig.topology, "__metrics_M"), rig.conf);
    ck_assert_double_eq(demand_amount(demand, DEMAND_CPU), 3);
    ck_assert_double_eq(demand_amount(demand, DEMAND_ON_HEAP), 64);
}
END_TEST

START_TEST(an_event_has_storms_fields_and_is_no_target_of_the_emit)
{
    start(ONE_LOGGER "}", NULL);
    direct("{\"a\":100}");
    int64_t before_ms = wall_clock_ms();
    ck_assert_str_eq(say(spout, EMIT), "[4]\nend\n");
    const Batch *batch = rig_task(&rig, TOPOLOGY_EVENT_LOGGER, 0)->inbox.head;
    const Value *event = batch_values(batch, batch_row(batch, 0));
    g_autofree char *text = rig_json(event);
    ck_assert_msg(g_pattern_match_simple("[\"a\",7,*,[\"k\",1]]", text), "%s", text);
    ck_assert_int_ge(value_integer(value_item(event, 2)), before_ms);
    ck_assert_uint_eq(row_anchor_count(batch_row(batch, 0)), 0);
}
END_TEST

START_TEST(a_component_follows_its_own_switch_or_else_the_topologys)
{
    start(ONE_LOGGER "}", NULL);
    ck_assert_uint_eq(count_events(bolt), 0);
    direct("{\"" ID "\":100,\"a\":0}");
    ck_assert_uint_eq(count_events(bolt), 1000);
    ck_assert_uint_eq(count_events(spout), 0);
    direct("{\"a\":25}");
    ck_assert_double_eq_tol((double)count_events(spout), 250, 50);
    direct(NULL);
    ck_assert_uint_eq(count_events(spout), 0);
}
END_TEST

START_TEST(a_switch_does_nothing_without_a_logger)
{
    start("{}", NULL);
    direct("{\"" ID "\":100}");
    ck_assert_str_eq(say(spout, EMIT), "[3]\nend\n");
    ck_assert_uint_eq(events_logger_of(rig.topology, spout->task->component), 0);
}
END_TEST

START_TEST(a_logger_holds_its_senders_back_only_while_it_is_there)
{
    start(ONE_LOGGER ",\"topology.executor.receive.buffer.size\":256}", NULL);
    direct("{\"b\":100}");
    Channel *channel = bolt->task->channels;
    channel->is_sole_way = true;
    channel_set_away(channel, true);
    rig_capture_log();
    uint64_t held = count_events(bolt);
    g_autofree char *log = rig_take_log();
    ck_assert(held >= 128 && held < 512);
    ck_assert_uint_eq(bolt->task->overdrawn, 0);
    g_auto(GStrv) pieces = g_strsplit(log, "events are not logged until", -1);
    ck_assert_uint_eq(g_strv_length(pieces), 2);

    channel_set_away(channel, false);
    ck_assert_uint_eq(count_events(bolt), 1000);
    ck_assert_uint_eq(bolt->task->overdrawn, 1);
    channel_set_away(channel, true);
    ck_assert_uint_eq(bolt->task->overdrawn, 0);
}
END_TEST

/* Sends the bolt's metrics consumer a report that takes twice a channel's credit of 256. */
static void send_large_report(void)
{
    g_autofree char *text = g_strnfill((size_t)256 * 1024, 'x');
    g_autofree char *json = g_strdup_printf("[1,\"%s\"]", text);
    Buffer report = {0};
    const Emission emission = {component_stream(bolt->task->component, "__metrics"), rig_pack(&report, json),
                               0};
    ck_assert(outbox_emit(&bolt->outbox, &emission, NULL, 0, SECOND, NULL));
    outbox_flush(&bolt->outbox, false, SECOND);
    buffer_clear(&report);
}

START_TEST(a_report_beyond_its_credit_holds_up_no_tuples)
{
    start("{\"topology.metrics.consumer.register\":[{\"class\":\"M\"}],\"topology.executor.receive.buffer."
          "size\":256}",
          NULL);
    send_large_report();
    ck_assert_uint_eq(bolt->task->pressures[0], PRESSURE_FULL);
    ck_assert_uint_eq(bolt->task->overdrawn, 0);

    /* Only users' code goes on past a full channel, and it meets the usual limit. */
    while (bolt->task->channels->queued <= 256 + bolt->task->channels->allowance.overdraft)
        send_large_report();
    ck_assert(task_is_swamped(bolt->task));
}
END_TEST

/* The log of one tuple's life, which the bolt ends with `verdict`. */
static char *trace_tuple(const char *verdict)
{
    rig_capture_log();
    say(spout, EMIT);
    const char *id = strstr(say(bolt, ""), "\"id\":\"");
    g_autofree char *answer =
        g_strdup_printf("{\"command\":\"%s\",%.*s}\nend\n" SYNC, verdict, (int)strcspn(id, "}"), id);
    say(bolt, answer);
    outbox_flush(&bolt->outbox, false, SECOND);
    say(spout, SYNC);
    say(spout, SYNC);
    return rig_take_log();
}

START_TEST(debug_tells_a_tuples_story)
{
    start("{\"topology.debug\":true}", NULL);
    g_autofree char *log = trace_tuple("ack");
    ck_assert_msg(g_pattern_match_simple(
                      "* a:2: Emitting Tuple: taskId=2 componentId=a stream=default values=[\"k\",1]\n"
                      "* a:2: TRANSFERRING tuple [dest: 3 tuple: source: a:2, stream: default, [\"k\",1]]\n"
                      "* b:3: Processing received TUPLE: source: a:2, stream: default, id: {*=*}, [\"k\",1] "
                      "for TASK: 3\n"
                      "* b:3: Execute done TUPLE source: a:2, * TASK: 3 DELTA: -1\n"
                      "* b:3: BOLT ack TASK: 3 TIME: 0 TUPLE: source: a:2, *\n"
                      "* a:2: SPOUT Acking message * 7\n",
                      log),
                  "%s", log);
}
END_TEST

START_TEST(a_component_may_turn_debug_off)
{
    start("{\"topology.debug\":true}", "{\"topology.debug\":false}");
    g_autofree char *log = trace_tuple("fail");
    ck_assert_ptr_null(strstr(log, " b:3: "));
    ck_assert_msg(
        g_str_has_suffix(
            log, "TupleInfo[messageId=7,stream=default,taskId=2,values=[\"k\",1]] REASON: FAIL-STREAM\n"),
        "%s", log);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, system_bolts_hear_storms_streams_and_make_no_cycle);
    tcase_add_test(tests, a_consumer_asks_for_what_its_own_settings_say);
    tcase_add_test(tests, an_event_has_storms_fields_and_is_no_target_of_the_emit);
    tcase_add_test(tests, a_component_follows_its_own_switch_or_else_the_topologys);
    tcase_add_test(tests, a_switch_does_nothing_without_a_logger);
    tcase_add_test(tests, a_logger_holds_its_senders_back_only_while_it_is_there);
    tcase_add_test(tests, a_report_beyond_its_credit_holds_up_no_tuples);
    tcase_add_test(tests, debug_tells_a_tuples_story);
    tcase_add_test(tests, a_component_may_turn_debug_off);
}
