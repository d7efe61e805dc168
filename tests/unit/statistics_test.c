/* From a worker's answer to totals, and from there to the bytes of Storm's pages. */
#include "nimbus/demand.h"
#include "nimbus/pages.h"
#include "nimbus/reports.h"
#include "rpc/protocol.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/query.h"

#define ck_assert_near(actual, expected) ck_assert_double_eq_tol(actual, expected, 1e-9)

/* Task 1 is the acker. The bolt has tasks 2 and 3 in one executor and 4 in another, and the spout task 5. */
static const char conf_json[] = "{\"topology.component.resources.onheap.memory.mb\": 128, "
                                "\"topology.component.cpu.pcore.percent\": 10.0}";
static const char bolt_json[] =
    "{\"topology.tasks\": 3, \"topology.component.cpu.pcore.percent\": 99, "
    "\"topology.component.resources.map\":"
    " {\"topology.component.cpu.pcore.percent\": 50, \"offheap.memory.mb\": 7, \"gpu.count\": 1}}";

/* With ' for ". The last five rows do not fit the topology. */
static const char answer_json[] =
    "{'windows': {"
    " '600': {'span_ns': 100000000, 'rows': ["
    "  {'task': 2, 'source': 'spout', 'stream': 'default', 'executed': 1, 'busy_ns': 20000000},"
    "  {'task': 3, 'source': 'spout', 'stream': 'default', 'executed': 1, 'busy_ns': 10000000},"
    "  {'task': 4, 'source': 'spout', 'stream': 'default', 'executed': 1, 'busy_ns': 25000000}]},"
    " ':all-time': {'span_ns': 900000000000, 'rows': ["
    "  {'task': 2, 'stream': 'default', 'emitted': 7},"
    "  {'task': 2, 'source': 'spout', 'stream': 'default', 'executed': 30, 'acked': 29, 'failed': 1,"
    "   'busy_ns': 60000000, 'latency_ns': 4000000, 'latency_samples': 1},"
    "  {'task': 3, 'source': '__system', 'stream': '__tick', 'executed': 10, 'busy_ns': 30000000},"
    "  {'task': 4, 'source': 'spout', 'stream': 'default', 'executed': 10, 'acked': 10,"
    "   'busy_ns': 10000000, 'latency_ns': 80000000, 'latency_samples': 10},"
    "  {'task': 5, 'stream': 'default', 'emitted': 5000000000, 'transferred': 40, 'acked': 3, 'failed': 2,"
    "   'latency_ns': 30000000, 'latency_samples': 3},"
    "  {'task': 5, 'stream': 'side', 'emitted': 1, 'acked': 1, 'latency_ns': 2000000, 'latency_samples': 1},"
    "  {'task': 0, 'stream': 'default', 'emitted': 1}, {'task': 6, 'stream': 'default', 'emitted': 1},"
    "  {'task': 5, 'stream': 'gone', 'emitted': 1}, {'task': 2, 'source': 'gone', 'stream': 'default', "
    "'acked': 1},"
    "  {'task': 5, 'source': 'bolt', 'stream': 'default', 'acked': 1}]}}}";

static Service service;
static Survey survey;
static const Component *spout;
static const Component *bolt;

static json_object *parse_quoted(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    return conf_parse(json, NULL);
}

static Topology *new_graph(json_object *conf)
{
    const char *const fields[] = {"n", NULL};
    Topology *graph = topology_new();
    Component *source = topology_add_component(
        graph, &(ComponentSpec){.id = "spout", .is_spout = true, .parallelism_hint = 1});
    Component *sink = topology_add_component(
        graph, &(ComponentSpec){.id = "bolt", .parallelism_hint = 2, .json_conf = bolt_json});
    topology_add_stream(source, "default", fields, false);
    topology_add_stream(source, "side", fields, false);
    topology_add_stream(sink, "default", fields, false);
    topology_add_input(sink, "spout", "default", GROUPING_SHUFFLE, NULL);
    ck_assert(topology_seal(graph, conf, NULL));
    spout = source;
    bolt = sink;
    return graph;
}

