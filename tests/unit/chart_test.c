/* The dashboard's memory of a topology: a spout "in" that feeds a bolt "out". */
#include "suite.h"
#include "web/chart.h"

#define EPOCH_MS 1900000000000

static unsigned n_spare;
static Chart *chart;

typedef struct {
    int pid; /* 0 for a worker that does not answer */
    int64_t uptime_secs;
    int64_t emitted;
    const char *decisions;
} Reading;

static void check_up(int64_t secs, Reading reading)
{
    g_autofree char *figures = g_strdup_printf(
        ", 'figures': {'uptime_ns': %" G_GINT64_FORMAT "000000000, 'decisions': [%s], 'components': ["
        "{'id': 'in', 'spout': true, 'tasks': 1, 'emitted': %" G_GINT64_FORMAT
        "}, {'id': 'out', 'tasks': 1}],"
        "'edges': [{'source': 'in', 'stream': 's', 'target': 'out', 'executed': %" G_GINT64_FORMAT "}]}",
        reading.uptime_secs, reading.decisions != NULL ? reading.decisions : "", reading.emitted,
        reading.emitted);
    g_autofree char *text =
        g_strdup_printf("{'components': [{'id': 'in', 'tasks': 1}, {'id': 'out', 'tasks': 1}],"
                        "'workers': [{'node': 'n', 'pid': %d%s}]}",
                        reading.pid, reading.pid != 0 ? figures : "");
    g_autoptr(json_object) state = conf_parse(g_strdelimit(text, "'", '"'), NULL);
    ck_assert_ptr_nonnull(state);
    g_autoptr(GObject) summary =
        g_object_new(WIRE_TYPE_TOPOLOGY_SUMMARY, "id", "t-1-1", "name", "t", "status", "ACTIVE", NULL);
    chart_add(chart, &(Checkup){EPOCH_MS + secs * 1000, WIRE_TOPOLOGY_SUMMARY(summary), state, NULL});
}

/* The caller frees the text of that part of the page. */
static char *look(ChartQuery query, const char *pointer)
{
    g_autoptr(json_object) page = chart_describe(chart, &query);
    json_object *part = NULL;
    return g_strdup(json_pointer_get(page, pointer, &part) == 0 ? conf_text(part) : "absent");
}

#define EXPECT(pointer, expected, ...)                                     \
    do {                                                                   \
        g_autofree char *found = look((ChartQuery){__VA_ARGS__}, pointer); \
        ck_assert_str_eq(found, expected);                                 \
    } while (0)

static void open_chart(void)
{
    n_spare = 10;
    chart = chart_new(&n_spare);
}

static void close_chart(void)
{
    chart_free(chart);
}

START_TEST(a_dead_worker_leaves_a_gap_and_its_successor_no_negative_rate)
{
    check_up(0, (Reading){1, 50, 9000, NULL});
    check_up(1, (Reading){1, 51, 9100, NULL});
    check_up(2, (Reading){0});
    check_up(3, (Reading){2, 2, 60, NULL});
    EXPECT("/histories/0/per_second", "[100,null,30]", .tier = TIER_MINUTES);
    EXPECT("/histories/0/per_second", "[30]", .component = "in", .since_ms = EPOCH_MS + 2000);
    EXPECT("/edges/0/per_second", "30.000", .tier = TIER_MINUTES);
}
END_TEST

START_TEST(a_worker_that_misses_one_round_is_not_averaged_over_its_life)
{
    check_up(0, (Reading){1, 1000, 0, NULL});
    check_up(1, (Reading){1, 1001, 100, NULL});
    check_up(2, (Reading){0});
    check_up(3, (Reading){1, 1003, 300, NULL});
    EXPECT("/histories/0/per_second", "[100,null,100]", .tier = TIER_MINUTES);
}
END_TEST

START_TEST(each_tier_keeps_its_latest_points_and_means_over_its_own_step)
{
    for (int64_t secs = 0; secs <= 1000; secs++)
        check_up(secs, (Reading){1, secs + 1, secs / 2 * 10, NULL});
    EXPECT("/histories/0/time_ms/0", "1900000641000", .tier = TIER_MINUTES);
    EXPECT("/histories/0/per_second/359", "10", .tier = TIER_MINUTES);
    EXPECT("/histories/0/per_second/360", "absent", .tier = TIER_MINUTES);
    EXPECT("/histories/0/per_second/99", "5", .tier = TIER_HOUR);
    EXPECT("/histories/0/per_second", "[5,5,5,5]", .tier = TIER_DAY);
}
END_TEST

START_TEST(a_long_silence_is_a_gap)
{
    check_up(0, (Reading){1, 1, 0, NULL});
    check_up(1, (Reading){1, 2, 7, NULL});
    check_up(5000, (Reading){1, 5001, 999999, NULL});
    EXPECT("/histories/0/per_second", "[7,null]", .tier = TIER_MINUTES);
}
END_TEST

START_TEST(histories_stop_at_the_shared_limit_and_are_given_back)
{
    n_spare = 2;
    check_up(0, (Reading){1, 1, 0, NULL});
    check_up(1, (Reading){1, 2, 7, NULL});
    EXPECT("/histories/0/per_second", "[7]", .component = "in");
    EXPECT("/histories", "[]", .component = "out");
    EXPECT("/history_is_full", "true", .component = "out");
    chart_free(chart);
    ck_assert_uint_eq(n_spare, 2);
    chart = chart_new(&n_spare);
}
END_TEST

START_TEST(each_decision_is_kept_once)
{
    check_up(0, (Reading){1, 1, 0, "{'number': 1}"});
    check_up(1, (Reading){1, 2, 0, "{'number': 1}, {'number': 2}"});
    check_up(2, (Reading){0});
    check_up(3, (Reading){1, 4, 0, "{'number': 2}"});
    check_up(4, (Reading){2, 1, 0, "{'number': 1}"});
    EXPECT("/decisions", "[{\"number\":2,\"serial\":2},{\"number\":1,\"serial\":3}]", .since_decision = 1);
}
END_TEST

START_TEST(a_chart_keeps_its_own_part_of_a_plan_for_pages_that_want_it)
{
    check_up(0, (Reading){.pid = 1, .uptime_secs = 1});
    g_autoptr(json_object) plan = conf_parse(
        "{\"window_secs\": 30, \"topologies\": [{\"id\": \"u-2-1\"}, {\"id\": \"t-1-1\", \"hold\": \"x\"}]}",
        NULL);
    chart_set_plan(chart, plan);
    EXPECT("/plan", "{\"id\":\"t-1-1\",\"hold\":\"x\",\"window_secs\":30}", .wants_plan = true);
    EXPECT("/plan", "absent", .wants_plan = false);
    chart_set_plan(chart, NULL);
    EXPECT("/plan/id", "absent", .wants_plan = true);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_chart, close_chart);
    tcase_add_test(tests, a_dead_worker_leaves_a_gap_and_its_successor_no_negative_rate);
    tcase_add_test(tests, a_worker_that_misses_one_round_is_not_averaged_over_its_life);
    tcase_add_test(tests, each_tier_keeps_its_latest_points_and_means_over_its_own_step);
    tcase_add_test(tests, a_long_silence_is_a_gap);
    tcase_add_test(tests, histories_stop_at_the_shared_limit_and_are_given_back);
    tcase_add_test(tests, each_decision_is_kept_once);
    tcase_add_test(tests, a_chart_keeps_its_own_part_of_a_plan_for_pages_that_want_it);
}
