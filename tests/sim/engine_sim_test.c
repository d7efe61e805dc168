/* Runs the real engine, tracker and multilang dialogue on random topologies, in simulated time.
 *
 * Every root must end in exactly one ack or fail, an ack only once its whole tree is acked, and a fail only
 * for a cause, without waiting for a time-out; every channel must keep its order; and all credit must come
 * back; all while shards move, lanes come and go, and executors are regrouped. No two lanes may be in one
 * task, nor may one that keeps its thread see another. A failure names its seed. */
#include "sim/actor.h"
#include "sim/seeds.h"
#include "unit/suite.h"

#include <stdio.h>

#define DEFAULT_SEEDS 200

static void simulate(uint64_t seed, Tally *tally)
{
    g_autofree Model *model = g_new(Model, 1);
    model_init(model, seed, tally);
    Engine *engine = model->rig.engine;
    Crew crew;
    crew_init(&crew, model, engine, random_next(&model->random));

    rig_capture_log();
    while (!model_is_done(model) || !engine_is_drained(engine))
        actor_run(crew_next(&crew));
    SIM_EXPECT(model, model->rig.reports->len == 0);
    g_free(rig_take_log());

    crew_clear(&crew);
    model_clear(model);
}

START_TEST(every_root_ends_once_and_channels_keep_their_order)
{
    Seeds seeds = seeds_choose(DEFAULT_SEEDS);
    Tally tally = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        simulate(seed, &tally);
    printf(
        "%lu acks, %lu fails, %lu time-outs; %lu children died and %lu hung; %lu joins, %lu overdrafts, %lu "
        "flushes by age, %lu cycles\n",
        tally.acks, tally.fails, tally.time_outs, tally.deaths, tally.hangs, tally.joins, tally.overdrafts,
        tally.flushes_by_age, tally.cycles);
    printf("%lu lanes added, %lu of them as they left; %lu moves in a turn, %lu covered turns, %lu "
           "regroupings, %lu fresh starts\n",
           tally.upsets.lanes_added, tally.upsets.lanes_recalled, tally.upsets.moves_in_a_turn,
           tally.covered_turns, tally.upsets.regroupings, tally.fresh_starts);
    (void)fflush(stdout);

    /* A simulation in which nothing goes wrong would show nothing. */
    if (seeds.count >= DEFAULT_SEEDS) {
        ck_assert(tally.acks > 0 && tally.fails > 0 && tally.time_outs > 0 && tally.deaths > 0 &&
                  tally.hangs > 0);
        ck_assert(tally.joins > 0 && tally.overdrafts > 0 && tally.flushes_by_age > 0 && tally.cycles > 0);
        ck_assert(tally.upsets.lanes_recalled > 0 && tally.upsets.moves_in_a_turn > 0 &&
                  tally.covered_turns > 0 && tally.upsets.regroupings > 0 && tally.fresh_starts > 0);
    }
}
END_TEST

START_TEST(a_seed_always_gives_the_same_run)
{
    Tally first = {0};
    Tally second = {0};
    simulate(3, &first);
    simulate(3, &second);
    ck_assert_mem_eq(&first, &second, sizeof first);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_root_ends_once_and_channels_keep_their_order);
    tcase_add_test(tests, a_seed_always_gives_the_same_run);
}