static void set_up(void)
{
    static TopologyRecord record;
    static ErrorRecord errors[] = {{"bolt", "newer", "host", 1, 0},
                                   {"bolt", "older", "host", 1, 0},
                                   {"__system", "the worker died", "host", 1, 0}};
    record = (TopologyRecord){.id = "t-1",
                              .name = "t",
                              .owner = "me",
                              .n_tasks = 5,
                              .n_executors = 4,
                              .demand = "{\"onheap.memory.mb\": 512, \"gpu.count\": 2}",
                              .status = STATUS_ACTIVE,
                              .port = 1};
    service = (Service){.roster = roster_new(), .node_id = "node", .hostname = "host"};
    survey = (Survey){.record = &record,
                      .conf = conf_parse(conf_json, NULL),
                      .errors = g_ptr_array_new(),
                      .worker = roster_find(service.roster, record.id),
                      .answered = true};
    survey.graph = new_graph(survey.conf);
    g_autoptr(json_object) answer = parse_quoted(answer_json);
    survey.statistics = statistics_new(survey.graph, answer);
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++)
        g_ptr_array_add(survey.errors, &errors[i]);
}

static void tear_down(void)
{
    statistics_free(survey.statistics);
    topology_free(survey.graph);
    worker_report_free(survey.worker);
    g_ptr_array_unref(survey.errors);
    json_object_put(survey.conf);
    roster_free(service.roster);
}

/* ---- Adding up ---- */

static Counts all_time(Scope scope)
{
    return statistics_total(survey.statistics, scope, WINDOW_ALL_TIME);
}

START_TEST(a_bolts_latencies_are_weighted_by_what_it_executed)
{
    Counts counts = all_time(scope_of_component(bolt));
    ck_assert_int_eq(counts.executed, 50);
    ck_assert_int_eq(counts.acked, 39);
    ck_assert_near(counts_execute_ms(&counts), 100.0 / 50);
    ck_assert_near(counts_latency_ms(&counts), (30 * 4.0 + 10 * 8.0) / 50);
    ck_assert_int_eq(all_time(scope_of_executor(bolt, 0)).executed, 40);
    ck_assert_int_eq(all_time(scope_of_executor(bolt, 1)).executed, 10);
}
END_TEST

START_TEST(a_topology_has_all_emits_but_only_the_spouts_outcomes)
{
    Counts counts = statistics_of_topology(survey.statistics, WINDOW_ALL_TIME);
    ck_assert_int_eq(counts.emitted, 5000000008);
    ck_assert_int_eq(counts.transferred, 40);
    ck_assert_int_eq(counts.acked, 4);
    ck_assert_int_eq(counts.failed, 2);
    ck_assert_near(counts_latency_ms(&counts), 32.0 / 4);

    Counts none = statistics_of_topology(survey.statistics, WINDOW_1_DAY);
    ck_assert_int_eq(none.emitted, 0);
    ck_assert_near(counts_latency_ms(&none) + counts_execute_ms(&none), 0);
}
END_TEST

START_TEST(capacity_is_the_busiest_executors_in_the_last_ten_minutes)
{
    ck_assert_near(statistics_capacity(survey.statistics, scope_of_executor(bolt, 1)), 0.25);
    ck_assert_near(statistics_capacity(survey.statistics, scope_of_component(bolt)), 0.30);
    g_autoptr(Statistics) silence = statistics_new(survey.graph, NULL);
    ck_assert_near(statistics_capacity(silence, scope_of_component(bolt)), 0);
}
END_TEST

START_TEST(streams_are_merged_across_tasks_and_quiet_outputs_are_listed)
{
    g_autoptr(GArray) streams =
        statistics_by_stream(survey.statistics, scope_of_component(bolt), WINDOW_10_MINUTES);
    const StreamCounts *rows = (const StreamCounts *)(void *)streams->data;
    ck_assert_uint_eq(streams->len, 2);
    ck_assert(rows[0].source == NULL && rows[0].counts.emitted == 0);
    ck_assert_str_eq(rows[1].source, "spout");
    ck_assert_int_eq(rows[1].counts.executed, 3);
}
END_TEST

