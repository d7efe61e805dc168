#include "base/random.h"
#include "supervisor/slot.h"
#include "unit/suite.h"

#define EXPECT(slot, event, at_ms, action) \
    ck_assert_int_eq(slot_step(slot, event, (at_ms) * MILLISECOND), action)

static const Slot fresh = {
    .start_limit = 120 * SECOND, .silence_limit = 30 * SECOND, .stop_limit = 3 * SECOND};

static Slot launched_at_zero(void)
{
    Slot slot = fresh;
    EXPECT(&slot, SLOT_DEADLINE, 0, SLOT_FETCH);
    EXPECT(&slot, SLOT_FETCHED, 0, SLOT_LAUNCH);
    return slot;
}

START_TEST(a_dead_worker_restarts_at_once_and_a_crash_loop_slows)
{
    Slot slot = launched_at_zero();
    EXPECT(&slot, SLOT_EXITED, 1000, SLOT_LAUNCH);
    EXPECT(&slot, SLOT_EXITED, 1010, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 1099, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 1100, SLOT_LAUNCH);
    EXPECT(&slot, SLOT_EXITED, 1110, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 1299, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 1300, SLOT_LAUNCH);
    EXPECT(&slot, SLOT_EXITED, 61300, SLOT_LAUNCH);
}
END_TEST

START_TEST(a_worker_that_is_killed_every_few_seconds_waits_only_in_the_end)
{
    Slot slot = launched_at_zero();
    for (int kills = 1; kills <= 7; kills++)
        EXPECT(&slot, SLOT_EXITED, kills * 4000, SLOT_LAUNCH);
    EXPECT(&slot, SLOT_EXITED, 32000, SLOT_NOTHING);
    EXPECT(&slot, SLOT_RESTART, 32001, SLOT_LAUNCH);
}
END_TEST

START_TEST(nothing_starts_without_orders_and_no_fetch_holds_the_slot)
{
    Slot slot = fresh;
    slot.lacks_orders = true;
    slot_adopt(&slot, SECOND, 0);
    EXPECT(&slot, SLOT_EXITED, 1, SLOT_NOTHING);
    ck_assert_int_eq(slot.deadline, NEVER);
    slot.lacks_orders = false;
    EXPECT(&slot, SLOT_RESTART, 2, SLOT_LAUNCH);

    slot = fresh;
    EXPECT(&slot, SLOT_DEADLINE, 0, SLOT_FETCH);
    EXPECT(&slot, SLOT_UNASSIGNED, 1, SLOT_REMOVE);
}
END_TEST

START_TEST(a_silent_worker_is_killed_and_replaced_only_once_it_is_gone)
{
    Slot slot = launched_at_zero();
    EXPECT(&slot, SLOT_DEADLINE, 119999, SLOT_NOTHING);
    EXPECT(&slot, SLOT_HEARTBEAT, 119999, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 149998, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 149999, SLOT_KILL);
    EXPECT(&slot, SLOT_HEARTBEAT, 150000, SLOT_NOTHING);
    ck_assert_int_eq(slot.deadline, NEVER);
    EXPECT(&slot, SLOT_EXITED, 150001, SLOT_LAUNCH);
}
END_TEST

START_TEST(a_restart_on_request_is_no_death)
{
    Slot slot = launched_at_zero();
    EXPECT(&slot, SLOT_RESTART, 1, SLOT_ASK_TO_STOP);
    EXPECT(&slot, SLOT_EXITED, 2, SLOT_LAUNCH);
    EXPECT(&slot, SLOT_EXITED, 3, SLOT_LAUNCH);
    EXPECT(&slot, SLOT_RESTART, 4, SLOT_ASK_TO_STOP);
    EXPECT(&slot, SLOT_UNASSIGNED, 5, SLOT_NOTHING);
    EXPECT(&slot, SLOT_EXITED, 6, SLOT_REMOVE);
}
END_TEST

