/* Which machines' cores an executor gets, and which shards go there. */
#include "sim/market.h"
#include "sim/seeds.h"
#include "unit/arbiter_cases.h"
#include "unit/lending_cases.h"
#include "unit/suite.h"

#include <math.h>

#define N_MACHINES 3
#define N_APPLICANTS 3
#define MB 1e6

static const bool everywhere[N_MACHINES] = {true, true, true};

/* ---- Cores ---- */

typedef struct {
    uint32_t capacities[N_MACHINES];
    uint32_t cores[N_APPLICANTS][N_MACHINES];
    Applicant applicants[N_APPLICANTS];
    double threshold; /* as it comes out */
} Case;

static bool decide(Case *c)
{
    for (uint32_t i = 0; i < N_APPLICANTS; i++) {
        c->applicants[i].cores = c->cores[i];
        if (c->applicants[i].reach == NULL)
            c->applicants[i].reach = everywhere;
    }
    Allotment allotment = {c->capacities, N_MACHINES, c->applicants, N_APPLICANTS, MB};
    bool is_feasible = allotment_decide(&allotment);
    c->threshold = allotment.threshold;
    return is_feasible;
}

static void expect_cores(const Case *c, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < N_APPLICANTS; i++)
        g_string_append_printf(text, "%s%u%u%u", i > 0 ? " " : "", c->cores[i][0], c->cores[i][1],
                               c->cores[i][2]);
    ck_assert_str_eq(text->str, expected);
}

static uint32_t total_of(const uint32_t *cores)
{
    return cores[0] + cores[1] + cores[2];
}

/* The part of an executor's state that changes machine, if every core has an equal part before and after. */
static double part_moved(const uint32_t *before, const uint32_t *after)
{
    double part = 0;
    for (uint32_t m = 0; m < N_MACHINES; m++)
        part += fmax((double)before[m] / total_of(before) - (double)after[m] / total_of(after), 0);
    return part;
}

START_TEST(the_costs_are_the_state_that_moves)
{
    for (uint32_t here = 0; here < 5; here++) {
        for (uint32_t there = 1; there < 5; there++) {
            const uint32_t fewer[] = {here, there, 2}, more[] = {here + 1, there, 2};
            ck_assert_double_eq_tol(allotment_gain_cost(1, here, total_of(fewer)), part_moved(fewer, more),
                                    1e-9);
            ck_assert_double_eq_tol(allotment_loss_cost(1, here + 1, total_of(more)), part_moved(more, fewer),
                                    1e-9);
        }
    }
}
END_TEST

START_TEST(the_executor_with_more_data_gets_the_last_core_at_home)
{
    Case c = {.capacities = {3, 1, 0},
              .cores = {{1}, {1}},
              .applicants = {{.state_bytes = MB, .bytes_per_sec = _i == 0 ? 20 : 10, .wanted = 2},
                             {.state_bytes = MB, .bytes_per_sec = 15, .wanted = 2}}};
    ck_assert(decide(&c));
    expect_cores(&c, _i == 0 ? "200 110 000" : "110 200 000");
}
END_TEST

/* Its neighbour's surplus core costs much state, and an idle one elsewhere costs little. */
START_TEST(a_heavy_executor_takes_a_core_at_home_whatever_it_costs)
{
    Case c = {.capacities = {3, 1, 1},
              .cores = {{1}, {2, 1}},
              .applicants = {{.state_bytes = 1, .bytes_per_sec = _i * 2 * MB, .wanted = 2},
                             {.state_bytes = MB, .wanted = 2}}};
    ck_assert(decide(&c));
    expect_cores(&c, _i == 0 ? "101 210 000" : "200 110 000");
    ck_assert_double_eq(c.threshold, MB);
}
END_TEST

