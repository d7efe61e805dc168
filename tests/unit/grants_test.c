/* The queueing model, and the lanes that it leads to. */
#include "base/random.h"
#include "policy/queueing.h"
#include "unit/suite.h"
#include "worker/petition.h"

#include <math.h>

#define PLENTY ((Budget){1000, 10000})
#define TWO_CORES ((Budget){2, 10000})

static double occupancy(double load, uint32_t servers)
{
    Queue queue = queue_of(load);
    while (queue.servers < servers)
        queue = queue_grown(queue);
    return queue_occupancy(queue);
}

static Claim computing(double load, double backlog)
{
    return (Claim){
        .load = load, .backlog = backlog, .service_secs = 1e-3, .cpu_share = 1, .lanes = 1, .most_lanes = 32};
}

static Claim waiting(double load, double backlog)
{
    Claim claim = computing(load, backlog);
    claim.is_behind = backlog > 0;
    claim.cpu_share = 0.01;
    return claim;
}

static void decide(Claim *claims, size_t count, Budget budget)
{
    grants_decide(&(Petition *){&(Petition){"t", .claims = claims, .n_claims = count}}, 1, budget);
}

static Grant grant_for(Claim claim, Budget budget)
{
    decide(&claim, 1, budget);
    return claim.grant;
}

/* Straight from the chance of each length of the queue. */
START_TEST(occupancy_is_that_of_the_birth_and_death_chain)
{
    for (uint32_t servers = 1; servers <= 40; servers += 3) {
        for (int tenths = 1; tenths < 10; tenths += 2) {
            double load = servers * tenths / 10.0;
            double weight = 1, total = 1, sum = 0;
            for (uint32_t length = 1; length < 2000; length++) {
                weight *= load / MIN(length, servers);
                total += weight;
                sum += weight * length;
            }
            ck_assert_double_eq_tol(occupancy(load, servers), sum / total, 1e-9);
        }
    }
    ck_assert_double_eq(occupancy(0, 3), 0);
    ck_assert_double_eq(occupancy(3, 3), QUEUE_ENDLESS);
}
END_TEST

START_TEST(scarce_lanes_go_where_a_search_of_all_allocations_puts_them)
{
    Random random = {1};
    for (int run = 0; run < 300; run++) {
        Claim claims[3];
        uint32_t lanes = 2;
        for (int i = 0; i < 3; i++) {
            claims[i] = waiting(0.3 + random_below(&random, 800) / 100.0, 0);
            lanes += (uint32_t)claims[i].load + 1;
        }
        decide(claims, 3, (Budget){100, lanes});
        double granted = 0, best = INFINITY;
        for (int i = 0; i < 3; i++)
            granted += occupancy(claims[i].load, claims[i].grant.lanes);
        for (uint32_t a = 1; a < lanes - 1; a++) {
            for (uint32_t b = 1; a + b < lanes; b++)
                best = fmin(best, occupancy(claims[0].load, a) + occupancy(claims[1].load, b) +
                                      occupancy(claims[2].load, lanes - a - b));
        }
        ck_assert_double_eq_tol(granted, best, 1e-9);
    }
}
END_TEST

START_TEST(a_bolt_that_computes_is_bound_by_the_cores)
{
    Grant grant = grant_for(computing(1, 30), TWO_CORES);
    ck_assert(grant.lanes == 2 && grant.limit == LIMIT_CORES);
    ck_assert_uint_eq(grant_for(computing(1, 30), (Budget){0.5, 100}).lanes, 1);
    ck_assert_uint_eq(grant_for(computing(1, 30), (Budget){6.5, 100}).lanes, 7);
}
END_TEST

START_TEST(a_bolt_that_waits_gets_more_lanes_than_cores_up_to_a_limit)
{
    Grant grant = grant_for(waiting(1, 60), TWO_CORES);
    ck_assert(grant.lanes == 32 && grant.limit == LIMIT_OWN);
    grant = grant_for(waiting(1, 60), (Budget){2, 12});
    ck_assert(grant.lanes == 12 && grant.limit == LIMIT_MACHINE_LANES);
}
END_TEST

START_TEST(what_other_threads_use_is_not_granted)
{
    Claim claim = computing(1, 30);
    Petition own = {"t", .claims = &claim, .n_claims = 1};
    Petition other = {"u", .other_cores = 5};
    grants_decide((Petition *[]){&own, &other}, 2, (Budget){8, 100});
    ck_assert_uint_eq(claim.grant.lanes, 3);
    other.other_cores = 8;
    grants_decide((Petition *[]){&own, &other}, 2, (Budget){8, 100});
    ck_assert_uint_eq(claim.grant.lanes, 2);
}
END_TEST