START_TEST(an_adopted_worker_keeps_its_time_to_start_and_gets_time_to_answer)
{
    Slot young = fresh, old = fresh;
    slot_adopt(&young, 20 * SECOND, 0);
    EXPECT(&young, SLOT_DEADLINE, 99999, SLOT_NOTHING);
    EXPECT(&young, SLOT_DEADLINE, 100000, SLOT_KILL);
    slot_adopt(&old, 3600 * SECOND, 0);
    EXPECT(&old, SLOT_DEADLINE, 29999, SLOT_NOTHING);
    EXPECT(&old, SLOT_DEADLINE, 30000, SLOT_KILL);
    EXPECT(&old, SLOT_EXITED, 30001, SLOT_LAUNCH);
}
END_TEST

START_TEST(an_unassigned_worker_is_asked_before_it_is_killed)
{
    Slot slot = launched_at_zero();
    EXPECT(&slot, SLOT_UNASSIGNED, 1000, SLOT_ASK_TO_STOP);
    EXPECT(&slot, SLOT_HEARTBEAT, 2000, SLOT_NOTHING);
    EXPECT(&slot, SLOT_UNASSIGNED, 3000, SLOT_NOTHING);
    EXPECT(&slot, SLOT_DEADLINE, 4000, SLOT_KILL);
    EXPECT(&slot, SLOT_EXITED, 4001, SLOT_REMOVE);
}
END_TEST

/* A world that does as the slot says, and lets happen whatever can. */
START_TEST(whatever_happens_one_thing_runs_at_a_time_and_the_slot_is_freed)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Random random = {seed};
        Slot slot = fresh;
        bool fetching = false, has_code = false, alive = false, unassigned = false, removed = false;
        Nanos now = 0;
        for (int turn = 0; !removed; turn++) {
            ck_assert_msg(turn < 1000, "seed %lu never finished", seed);
            now += random_below(&random, 40000) * MILLISECOND;
            SlotEvent event =
                (SlotEvent)random_below(&random, turn < 40 ? SLOT_UNASSIGNED : SLOT_UNASSIGNED + 1);
            bool ends_fetch = event == SLOT_FETCHED || event == SLOT_FETCH_FAILED;
            if ((ends_fetch && !fetching) || ((event == SLOT_HEARTBEAT || event == SLOT_EXITED) && !alive))
                continue;
            fetching &= !ends_fetch;
            has_code |= event == SLOT_FETCHED;
            alive &= event != SLOT_EXITED;
            unassigned |= event == SLOT_UNASSIGNED;

            bool idle = !fetching && !alive;
            SlotAction action = slot_step(&slot, event, now);
            const bool allowed[] = {
                [SLOT_NOTHING] = !idle || slot.deadline != NEVER,
                [SLOT_FETCH] = idle && !unassigned,
                [SLOT_LAUNCH] = idle && !unassigned && has_code,
                [SLOT_ASK_TO_STOP] = alive && (unassigned || event == SLOT_RESTART),
                [SLOT_KILL] = alive,
                [SLOT_REMOVE] = !alive && unassigned,
            };
            if (!allowed[action])
                ck_abort_msg("seed %lu: action %d after event %d", seed, action, event);
            fetching |= action == SLOT_FETCH;
            alive |= action == SLOT_LAUNCH;
            removed = action == SLOT_REMOVE;
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_dead_worker_restarts_at_once_and_a_crash_loop_slows);
    tcase_add_test(tests, a_worker_that_is_killed_every_few_seconds_waits_only_in_the_end);
    tcase_add_test(tests, nothing_starts_without_orders_and_no_fetch_holds_the_slot);
    tcase_add_test(tests, a_silent_worker_is_killed_and_replaced_only_once_it_is_gone);
    tcase_add_test(tests, a_restart_on_request_is_no_death);
    tcase_add_test(tests, an_adopted_worker_keeps_its_time_to_start_and_gets_time_to_answer);
    tcase_add_test(tests, an_unassigned_worker_is_asked_before_it_is_killed);
    tcase_add_test(tests, whatever_happens_one_thing_runs_at_a_time_and_the_slot_is_freed);
}
