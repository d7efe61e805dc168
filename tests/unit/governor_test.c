/* What the governor reads from the real system: threads' clocks, and the process's descriptors. */
#include "base/conf.h"
#include "base/cores.h"
#include "engine/parts.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/governor.h"
#include "worker/petition.h"

#include <sys/resource.h>
#include <unistd.h>

static Rig rig;
static Governor *governor;
static Task *task;
static Petition latest;

/* The test's thread stands in for each lane's. */
static bool serve(G_GNUC_UNUSED void *context, Lane *lane, G_GNUC_UNUSED GError **error)
{
    lane_enter(lane);
    return true;
}

static bool hear(G_GNUC_UNUSED void *context, json_object *body)
{
    petition_read(&latest, body);
    return true;
}

static void start(const char *conf, const char *bolt_conf)
{
    rig_init(&rig, conf);
    rig_add(&rig, "source", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "count", false, 1, bolt_conf), "source", GROUPING_FIELDS);
    rig_start(&rig, 1);
    task = rig_task(&rig, "count", 0);
    serve(NULL, task->shard.home, NULL);
    governor = governor_new(rig.engine, &(GovernorOptions){rig.conf, rig.conf, serve, hear, NULL, NULL, NULL},
                            SECOND);
}

static void stop(void)
{
    governor_free(governor);
    g_free(latest.claims);
    rig_clear(&rig);
}

START_TEST(a_task_that_is_split_is_not_judged_by_what_it_computed_before)
{
    start(_i == 0 ? "{}" : "{\"bora.latency.target.millis\": 5}", NULL);
    Nanos past = 300 * MILLISECOND;
    for (Nanos end = cores_time_used(CLOCK_THREAD_CPUTIME_ID) + past;
         cores_time_used(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
    stopwatch_set(&task->shard.served, true, 2 * SECOND - past);
    governor_advance(governor, 2 * SECOND);

    parts_request(task);
    governor_advance(governor, 2 * SECOND + MILLISECOND);
    governor_obey(governor, rig.conf, 2 * SECOND + MILLISECOND); /* an answer with no grants */
    governor_advance(governor, 2 * SECOND + past / 2);
    ck_assert_uint_eq(latest.n_claims, 1);
    ck_assert_double_lt(latest.claims[0].cpu_share, 0.4);
    stop();
}
END_TEST

START_TEST(lanes_leave_the_last_descriptors_to_others)
{
    start("{}", "{\"topology.tasks\": 64, \"bora.elastic.max.lanes\": 64}");
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    rig_capture_log();
    g_autoptr(json_object) body = conf_parse("{\"grants\": [[2, 65, 64, 64, 0, 0]]}", NULL);
    governor_obey(governor, body, SECOND);
    governor_advance(governor, 2 * SECOND);

    int spares[10];
    for (size_t i = 0; i < G_N_ELEMENTS(spares); i++)
        spares[i] = dup(STDOUT_FILENO);
    for (size_t i = 0; i < G_N_ELEMENTS(spares); i++)
        ck_assert_int_eq(close(spares[i]), 0);
    g_autofree char *log = rig_take_log();
    ck_assert_contains(log, "fewer lanes than it was granted: the worker is short of descriptors");
    ck_assert_uint_gt(task_executor(task)->n_lanes, 1);
    stop();
}
END_TEST

START_TEST(a_lane_that_is_held_to_its_share_is_not_taken_for_idle)
{
    start("{}", "{\"topology.tasks\": 4, \"bora.elastic.max.lanes\": 4}");
    pacer_set(&rig.engine->pacer, 0.25);
    for (Nanos now = SECOND; now < 3 * SECOND; now += 100 * MILLISECOND) {
        stopwatch_set(&task->shard.served, true, now);
        stopwatch_set(&task->shard.served, false, now + 25 * MILLISECOND);
        task->shard.home->tab.held += 75 * MILLISECOND;
        governor_obey(governor, rig.conf, now);
        governor_advance(governor, now + 100 * MILLISECOND);
    }
    ck_assert_double_gt(latest.claims[0].load, 0.9);
    stop();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_task_that_is_split_is_not_judged_by_what_it_computed_before, 0, 2);
    tcase_add_test(tests, a_lane_that_is_held_to_its_share_is_not_taken_for_idle);
    tcase_add_test(tests, lanes_leave_the_last_descriptors_to_others);
}