START_TEST(cores_are_shared_evenly_among_those_that_want_more)
{
    Claim claims[] = {computing(7, 30), computing(1, 30), computing(1.9, 0)};
    claims[0].lanes = 7;
    decide(claims, 3, (Budget){8, 100});
    ck_assert(claims[0].grant.lanes == 3 && claims[1].grant.lanes == 3 && claims[2].grant.lanes == 2);
}
END_TEST

START_TEST(two_that_are_behind_come_to_share_the_lanes)
{
    Claim claims[] = {waiting(15, 30), waiting(1, 30)};
    for (int round = 0; round < 20; round++) {
        decide(claims, 2, (Budget){100, 16});
        for (int i = 0; i < 2; i++)
            claims[i].load = claims[i].lanes = claims[i].grant.lanes;
    }
    ck_assert(claims[0].lanes == 8 && claims[1].lanes == 8);
}
END_TEST

START_TEST(a_backlog_takes_nothing_from_one_that_just_keeps_up)
{
    Claim claims[] = {waiting(10, 60), waiting(4.5, 0)};
    decide(claims, 2, (Budget){100, 15});
    ck_assert(claims[0].grant.lanes == 10 && claims[1].grant.lanes == 5);
}
END_TEST

START_TEST(a_passing_burst_takes_no_lane_that_is_in_use)
{
    Claim claims[] = {waiting(6.1, _i * 30), waiting(1.3, 5)};
    claims[0].lanes = 8;
    claims[1].is_behind = false;
    claims[1].lanes = 2;
    decide(claims, 2, (Budget){100, 10});
    ck_assert(claims[0].grant.lanes == 8 && claims[1].grant.lanes == 2);
}
END_TEST

START_TEST(a_quick_bolt_gets_no_lane_for_latency)
{
    Claim claim = computing(0.8, 0);
    ck_assert(grant_for(claim, PLENTY).lanes > 1 && grant_for(claim, PLENTY).need == NEED_LATENCY);
    claim.service_secs = 200e-9;
    ck_assert_uint_eq(grant_for(claim, PLENTY).lanes, 1);
}
END_TEST

/* Each tuple takes 1 ms in each of two workers' bolts, and 0.5 ms in one that is not elastic. */
START_TEST(a_target_is_met_with_the_fewest_lanes)
{
    static const double targets[] = {2.6e-3, 3e-3, 4e-3, 100e-3};
    Claim claims[] = {waiting(7, 0), waiting(7, 0)};
    Petition one = {"t",          targets[_i], .source_rate = 7000, .other_tuples = 3.5, .claims = claims,
                    .n_claims = 1};
    Petition other = {"t", targets[_i], .claims = claims + 1, .n_claims = 1};
    grants_decide((Petition *[]){&one, &other}, 2, PLENTY);
    uint32_t few = MIN(claims[0].grant.lanes, claims[1].grant.lanes);
    uint32_t many = MAX(claims[0].grant.lanes, claims[1].grant.lanes);
    ck_assert_double_le((3.5 + occupancy(7, few) + occupancy(7, many)) / 7000, targets[_i]);
    ck_assert_double_gt((3.5 + occupancy(7, few) + occupancy(7, many - 1)) / 7000, targets[_i]);
}
END_TEST

/* As with ten tuples pending at most: the queue is short, but only because the spout is held back. */
START_TEST(a_target_that_is_met_leaves_no_executor_saturated)
{
    Claim claim = waiting(1.95, 0);
    grants_decide(&(Petition *){&(Petition){"t", 0.1, .source_rate = 1950, .claims = &claim, .n_claims = 1}},
                  1, PLENTY);
    ck_assert_uint_eq(claim.grant.lanes, 3);
}
END_TEST

START_TEST(spare_lanes_stay_only_while_recent_and_unwanted)
{
    Claim claims[] = {waiting(0, 0), waiting(0, 0)};
    claims[0].lanes = claims[0].recent = 10;
    decide(claims, 2, (Budget){100, 12});
    ck_assert(claims[0].grant.lanes == 10 && claims[0].grant.needed == 1);
    claims[1].load = 8.5;
    decide(claims, 2, (Budget){100, 12});
    ck_assert(claims[0].grant.lanes == 1 && claims[1].grant.lanes == 11);
    claims[0].recent = 1;
    ck_assert_uint_eq(grant_for(claims[0], PLENTY).lanes, 1);
}
END_TEST

START_TEST(a_little_noise_takes_no_lane_back)
{
    for (int tenths = 1; tenths < 250; tenths++) {
        Claim claim = waiting(tenths * 0.102, 0);
        claim.lanes = grant_for(claim, PLENTY).lanes;
        claim.load = tenths * 0.1;
        ck_assert_uint_eq(grant_for(claim, PLENTY).lanes, claim.lanes);
    }
}
END_TEST

