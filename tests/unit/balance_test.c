/* Which shards move. */
#include "base/random.h"
#include "policy/balance.h"
#include "unit/suite.h"

#include <glib.h>
#include <math.h>

#define BALANCE(shards, lanes) balance_shards(shards, G_N_ELEMENTS(shards), lanes)

static double worst_of(const Burden *shards, uint32_t n_shards)
{
    double totals[16] = {0}, worst = 0;
    for (uint32_t i = 0; i < n_shards; i++)
        worst = fmax(worst, totals[shards[i].home] += shards[i].cost);
    return worst;
}

START_TEST(one_move_is_made_where_one_is_enough)
{
    Burden shards[] = {{0.1, 0}, {0.1, 0}, {0.1, 0}, {0.1, 0}, {0.5, 0}, {0.6, 0}, {0.5, 1}};
    ck_assert_uint_eq(BALANCE(shards, 2).n_shed, 1);
    ck_assert_uint_eq(shards[4].home, 1);
}
END_TEST

START_TEST(nothing_moves_in_vain)
{
    Burden light[] = {{0.3, 0}, {0.4, 0}};
    Burden nearly_even[] = {{0.1, 0}, {0.9, 0}, {0.8, 1}};
    Burden one_hot[] = {{0.95, 0}, {0.05, 0}, {0.1, 1}};
    Burden too_coarse[] = {{0.5, 0}, {0.51, 0}, {0.49, 1}};
    ck_assert_uint_eq(BALANCE(light, 2).n_shed + BALANCE(nearly_even, 2).n_shed + BALANCE(one_hot, 3).n_shed +
                          BALANCE(too_coarse, 2).n_shed,
                      0);
}
END_TEST

START_TEST(a_retired_lanes_shards_are_spread_heaviest_first)
{
    Burden shards[] = {{0.2, 0}, {0.1, 1}, {0.1, 2}, {0.4, 2}, {0.2, 3}};
    Balancing result = BALANCE(shards, 2);
    ck_assert(result.n_evicted == 3 && result.n_shed == 0);
    ck_assert_double_eq_tol(worst_of(shards, 5), 0.5, 1e-9);
    Burden idle[] = {{0, 2}, {0, 2}};
    BALANCE(idle, 2);
    ck_assert_uint_ne(idle[0].home, idle[1].home);
}
END_TEST

/* The fewest moves that could bring every lane down to `worst`: each must at least give up its heaviest. */
static uint32_t least_moves(Burden *shards, uint32_t n_shards, double worst)
{
    for (uint32_t count = 0;; count++) {
        double totals[16] = {0};
        for (uint32_t i = 0; i < n_shards; i++)
            totals[shards[i].home] += shards[i].cost;
        Burden *heaviest = NULL;
        for (Burden *shard = shards; shard < shards + n_shards; shard++) {
            if (totals[shard->home] > worst && (heaviest == NULL || shard->cost > heaviest->cost))
                heaviest = shard;
        }
        if (heaviest == NULL)
            return count;
        heaviest->cost = 0;
    }
}

START_TEST(skewed_shards_are_evened_out_once_with_nearly_the_fewest_moves)
{
    Random random = {1};
    uint32_t made = 0, least = 0;
    for (int run = 0; run < 500; run++) {
        Burden before[128], after[128];
        uint32_t n_lanes = 2 + random_below(&random, 10);
        uint32_t n_used = 1 + random_below(&random, n_lanes);
        for (uint32_t i = 0; i < 128; i++)
            before[i] = after[i] = (Burden){n_lanes / 21.0 / sqrt(1 + i), random_below(&random, n_used)};
        Balancing result = BALANCE(after, n_lanes);
        ck_assert_double_eq_tol(result.worst_after, worst_of(after, 128), 1e-3);
        ck_assert_double_le(result.worst_after, (result.n_shed > 0 ? 1.1 : 1.2) * result.mean);
        ck_assert_uint_eq(BALANCE(after, n_lanes).n_shed, 0);
        made += result.n_shed;
        least += least_moves(before, 128, result.worst_after + 1e-3);
    }
    ck_assert_uint_gt(least, 0);
    ck_assert_double_le(made, 1.05 * least);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_move_is_made_where_one_is_enough);
    tcase_add_test(tests, nothing_moves_in_vain);
    tcase_add_test(tests, a_retired_lanes_shards_are_spread_heaviest_first);
    tcase_add_test(tests, skewed_shards_are_evened_out_once_with_nearly_the_fewest_moves);
}
