/* From what workers and supervisors say to lodgings. These are part of lodging_test. */
#include "unit/lending_cases.h"

#include "nimbus/lending.h"
#include "store/whereabouts.h"
#include "unit/schedule_rig.h"

#define N_SHARDS 4 /* tasks 1 to 4, at home on node a. The topology's other worker is on b */

/* What they will say next. */
static struct {
    unsigned sites[N_SHARDS];
    int64_t served_ns[N_SHARDS];
    int starts;
    int view;
    double cpu_share;
    double foreign_cores; /* that another topology uses on b */
    bool is_b_silent;
    bool lacks_ledger;
} facts;

static Lending *lending;
static TopologyRecord *topology;
static char *reason; /* the latest */

static void begin(void)
{
    set_up();
    set_nodes("a1 b1");
    topology = submit(2, "+1/4 1");
    expect_layout(topology, "a1:1 b1:5");
    lending = lending_new();
    memset(&facts, 0, sizeof facts);
    facts.cpu_share = 1;
}

static void end(void)
{
    g_clear_pointer(&reason, g_free);
    lending_free(lending);
    tear_down();
}

static json_object *ask_workers(void)
{
    json_object *workers = json_object_new_array();
    for (unsigned site = 0; site < 2; site++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "{'recovery': {'settled': true, 'members': 2, 'view': %d, 'tasks': [{}",
                        facts.view);
        for (int i = 0; i < N_SHARDS; i++)
            if (facts.sites[i] == site)
                g_string_append_printf(
                    text,
                    ", {'task': %d, 'running': true, 'starts': %d, 'state_bytes': %d, 'served_ns': %" PRId64
                    "}",
                    i + 1, facts.starts, 1000 * (N_SHARDS - i), facts.served_ns[i]);
        g_strdelimit(g_string_append(text, "]}}")->str, "'", '"');
        json_object_array_add(workers, conf_parse(site == 1 && facts.is_b_silent ? "{}" : text->str, NULL));
    }
    return workers;
}

static json_object *ask_supervisors(void)
{
    g_autofree char *text = g_strdup_printf(
        "{'a': {'cores': 1, 'petitions': [{'topology': '%s', 'claims': [{'first_task': 1, 'last_task': 4, "
        "'load': 1, 'lanes': 1, 'cpu_share': %f}]}]}, "
        "'%s': {'cores': 1, 'petitions': [{'topology': 'other', 'other_cores': %f}]}}",
        topology->id, facts.cpu_share, facts.lacks_ledger ? "c" : "b", facts.foreign_cores);
    return conf_parse(g_strdelimit(text, "'", '"'), NULL);
}

/* After a while in which the shards have kept `lanes` busy. Returns the node that each is told to be on. */
static const char *hold_round(Nanos span, double lanes)
{
    now += span;
    for (int i = 0; i < N_SHARDS; i++)
        facts.served_ns[i] += (int64_t)((double)span * lanes / N_SHARDS);
    g_autoptr(Posting) posting = posting_new(topology);
    g_autoptr(json_object) workers = ask_workers();
    g_autoptr(json_object) ledgers = ask_supervisors();
    Loan loan = {posting, .workers = workers};
    lending_decide(lending, &loan, 1, ledgers, now);
    if (loan.lodgings != NULL) {
        char *field = whereabouts_with_lodgings(topology, loan.lodgings);
        g_free(topology->whereabouts);
        topology->whereabouts = field;
        g_free(reason);
        reason = g_strdup(loan.reasons->pdata[0]);
    }
    loan_clear(&loan);

    static char text[N_SHARDS + 1];
    g_autoptr(json_object) lodgings = whereabouts_lodgings(topology->whereabouts);
    for (uint32_t i = 0; i < N_SHARDS; i++) {
        const Site *site = whereabouts_find(lodgings, i + 1, posting->layout);
        text[i] = *(site != NULL ? site->node : "a");
    }
    return text;
}

START_TEST(a_shard_is_lodged_elsewhere_and_called_home_with_the_reasons)
{
    begin();
    ck_assert_str_eq(hold_round(LENDING_PERIOD, 1), "aaaa");
    ck_assert_str_eq(hold_round(LENDING_PERIOD, 1), "aaab");
    ck_assert_contains(reason, "c1:1-4: moving 1 shard with 1.0");
    ck_assert_contains(reason, "are 100% busy and those of the other 0%");
    ck_assert_str_eq(hold_round(LENDING_PERIOD, 1), "aaab"); /* it has yet to move */
    facts.sites[3] = 1;
    for (int round = 0; round < 10; round++)
        ck_assert_str_eq(hold_round(LENDING_PERIOD, 1), "aaab");
    for (int round = 0; round < 10; round++)
        hold_round(LENDING_PERIOD, 0.2);
    ck_assert_ptr_null(topology->whereabouts);
    ck_assert_contains(reason, "their home has room again");
    end();
}
END_TEST

START_TEST(lanes_that_an_executor_no_longer_has_count_for_nothing)
{
    begin();
    hold_round(LENDING_PERIOD, 4);
    ck_assert_str_eq(hold_round(LENDING_PERIOD, 4), "aaab");
    ck_assert_contains(reason, "are 100% busy");
    end();
}
END_TEST

/* The last run changes nothing, and shows that each of the others would have moved a shard. */
#define N_DOUBTS 8
START_TEST(nothing_moves_on_doubtful_figures_or_in_vain)
{
    begin();
    hold_round(LENDING_PERIOD, 1);
    facts.is_b_silent = _i == 0;
    facts.lacks_ledger = _i == 1;
    facts.view += _i == 2;
    facts.starts += _i == 3;
    facts.sites[0] = _i == 4;
    facts.cpu_share = _i == 5 ? 0.1 : 1;
    facts.foreign_cores = _i == 6 ? 0.9 : 0;
    ck_assert_str_eq(hold_round(_i == 7 ? 60 * SECOND : LENDING_PERIOD, 1), _i == N_DOUBTS ? "aaab" : "aaaa");
    end();
}
END_TEST

void add_lending_tests(TCase *tests)
{
    tcase_add_test(tests, a_shard_is_lodged_elsewhere_and_called_home_with_the_reasons);
    tcase_add_test(tests, lanes_that_an_executor_no_longer_has_count_for_nothing);
    tcase_add_loop_test(tests, nothing_moves_on_doubtful_figures_or_in_vain, 0, N_DOUBTS + 1);
}