START_TEST(no_grant_breaks_a_bound)
{
    Random random = {2};
    for (int run = 0; run < 2000; run++) {
        Claim claims[6];
        for (Claim *claim = claims; claim < claims + 6; claim++) {
            *claim = (Claim){.load = random_below(&random, 3) * random_below(&random, 1000) / 100.0,
                             .backlog = random_below(&random, 2) * random_below(&random, 64),
                             .service_secs = random_below(&random, 3) * 1e-3,
                             .cpu_share = random_below(&random, 11) / 10.0,
                             .lanes = 1 + random_below(&random, 8),
                             .most_lanes = 1 + random_below(&random, 32),
                             .recent = random_below(&random, 8)};
        }
        Budget budget = {random_below(&random, 80) / 10.0, 1 + random_below(&random, 60)};
        decide(claims, 6, budget);
        uint32_t total = 0;
        for (const Claim *claim = claims; claim < claims + 6; claim++) {
            if (claim->grant.needed < 1 || claim->grant.needed > claim->most_lanes ||
                claim->grant.lanes > MAX(claim->grant.needed, claim->lanes))
                ck_abort_msg("run %d: %u lanes", run, claim->grant.lanes);
            total += claim->grant.lanes;
        }
        ck_assert_uint_le(total, MAX(budget.lanes, 6));
    }
}
END_TEST

START_TEST(a_petition_and_its_grants_survive_the_link)
{
    Claim claims[] = {{2, 65, 1.5, 0.25, 1e-3, 0.5, 2, 30, 3, true, {7, 5, NEED_BACKLOG, LIMIT_CORES}},
                      {.first_task = 66, 70}};
    const Petition sent = {NULL, 0.005, 100, 2, 0.75, claims, 2, 0};
    g_autoptr(json_object) body = petition_to_json(&sent);
    g_autoptr(json_object) heard = conf_parse(conf_text(body), NULL);
    Petition read = {0};
    petition_read(&read, heard);
    g_autoptr(json_object) again = petition_to_json(&read);
    ck_assert_str_eq(conf_text(again), conf_text(body));
    ck_assert(petition_is_like(&read, &sent));
    read.claims[0].load = 2;
    ck_assert(!petition_is_like(&read, &sent));

    g_autoptr(json_object) grants = petition_grants_to_json(&sent);
    ck_assert(petition_read_grant(&read.claims[0], grants, 1));
    ck_assert_mem_eq(&read.claims[0].grant, &claims[0].grant, sizeof(Grant));
    ck_assert(!petition_read_grant(&(Claim){.first_task = 2, 33}, grants, 0));

    g_autoptr(json_object) nonsense =
        conf_parse("{\"claims\":[{\"load\":-1,\"backlog\":1e300,\"lanes\":\"x\"},7]}", NULL);
    petition_read(&read, nonsense);
    ck_assert(read.n_claims == 2 && read.claims[0].load == 0 && read.claims[0].backlog == 0);
    decide(read.claims, 2, PLENTY);
    ck_assert_uint_eq(read.claims[1].grant.lanes, 1);
    g_free(read.claims);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, occupancy_is_that_of_the_birth_and_death_chain);
    tcase_add_test(tests, scarce_lanes_go_where_a_search_of_all_allocations_puts_them);
    tcase_add_test(tests, a_bolt_that_computes_is_bound_by_the_cores);
    tcase_add_test(tests, a_bolt_that_waits_gets_more_lanes_than_cores_up_to_a_limit);
    tcase_add_test(tests, what_other_threads_use_is_not_granted);
    tcase_add_test(tests, cores_are_shared_evenly_among_those_that_want_more);
    tcase_add_test(tests, two_that_are_behind_come_to_share_the_lanes);
    tcase_add_test(tests, a_backlog_takes_nothing_from_one_that_just_keeps_up);
    tcase_add_loop_test(tests, a_passing_burst_takes_no_lane_that_is_in_use, 0, 2);
    tcase_add_test(tests, a_quick_bolt_gets_no_lane_for_latency);
    tcase_add_loop_test(tests, a_target_is_met_with_the_fewest_lanes, 0, 4);
    tcase_add_test(tests, a_target_that_is_met_leaves_no_executor_saturated);
    tcase_add_test(tests, spare_lanes_stay_only_while_recent_and_unwanted);
    tcase_add_test(tests, a_little_noise_takes_no_lane_back);
    tcase_add_test(tests, no_grant_breaks_a_bound);
    tcase_add_test(tests, a_petition_and_its_grants_survive_the_link);
}
