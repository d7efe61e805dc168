#include "policy/estimate.h"
#include "unit/suite.h"

#include <glib.h>

#define N_SHARDS 16
#define N_LANES 5
#define WINDOW (50 * MILLISECOND)

/* For five seconds, the first `n_hot` shards each keep a lane busy with 1 ms tuples, and are far behind. Then
 * comes a moment at which all lanes are busy, and each other shard has this many waiting. */
static Claim claim_beside(uint32_t n_hot, uint64_t queued)
{
    ShardSample shards[N_SHARDS];
    for (uint32_t i = 0; i < N_SHARDS; i++)
        shards[i] = i < n_hot ? (ShardSample){WINDOW, 50, 500, 50} : (ShardSample){3 * MILLISECOND, 3, 0, 3};
    Sample sample = {.window = WINDOW, .shards = shards, .n_shards = N_SHARDS, .lanes = N_LANES};
    Estimate estimate = {0};
    for (Nanos time = 0; time < 5 * SECOND; time += WINDOW)
        estimate_update(&estimate, &sample);
    for (uint32_t i = n_hot; i < N_SHARDS; i++)
        shards[i].queued = i % 3 == 0 ? queued : 0;
    sample.is_strained = true;
    estimate_update(&estimate, &sample);
    Claim claim = {0};
    estimate_claim(&estimate, &claim);
    estimate_clear(&estimate);
    return claim;
}

START_TEST(the_queue_of_a_hot_shard_wins_no_lanes_for_the_others)
{
    ck_assert_double_eq(claim_beside(1, 1).backlog, 0);
    ck_assert_double_gt(claim_beside(1, 10).backlog, 0);
}
END_TEST

/* The others bring 0.9 of a lane's work for each lane's worth that it gets through. */
START_TEST(a_hot_shard_bounds_the_lanes_that_a_burst_can_win)
{
    ck_assert_uint_eq(claim_beside(1, 100).most_lanes, 3);
    ck_assert_uint_eq(claim_beside(0, 100).most_lanes, N_SHARDS);
}
END_TEST

START_TEST(hot_shards_that_fill_the_lanes_are_a_backlog)
{
    ck_assert_double_ge(claim_beside(N_LANES, 0).backlog, N_LANES);
}
END_TEST

START_TEST(a_bolt_that_turns_from_computing_to_waiting_is_seen_to_at_once)
{
    ShardSample shard = {WINDOW, 50000, 0, 50000};
    Sample sample = {.window = WINDOW, .shards = &shard, .n_shards = 1, .lanes = 1, .cpu = WINDOW};
    Estimate estimate = {0};
    Claim claim = {0};
    for (Nanos time = 0; time < 5 * SECOND; time += WINDOW)
        estimate_update(&estimate, &sample);
    estimate_claim(&estimate, &claim);
    ck_assert_double_eq_tol(claim.cpu_share, 1, 1e-6);
    shard.taken = 10;
    sample.cpu = MILLISECOND;
    estimate_update(&estimate, &sample);
    estimate_claim(&estimate, &claim);
    ck_assert_double_lt(claim.cpu_share, 0.1);
    estimate_clear(&estimate);
}
END_TEST

/* A thousand tuples a second go from 1 ms to 6 ms each, on two lanes. */
START_TEST(a_load_is_seen_beyond_the_lanes_that_hide_it)
{
    ShardSample shards[10];
    for (size_t i = 0; i < G_N_ELEMENTS(shards); i++)
        shards[i] = (ShardSample){.served = 5 * MILLISECOND, .taken = 5, .arrived = 5};
    Sample sample = {.window = WINDOW, .shards = shards, .n_shards = G_N_ELEMENTS(shards), .lanes = 2};
    Estimate estimate = {0};
    for (Nanos time = 0; time < 2 * SECOND; time += WINDOW)
        estimate_update(&estimate, &sample);
    sample.window = 30 * MILLISECOND;
    for (uint64_t step = 1; step <= 2; step++) {
        for (size_t i = 0; i < G_N_ELEMENTS(shards); i++)
            shards[i] =
                (ShardSample){.served = 6 * MILLISECOND, .taken = 1, .queued = 2 * step, .arrived = 3};
        estimate_update(&estimate, &sample);
    }
    ck_assert_double_eq_tol(estimate.load, 6, 1e-6);
    estimate_clear(&estimate);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_queue_of_a_hot_shard_wins_no_lanes_for_the_others);
    tcase_add_test(tests, a_hot_shard_bounds_the_lanes_that_a_burst_can_win);
    tcase_add_test(tests, a_bolt_that_turns_from_computing_to_waiting_is_seen_to_at_once);
    tcase_add_test(tests, a_load_is_seen_beyond_the_lanes_that_hide_it);
    tcase_add_test(tests, hot_shards_that_fill_the_lanes_are_a_backlog);
}
