/* Runs the real engine, tracker and multilang dialogue on random topologies, in simulated time.
 *
 * Every root must end in exactly one ack or fail, an ack only once its whole tree is acked, and a fail only
 * for a cause, without waiting for a time-out; every channel must keep its order; and all credit must come
 * back. A failure names its seed. SIM_FIRST_SEED and SIM_SEEDS choose which run. */
#include "sim/actor.h"
#include "unit/suite.h"

#include <stdio.h>

#define DEFAULT_SEEDS 200
/* Long enough for a spout with few pending roots to sit out several time-outs. */
#define LONGEST_RUN (40 * SIM_MESSAGE_TIMEOUT)

static void free_actor(void *pointer)
{
    Actor *actor = pointer;
    if (actor->free != NULL)
        actor->free(actor);
}

static bool engine_is_drained(const Engine *engine)
{
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        Task *task = engine->tasks[id];
        if (task == NULL)
            continue;
        for (uint32_t i = 0; i < task->n_channels; i++) {
            if (task->channels[i].queued > 0 || task->pressures[i] != PRESSURE_OPEN)
                return false;
        }
        if (task->overdrawn > 0 || task->output_since != 0 || tracker_pending(&task->spout.tracker) > 0 ||
            (task->cycle != NULL && task->cycle->backlog > 0))
            return false;
    }
    return true;
}

/* A thread that is woken takes a random while to run. */
static Actor *next_actor(Model *model, const GPtrArray *actors)
{
    Actor *next = actors->pdata[0];
    for (unsigned i = 0; i < actors->len; i++) {
        Actor *actor = actors->pdata[i];
        if (actor->waker != NULL && waker_take(actor->waker)) {
            Nanos delay = model_delay(model);
            actor->wake_at = MIN(actor->wake_at, model->now + delay);
        }
        if (actor->wake_at < next->wake_at)
            next = actor;
    }
    return next;
}

static void simulate(uint64_t seed, Tally *tally)
{
    g_autofree Model *model = g_new(Model, 1);
    model_init(model, seed, tally);
    const Engine *engine = model->rig.engine;
    Outbox *outboxes[SIM_MOST_TASKS] = {0};
    Flusher *flusher = flusher_new(NULL);
    GPtrArray *actors = g_ptr_array_new_with_free_func(free_actor);
    Actor *flushing = flusher_actor_new(model, flusher, outboxes);
    g_ptr_array_add(actors, flushing);
    uint64_t shells = random_next(&model->random);
    for (unsigned i = 0; i < engine->lanes->len; i++) {
        Lane *lane = engine->lanes->pdata[i];
        if (shells >> lane_component(lane)->index & 1)
            shell_lane_add(model, lane, actors);
        else
            g_ptr_array_add(actors, inline_lane_new(model, lane, flusher, outboxes));
    }

    rig_capture_log();
    while (!model_is_done(model) || !engine_is_drained(engine)) {
        if (atomic_exchange(&flusher->wanted, false))
            flushing->wake_at = model->now;
        Actor *actor = next_actor(model, actors);
        SIM_EXPECT(model, actor->wake_at < LONGEST_RUN);
        model->now = MAX(model->now, actor->wake_at);
        actor->step(actor);
    }
    SIM_EXPECT(model, model->rig.reports->len == 0);
    g_free(rig_take_log());

    g_ptr_array_unref(actors);
    flusher_free(flusher);
    model_clear(model);
}

static uint64_t number_from_environment(const char *name, uint64_t otherwise)
{
    const char *text = g_getenv(name);
    return text != NULL ? g_ascii_strtoull(text, NULL, 10) : otherwise;
}

START_TEST(every_root_ends_once_and_channels_keep_their_order)
{
    uint64_t first = number_from_environment("SIM_FIRST_SEED", 1);
    uint64_t count = number_from_environment("SIM_SEEDS", DEFAULT_SEEDS);
    Tally tally = {0};
    for (uint64_t seed = first; seed < first + count; seed++)
        simulate(seed, &tally);
    printf(
        "%lu acks, %lu fails, %lu time-outs; %lu children died and %lu hung; %lu joins, %lu overdrafts, %lu "
        "flushes by age, %lu cycles\n",
        tally.acks, tally.fails, tally.time_outs, tally.deaths, tally.hangs, tally.joins, tally.overdrafts,
        tally.flushes_by_age, tally.cycles);
    (void)fflush(stdout);

    /* A simulation in which nothing goes wrong would show nothing. */
    if (count >= DEFAULT_SEEDS) {
        ck_assert(tally.acks > 0 && tally.fails > 0 && tally.time_outs > 0 && tally.deaths > 0 &&
                  tally.hangs > 0);
        ck_assert(tally.joins > 0 && tally.overdrafts > 0 && tally.flushes_by_age > 0 && tally.cycles > 0);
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