START_TEST(the_threshold_doubles_until_all_can_be_served)
{
    Case c = {.capacities = {3, 1, 0},
              .cores = {{2}, {2}},
              .applicants = {{.state_bytes = 1, .bytes_per_sec = 20 * MB, .wanted = 2},
                             {.state_bytes = MB, .bytes_per_sec = 6 * MB, .wanted = 2}}};
    ck_assert(decide(&c));
    expect_cores(&c, "200 110 000");
    ck_assert_double_eq(c.threshold, 4 * MB);
}
END_TEST

START_TEST(on_a_full_machine_the_least_state_that_can_leave_gives_way)
{
    Case c = {.capacities = {5, 4, 4},
              .cores = {{2}, {2}, {2}},
              .applicants = {{.state_bytes = 3 * MB, .wanted = 2},
                             {.state_bytes = 2 * MB, .wanted = 2, .reach = (const bool[]){true, false, true}},
                             {.state_bytes = MB, .wanted = 2, .reach = (const bool[]){true, false, false}}}};
    ck_assert(decide(&c));
    expect_cores(&c, "200 101 200");
}
END_TEST

static Case random_case(Random *random)
{
    Case c = {0};
    for (uint32_t i = 0; i < N_APPLICANTS; i++) {
        c.applicants[i] =
            (Applicant){random_below(random, N_MACHINES), .state_bytes = 1 + random_below(random, 100)};
        c.cores[i][c.applicants[i].home] = 1;
        for (uint32_t n = random_below(random, 4); n > 0; n--)
            c.cores[i][random_below(random, N_MACHINES)]++;
        c.applicants[i].wanted = total_of(c.cores[i]);
        for (uint32_t m = 0; m < N_MACHINES; m++)
            c.capacities[m] += c.cores[i][m];
    }
    c.capacities[random_below(random, N_MACHINES)] += random_below(random, 3);
    for (uint32_t i = 1; i < N_APPLICANTS; i++)
        c.applicants[i].wanted -= random_below(random, c.applicants[i].wanted);
    return c;
}

/* Infinite unless every executor has what it wants, within the capacities. */
static double cost_of(const Case *before, const Case *after)
{
    double cost = 0;
    for (uint32_t m = 0; m < N_MACHINES; m++)
        if (after->cores[0][m] + after->cores[1][m] + after->cores[2][m] > before->capacities[m])
            return INFINITY;
    for (uint32_t i = 0; i < N_APPLICANTS; i++) {
        if (total_of(after->cores[i]) < before->applicants[i].wanted)
            return INFINITY;
        cost += before->applicants[i].state_bytes * part_moved(before->cores[i], after->cores[i]);
    }
    return cost;
}

/* Tries every way for the first executor to take that many cores, each idle or another's. */
static double least_cost(const Case *before, uint32_t n_lacking)
{
    const uint32_t n_choices = N_MACHINES * N_APPLICANTS;
    double least = INFINITY;
    for (uint32_t way = 0; way < (uint32_t)pow(n_choices, n_lacking); way++) {
        Case after = *before;
        for (uint32_t n = 0, rest = way; n < n_lacking; n++, rest /= n_choices) {
            uint32_t machine = rest % N_MACHINES, donor = rest % n_choices / N_MACHINES;
            after.cores[donor][machine] -= donor > 0 && after.cores[donor][machine] > 0;
            after.cores[0][machine]++;
        }
        least = fmin(least, cost_of(before, &after));
    }
    return least;
}

/* One core is taken at the least cost there is. More are taken one by one, which can miss the best. */
START_TEST(cores_cost_about_the_least_that_brute_force_finds)
{
    Random random = {(uint64_t)_i};
    double paid = 0, least = 0;
    for (int trial = 0; trial < 300; trial++) {
        Case before = random_case(&random);
        before.applicants[0].wanted += (uint32_t)_i;
        Case after = before;
        double best = least_cost(&before, (uint32_t)_i);
        ck_assert(decide(&after) == isfinite(best));
        if (isfinite(best)) {
            paid += cost_of(&before, &after);
            least += best;
        }
    }
    ck_assert_double_gt(least, 0);
    ck_assert_double_le(paid, least * (_i == 1 ? 1 + 1e-9 : 1.25));
}
END_TEST