START_TEST(a_components_resources_override_the_topologys)
{
    g_autoptr(json_object) demand = demand_of_topology(survey.graph, survey.conf);
    ck_assert_near(demand_amount(demand, DEMAND_ON_HEAP), 4 * 128);
    ck_assert_near(demand_amount(demand, DEMAND_OFF_HEAP), 2 * 7);
    ck_assert_near(demand_amount(demand, DEMAND_CPU), 2 * 50 + 2 * 10);
    ck_assert_near(demand_amount(demand, "gpu.count"), 2);
}
END_TEST

START_TEST(absurd_amounts_stay_numbers)
{
    g_autoptr(json_object) conf = parse_quoted(
        "{'topology.component.resources.map': {'huge': 1e308, 'minus': -1, 'odd': [], 'none': null}}");
    g_autoptr(json_object) demand = demand_of_topology(survey.graph, conf);
    g_autoptr(json_object) stored = conf_parse(conf_text(demand), NULL);
    ck_assert_double_finite(demand_amount(stored, "huge"));
    ck_assert_double_gt(demand_amount(stored, "huge"), 0);
    ck_assert_near(demand_amount(stored, "minus") + demand_amount(stored, "odd"), 0);
}
END_TEST

/* ---- Reports. The sanitizers check the generated code here. ---- */

/* Returns what a client would read, and drops the original. */
static void *as_received(void *report)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autoptr(ThriftProtocol) writer = protocol_new(NULL, 0, bytes);
    ck_assert_int_ge(thrift_struct_write(report, writer, NULL), 0);
    g_autoptr(ThriftProtocol) reader = protocol_new(bytes->data, bytes->len, NULL);
    void *copy = g_object_new(G_OBJECT_TYPE(report), NULL);
    ck_assert_int_ge(thrift_struct_read(copy, reader, NULL), 0);
    g_object_unref(report);
    return copy;
}

static WireTopologyPage *topology_page(bool with_system)
{
    WireTopologyPage *page = g_object_new(WIRE_TYPE_TOPOLOGY_PAGE, NULL);
    pages_topology(page, &service, &survey, WINDOW_ALL_TIME, with_system);
    return as_received(page);
}

START_TEST(the_topology_page_has_rows_with_last_errors)
{
    WireTopologyPage *page = topology_page(_i);
    const WireTotals *row = g_hash_table_lookup(page->bolts, "bolt");
    ck_assert_str_eq(row->last_error->message, "newer");
    ck_assert_near(row->role->bolt->capacity, 0.30);
    ck_assert_int_eq(*(int64_t *)g_hash_table_lookup(page->totals->emitted, ":all-time"), 5000000008);
    ck_assert_near(*(double *)g_hash_table_lookup(page->assigned_generic, "gpu.count"), 2);
    ck_assert_uint_eq(g_hash_table_size(page->assigned_generic), 1);
    ck_assert_uint_eq(g_hash_table_size(page->bolts), _i ? 3 : 1);
    ck_assert(!page->__isset_schedule_status);
    g_object_unref(page);
}
END_TEST

START_TEST(a_topology_without_a_slot_has_a_page_that_says_so)
{
    survey.record->port = 0;
    WireTopologyPage *page = topology_page(false);
    ck_assert_str_eq(page->schedule_status, "Waiting for a free slot");
    ck_assert(page->__isset_totals && page->__isset_spouts && page->__isset_bolts && page->workers->len == 0);
    ck_assert_near(page->requested_on_heap, 512);
    ck_assert_near(page->assigned_on_heap, 0);
    g_object_unref(page);
}
END_TEST

static char *listed_status(void)
{
    WireTopologySummary *summary = g_object_new(WIRE_TYPE_TOPOLOGY_SUMMARY, NULL);
    reports_topology(summary, &service, survey.record);
    char *status = g_strdup(summary->schedule_status);
    g_object_unref(summary);
    return status;
}

