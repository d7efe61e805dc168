#include "engine/usher.h"
#include "unit/suite.h"

#define N_SEATS 2
#define N_PATRONS 40

static Usher *usher;
static Waker wakers[N_PATRONS];
static Patron patrons[N_PATRONS];
static Nanos now = SECOND;

static void set_up(void)
{
    usher = usher_new(N_SEATS, NULL);
    for (int i = 0; i < N_PATRONS; i++) {
        ck_assert(waker_init(&wakers[i], NULL));
        patrons[i] = (Patron){.waker = &wakers[i]};
    }
}

static void tear_down(void)
{
    usher_free(usher);
}

static void call_first(int count)
{
    for (int i = 0; i < count; i++)
        usher_call(usher, &patrons[i], now);
}

/* A bit for each patron that has been woken since the last look. */
static uint64_t take_woken(void)
{
    uint64_t woken = 0;
    for (int i = 0; i < N_PATRONS; i++)
        woken |= (uint64_t)waker_take(&wakers[i]) << i;
    return woken;
}

START_TEST(seats_pass_on_in_the_order_of_the_calls)
{
    call_first(4);
    call_first(4);
    ck_assert_uint_eq(take_woken(), 0x3);
    usher_leave(usher, &patrons[1], now);
    usher_call(usher, &patrons[1], now);
    ck_assert_uint_eq(take_woken(), 0x4);
    usher_leave(usher, &patrons[0], now);
    ck_assert_uint_eq(take_woken(), 0x8);
    usher_leave(usher, &patrons[3], now);
    ck_assert_uint_eq(take_woken(), 0x2);
    ck_assert_int_eq(usher_review(usher, now), NEVER);
}
END_TEST

START_TEST(a_patron_that_blocks_loses_its_seat_and_frees_no_other)
{
    call_first(5);
    take_woken();
    ck_assert_int_eq(usher_review(usher, now), now + USHER_SEAT_TIME);
    usher_review(usher, now += USHER_SEAT_TIME);
    ck_assert_uint_eq(take_woken(), 0xC);
    usher_leave(usher, &patrons[0], now);
    ck_assert_uint_eq(take_woken(), 0);
    usher_call(usher, &patrons[1], now);
    ck_assert_uint_eq(take_woken(), 0x2);
}
END_TEST

START_TEST(nobody_waits_beyond_the_limit)
{
    call_first(N_PATRONS);
    Nanos limit = now + USHER_LONGEST_WAIT;
    for (Nanos due_at = now; due_at != NEVER; due_at = usher_review(usher, now = MAX(now, due_at)))
        ck_assert_int_le(due_at, limit);
    ck_assert_uint_eq(take_woken(), ((uint64_t)1 << N_PATRONS) - 1);
}
END_TEST

static void *watch(G_GNUC_UNUSED void *nothing)
{
    usher_watch(usher);
}

/* It ends only if the watcher hears of each new line, having gone to sleep for good after some. */
START_TEST(the_watcher_admits_those_behind_blocked_patrons)
{
    g_thread_unref(g_thread_new("usher", watch, NULL));
    for (int round = 0; round < 20; round++) {
        now = clock_now();
        call_first(N_SEATS + 1);
        while (patrons[N_SEATS].state != PATRON_ADMITTED)
            waker_sleep(&wakers[N_SEATS], NEVER, NULL, 0);
        for (int i = 0; i <= N_SEATS; i++)
            usher_leave(usher, &patrons[i], clock_now());
        waker_sleep(&wakers[N_PATRONS - 1], clock_now() + round % 4 * USHER_SEAT_TIME, NULL, 0);
    }
    ck_assert_int_eq(usher_review(usher, clock_now()), NEVER);
    usher = usher_new(N_SEATS, NULL); /* the watcher keeps its own */
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, seats_pass_on_in_the_order_of_the_calls);
    tcase_add_test(tests, a_patron_that_blocks_loses_its_seat_and_frees_no_other);
    tcase_add_test(tests, nobody_waits_beyond_the_limit);
    tcase_add_test(tests, the_watcher_admits_those_behind_blocked_patrons);
}