/* ---- Shards ---- */

#define N_SHARDS 10

START_TEST(shards_have_about_the_least_state_that_brute_force_finds)
{
    Random random = {1};
    double paid = 0, least = 0;
    for (int trial = 0; trial < 200; trial++) {
        Lodger shards[N_SHARDS];
        double total = 0;
        for (int i = 0; i < N_SHARDS; i++) {
            shards[i] = (Lodger){1 + random_below(&random, 20), MB * (1 + random_below(&random, 50)), 0};
            total += shards[i].load;
        }
        Borrower executor = {0, everywhere, 0, shards, N_SHARDS};
        double wanted = total * (1 + random_below(&random, 8)) / 10;
        double best = INFINITY, cost = 0;
        for (unsigned set = 0; set < 1U << N_SHARDS; set++) {
            double load = 0, state = 0;
            for (int i = 0; i < N_SHARDS; i++) {
                load += (set >> i & 1) * shards[i].load;
                state += (set >> i & 1) * shards[i].state_bytes;
            }
            best = load >= wanted ? fmin(best, state) : best;
        }
        ck_assert_double_ge(lodging_shift(&executor, 0, 1, wanted, INFINITY), wanted);
        for (int i = 0; i < N_SHARDS; i++)
            cost += shards[i].machine * shards[i].state_bytes;
        ck_assert_double_le(cost, 2 * best);
        paid += cost;
        least += best;
    }
    ck_assert_double_le(paid, 1.1 * least);
}
END_TEST

/* One executor, at home on the first of three machines of one core. */
static Quarters machines[N_MACHINES];
static Lodger shards[N_SHARDS];
static Borrower executor;
static Market market;

static void set_load(double load)
{
    for (int i = 0; i < N_SHARDS; i++)
        shards[i].load = load / N_SHARDS;
}

static void set_up(void)
{
    for (int m = 0; m < N_MACHINES; m++)
        machines[m] = (Quarters){.cores = 1};
    for (int i = 0; i < N_SHARDS; i++)
        shards[i] = (Lodger){.state_bytes = MB * (N_SHARDS - i)};
    executor = (Borrower){0, everywhere, 0, shards, N_SHARDS};
    market = (Market){machines, N_MACHINES, &executor, 1};
}

/* The shards' machines after that many rounds. */
static const char *after_rounds(int count)
{
    static char text[N_SHARDS + 1];
    while (count-- > 0)
        lodging_decide(&market);
    for (int i = 0; i < N_SHARDS; i++)
        text[i] = (char)('0' + shards[i].machine);
    return text;
}

START_TEST(the_smallest_shards_go_to_the_emptiest_machine_and_later_come_home)
{
    machines[1].other_load = 0.3;
    set_load(0.89);
    ck_assert_str_eq(after_rounds(20), "0000000000");
    set_load(1);
    ck_assert_str_eq(after_rounds(1), "0000000022");
    ck_assert_str_eq(after_rounds(20), "0000000022");
    set_load(0.8);
    ck_assert_str_eq(after_rounds(20), "0000000022");
    set_load(1);
    after_rounds(1);
    set_load(0.5);
    ck_assert_str_eq(after_rounds(LODGING_PATIENCE - 1), "0000000022");
    ck_assert_str_eq(after_rounds(1), "0000000000");
}
END_TEST

START_TEST(no_shard_enters_or_leaves_a_machine_without_figures)
{
    set_load(1);
    machines[0].cores = 0;
    ck_assert_str_eq(after_rounds(20), "0000000000");
    machines[0].cores = 1;
    machines[1].cores = machines[2].cores = 0;
    ck_assert_str_eq(after_rounds(20), "0000000000");
    shards[0].machine = 1;
    set_load(0);
    ck_assert_str_eq(after_rounds(20), "1000000000");
}
END_TEST