START_TEST(a_crash_loop_is_listed_with_its_cause)
{
    roster_worker_ended(service.roster, "t-1", 6700, NULL, "killed");
    ck_assert_ptr_null(listed_status());
    roster_worker_ended(service.roster, "t-1", 6700, "bolt", "no such table");
    g_autofree char *status = listed_status();
    ck_assert_str_eq(status, "Crash loop in bolt: no such table");
    roster_worker_beat(service.roster, "t-1", 6700, true);
    ck_assert_ptr_null(listed_status());
}
END_TEST

static json_object *answer_with_a_loop(G_GNUC_UNUSED void *context, G_GNUC_UNUSED json_object *question,
                                       G_GNUC_UNUSED GError **error)
{
    return parse_quoted("{'components': [{'id': 'spout', 'failure': 'long ago', 'looping': false},"
                        " {'id': 'bolt', 'failure': 'ImportError', 'looping': true}]}");
}

START_TEST(the_page_shows_a_childs_crash_loop_too)
{
    scratch_enter();
    ck_assert(query_serve(".", answer_with_a_loop, NULL, NULL));
    roster_worker_started(service.roster, "t-1", 6700, ".", getpid(), 0);
    WireTopologyPage *page = topology_page(false);
    ck_assert_str_eq(page->schedule_status, "Crash loop in bolt: ImportError");
    g_object_unref(page);
    scratch_leave();
}
END_TEST

START_TEST(the_component_page_has_streams_executors_and_errors)
{
    WireComponentPage *page = g_object_new(WIRE_TYPE_COMPONENT_PAGE, NULL);
    pages_component(page, &service, &survey, _i ? spout : bolt, WINDOW_ALL_TIME);
    page = as_received(page);
    ck_assert_uint_eq(g_hash_table_size(page->windows), WINDOW_KINDS);
    ck_assert_uint_eq(g_hash_table_size(page->inputs), _i ? 0 : 2);
    ck_assert_uint_eq(g_hash_table_size(page->outputs), _i ? 2 : 1);
    ck_assert_uint_eq(page->executors->len, _i ? 1 : 2);
    ck_assert_uint_eq(page->errors->len, _i ? 0 : 2);
    g_object_unref(page);
}
END_TEST

START_TEST(executors_have_statistics_once_their_worker_answers)
{
    survey.answered = _i;
    survey.worker->pid = _i;
    survey.worker->started_ms = g_get_real_time() / 1000 - 100000;
    WireTopologyInfo *info = g_object_new(WIRE_TYPE_TOPOLOGY_INFO, NULL);
    reports_info(info, &service, &survey, 1);
    info = as_received(info);
    const WireExecutorSummary *last = info->executors->pdata[3];
    ck_assert_int_eq(last->__isset_stats, _i);
    ck_assert_int_eq(last->uptime_secs / 100, _i);
    if (survey.answered) {
        GHashTable *emitted = g_hash_table_lookup(last->stats->emitted, ":all-time");
        ck_assert_int_eq(*(int64_t *)g_hash_table_lookup(emitted, "default"), 5000000000);
    }
    g_object_unref(info);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_bolts_latencies_are_weighted_by_what_it_executed);
    tcase_add_test(tests, a_topology_has_all_emits_but_only_the_spouts_outcomes);
    tcase_add_test(tests, capacity_is_the_busiest_executors_in_the_last_ten_minutes);
    tcase_add_test(tests, streams_are_merged_across_tasks_and_quiet_outputs_are_listed);
    tcase_add_test(tests, a_components_resources_override_the_topologys);
    tcase_add_test(tests, absurd_amounts_stay_numbers);
    tcase_add_loop_test(tests, the_topology_page_has_rows_with_last_errors, 0, 2);
    tcase_add_test(tests, a_topology_without_a_slot_has_a_page_that_says_so);
    tcase_add_test(tests, a_crash_loop_is_listed_with_its_cause);
    tcase_add_test(tests, the_page_shows_a_childs_crash_loop_too);
    tcase_add_loop_test(tests, the_component_page_has_streams_executors_and_errors, 0, 2);
    tcase_add_loop_test(tests, executors_have_statistics_once_their_worker_answers, 0, 2);
}
