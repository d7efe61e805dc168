/* When a task that keeps its thread is closed for a rebalance, on one thread and a clock that the test moves.
 */
#include "unit/rig.h"
#include "unit/suite.h"

#define NO_WORK (-1)

static Rig rig;
static Nanos now;
static Task *subject;
static Lane *old_lane;
static Lane *new_lane;

/* Does the lane's next work for the subject, and returns its kind. */
static int step(Lane *lane, bool ran_dry)
{
    for (Work work; lane_next(lane, now, &work, &(Nanos){NEVER});) {
        if (work.task != NULL)
            work_done(&work, work.count, ran_dry && work.task == subject, now);
        if (work.task == subject || work.task == NULL)
            return (int)work.kind;
    }
    return NO_WORK;
}

/* The spout "a" and the bolt "b" have two tasks in one executor each. Only the subject keeps its thread. */
static void start_and_split(const char *id)
{
    rig_init(&rig, "{}");
    rig_add(&rig, "a", true, 1, "{\"topology.tasks\":2}");
    rig_subscribe(rig_add(&rig, "b", false, 1, "{\"topology.tasks\":2}"), "a", GROUPING_SHUFFLE);
    rig_start(&rig, 1);
    now = SECOND;
    subject = rig_task(&rig, id, 0);
    subject->keeps_thread = true;
    old_lane = subject->shard.home;
    ck_assert_int_eq(step(old_lane, false), WORK_START);
    if (subject->component->is_spout)
        ck_assert_int_eq(step(old_lane, false), WORK_ACTIVATE);

    const TaskRange halves[] = {{subject->id, 1}, {subject->id + 1, 1}};
    g_autoptr(GArray) executors =
        g_array_append_vals(g_array_new(false, false, sizeof(TaskRange)), halves, 2);
    g_autoptr(GPtrArray) vacant = g_ptr_array_new();
    ck_assert(engine_regroup(rig.engine, executors, vacant, NULL));
    new_lane = vacant->pdata[0];
}

static void tear_down(void)
{
    rig_clear(&rig);
}

static void post(NoteKind kind, uint32_t number)
{
    const Note note = {.root = root_make(subject->id, number), .edges = 7, .kind = kind, .message = number};
    engine_post_notes(rig.engine, &note, 1, now);
}

static void expect_hand_over(void)
{
    ck_assert_int_eq(step(new_lane, false), NO_WORK);
    ck_assert_int_eq(step(old_lane, false), WORK_CLOSE);
    ck_assert_int_eq(step(old_lane, false), WORK_LEAVE);
    ck_assert_int_eq(step(new_lane, false), WORK_START);
}

START_TEST(a_spout_is_deactivated_and_hears_of_its_trees_first)
{
    start_and_split("a");
    post(NOTE_BIRTH, 1);
    ck_assert_int_eq(step(old_lane, false), WORK_DEACTIVATE);
    ck_assert_int_eq(step(old_lane, false), NO_WORK);
    post(NOTE_ACK, 1);
    ck_assert_int_eq(step(old_lane, false), WORK_OUTCOMES);
    expect_hand_over();
    ck_assert_int_eq(step(new_lane, false), WORK_ACTIVATE);
    ck_assert_int_eq(step(new_lane, false), WORK_POLL);
}
END_TEST

START_TEST(it_waits_only_while_some_of_them_end)
{
    start_and_split("a");
    post(NOTE_BIRTH, 1);
    post(NOTE_BIRTH, 2);
    ck_assert_int_eq(step(old_lane, false), WORK_DEACTIVATE);
    now += SECOND;
    post(NOTE_ACK, 1);
    ck_assert_int_eq(step(old_lane, false), WORK_OUTCOMES);
    now += SECOND;
    ck_assert_int_eq(step(old_lane, false), NO_WORK);
    now += SECOND;
    expect_hand_over();
}
END_TEST

START_TEST(a_bolt_that_puts_its_close_off_gets_other_work)
{
    start_and_split("b");
    ck_assert_int_eq(step(old_lane, true), WORK_CLOSE);
    task_request_errand(subject);
    ck_assert_int_eq(step(old_lane, false), WORK_ERRAND);
    ck_assert_int_eq(step(old_lane, false), NO_WORK);
    now += MILLISECOND;
    expect_hand_over();
}
END_TEST

START_TEST(a_bolt_starts_again_in_an_inactive_topology)
{
    start_and_split("b");
    engine_set_active(rig.engine, false);
    expect_hand_over();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_spout_is_deactivated_and_hears_of_its_trees_first);
    tcase_add_test(tests, it_waits_only_while_some_of_them_end);
    tcase_add_test(tests, a_bolt_that_puts_its_close_off_gets_other_work);
    tcase_add_test(tests, a_bolt_starts_again_in_an_inactive_topology);
}