START_TEST(coarse_shards_move_only_if_that_helps)
{
    shards[0].load = 1;
    ck_assert_str_eq(after_rounds(20), "0000000000");
    shards[0].load = shards[1].load = 0.5;
    ck_assert_str_eq(after_rounds(1), "0100000000");
    ck_assert_str_eq(after_rounds(20), "0100000000");
}
END_TEST

START_TEST(any_steady_load_comes_to_rest)
{
    Seeds seeds = seeds_choose(300);
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        Random random = {seed};
        for (int m = 0; m < N_MACHINES; m++)
            machines[m] = (Quarters){1 + random_below(&random, 2), random_below(&random, 100) / 100.0, 0};
        for (int i = 0; i < N_SHARDS; i++) {
            shards[i].load = pow(random_below(&random, 100) / 100.0, 3);
            shards[i].machine = random_below(&random, 2) * random_below(&random, N_MACHINES);
        }
        g_autofree char *settled = g_strdup(after_rounds(6 * LODGING_PATIENCE));
        for (int round = 0; round < 2 * LODGING_PATIENCE; round++)
            ck_assert_msg(g_str_equal(after_rounds(1), settled), "seed %" G_GUINT64_FORMAT, seed);
    }
}
END_TEST

/* ---- The paper's cluster, simulated ---- */

START_TEST(on_32_machines_it_moves_and_sends_a_small_part_of_what_a_naive_scheduler_does)
{
    Trial trial = {BROKER_BORA, 32, 10000, 2, 4, seeds_choose(1).first};
    Outcome ours = market_simulate(&trial);
    trial.broker = BROKER_NAIVE;
    Outcome naive = market_simulate(&trial);
    ck_assert_double_lt(5 * ours.moved_bytes, naive.moved_bytes);
    ck_assert_double_lt(10 * ours.remote_bytes, naive.remote_bytes);
    ck_assert_double_gt(ours.tuples, 0.99 * ours.ceiling_tuples);
}
END_TEST

START_TEST(where_cores_are_short_it_serves_more_than_shards_that_stay_at_home)
{
    Trial trial = {BROKER_BORA, 16, 10000, 2, 2, seeds_choose(1).first};
    Outcome ours = market_simulate(&trial);
    trial.broker = BROKER_NONE;
    ck_assert_double_gt(ours.tuples, 1.03 * market_simulate(&trial).tuples);
    ck_assert_double_gt(ours.tuples, 0.95 * ours.ceiling_tuples);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, the_costs_are_the_state_that_moves);
    tcase_add_loop_test(tests, the_executor_with_more_data_gets_the_last_core_at_home, 0, 2);
    tcase_add_loop_test(tests, a_heavy_executor_takes_a_core_at_home_whatever_it_costs, 0, 2);
    tcase_add_test(tests, the_threshold_doubles_until_all_can_be_served);
    tcase_add_test(tests, on_a_full_machine_the_least_state_that_can_leave_gives_way);
    tcase_add_loop_test(tests, cores_cost_about_the_least_that_brute_force_finds, 1, 4);
    tcase_add_test(tests, shards_have_about_the_least_state_that_brute_force_finds);
    tcase_add_test(tests, the_smallest_shards_go_to_the_emptiest_machine_and_later_come_home);
    tcase_add_test(tests, no_shard_enters_or_leaves_a_machine_without_figures);
    tcase_add_test(tests, coarse_shards_move_only_if_that_helps);
    tcase_add_test(tests, any_steady_load_comes_to_rest);
    tcase_add_test(tests, on_32_machines_it_moves_and_sends_a_small_part_of_what_a_naive_scheduler_does);
    tcase_add_test(tests, where_cores_are_short_it_serves_more_than_shards_that_stay_at_home);
    add_lending_tests(tests);
    add_arbiter_tests(tests);
    add_relocation_tests(tests);
}
