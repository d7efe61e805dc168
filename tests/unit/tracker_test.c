#include "base/random.h"
#include "engine/tracker.h"
#include "unit/suite.h"

#include <glib.h>
#include <stdbool.h>

#define TIMEOUT (30 * SECOND)

static Tracker tracker;
static Buffer outcomes;

static void set_up(void)
{
    tracker_init(&tracker, TIMEOUT, NULL);
}

static void tear_down(void)
{
    tracker_clear(&tracker);
    buffer_clear(&outcomes);
}

static void tell(NoteKind kind, uint64_t counter, uint64_t edges, Nanos now)
{
    Note note = {.root = root_make(3, counter), .edges = edges, .kind = kind, .message = (uint32_t)counter};
    tracker_advance(&tracker, &note, 1, now, &outcomes);
}

static void expect_only(uint32_t message, OutcomeKind kind)
{
    ck_assert_uint_eq(BUFFER_COUNT(&outcomes, Outcome), 1);
    ck_assert_uint_eq(BUFFER_ITEMS(&outcomes, Outcome)->message, message);
    ck_assert_uint_eq(BUFFER_ITEMS(&outcomes, Outcome)->kind, kind);
    outcomes.length = 0;
}

START_TEST(a_tree_is_acked_when_all_its_edges_are_in_whatever_order)
{
    tell(NOTE_BIRTH, 1, 0xA, 0);
    tell(NOTE_ACK, 1, 0xB0, 0);
    tell(NOTE_ACK, 1, 0xA ^ 0xB0 ^ 0xC00, 0);
    ck_assert_uint_eq(outcomes.length, 0);
    tell(NOTE_ACK, 1, 0xC00, 0);
    expect_only(1, OUTCOME_ACKED);
    tell(NOTE_BIRTH, 2, 0, 0);
    expect_only(2, OUTCOME_ACKED);
}
END_TEST

START_TEST(a_tree_fails_once_and_later_notes_are_ignored)
{
    tell(NOTE_BIRTH, 1, 0xA, 0);
    tell(NOTE_FAIL, 1, 0, 0);
    expect_only(1, OUTCOME_FAILED);
    tell(NOTE_FAIL, 1, 0, 0);
    tell(NOTE_ACK, 1, 0xA, 2 * TIMEOUT);
    ck_assert_uint_eq(outcomes.length, 0);
}
END_TEST

START_TEST(an_ack_must_match_the_whole_root)
{
    tell(NOTE_BIRTH, 1, 0xA, 0);
    tell(NOTE_ACK, 1 + ((uint64_t)1 << 40), 0xA, 0);
    ck_assert_uint_eq(tracker_pending(&tracker), 1);
}
END_TEST

START_TEST(a_reset_renews_the_time_out_and_an_ack_does_not)
{
    tell(NOTE_BIRTH, 1, 0xA, 0);
    tell(NOTE_BIRTH, 2, 0xA, SECOND);
    tell(NOTE_RESET_TIMEOUT, 1, 0, 2 * SECOND);
    tell(NOTE_ACK, 2, 0xB, TIMEOUT + SECOND - 1);
    ck_assert_uint_eq(outcomes.length, 0);
    ck_assert_int_eq(tracker_deadline(&tracker), TIMEOUT + SECOND);
    tracker_advance(&tracker, NULL, 0, TIMEOUT + SECOND, &outcomes);
    expect_only(2, OUTCOME_TIMED_OUT);
    ck_assert_int_eq(tracker_deadline(&tracker), TIMEOUT + 2 * SECOND);
}
END_TEST

START_TEST(an_ack_that_waited_for_a_stalled_spout_beats_the_time_out)
{
    tell(NOTE_BIRTH, 1, 0xA, 0);
    tell(NOTE_ACK, 1, 0xA, 2 * TIMEOUT);
    expect_only(1, OUTCOME_ACKED);
}
END_TEST

START_TEST(the_ledger_agrees_with_a_plain_list)
{
    Random random = {5};
    Ledger ledger;
    ledger_init(&ledger, sizeof(LedgerEntry));
    g_autoptr(GArray) by_age = g_array_new(false, false, sizeof(uint64_t));
    uint64_t next_key = 0;
    for (Nanos step = 0; step < 30000; step++) {
        uint32_t choice = by_age->len == 0 ? 0 : random_below(&random, 20);
        uint32_t place = random_below(&random, by_age->len);
        uint64_t key =
            choice < 10 ? (next_key += 1 + 1023 * (choice == 0)) : g_array_index(by_age, uint64_t, place);
        LedgerEntry *entry = ledger_find(&ledger, key);
        if ((entry == NULL) != (choice < 10))
            ck_abort_msg("key %" G_GUINT64_FORMAT " is wrongly present or absent", key);
        if (choice < 10)
            ledger_add(&ledger, key, step);
        else if (choice < 19)
            ledger_remove(&ledger, entry);
        else
            ledger_renew(&ledger, entry, step);
        if (choice >= 10)
            g_array_remove_index(by_age, place);
        if (choice < 10 || choice == 19)
            g_array_append_val(by_age, key);
    }
    ck_assert_uint_gt(by_age->len, 1000);
    for (unsigned i = 0; i < by_age->len; i++) {
        LedgerEntry *oldest = ledger_oldest(&ledger);
        ck_assert_uint_eq(oldest->key, g_array_index(by_age, uint64_t, i));
        ledger_remove(&ledger, oldest);
    }
    ck_assert_ptr_null(ledger_oldest(&ledger));
    ledger_clear(&ledger);
}
END_TEST

#define N_PLANTED 4000

/* The model of a forest: each root's `since`, or 0. */
static Nanos ages[N_PLANTED];

static void check_walked(void *count, Tree *tree)
{
    ck_assert(tree->since == ages[tree->message]);
    ++*(uint32_t *)count;
}

/* The counter wraps in the first case. Some trees outlive many, and some are born out of turn. */
START_TEST(the_forest_agrees_with_a_plain_list)
{
    Random random = {(uint64_t)_i};
    uint64_t base = _i == 0 ? -(uint64_t)(N_PLANTED / 2) : random_next(&random);
    uint32_t reach = _i % 2 == 0 ? 8 : 300;
    Forest forest;
    forest_init(&forest);
    uint32_t n_pending = 0;
    Nanos now = 0;
    for (uint32_t next = 0; next < N_PLANTED; next++) {
        uint32_t born = next % 50 < 2 ? next ^ 1 : next;
        uint64_t root = root_make(3, base + born);
        *forest_plant_row(&forest, root, &(uint32_t){1}, ++now) =
            (Tree){.root = root, .since = now, .message = born};
        ages[born] = now;
        n_pending++;
        for (int i = 0; i < 4; i++) {
            uint32_t place = next - random_below(&random, i == 0 ? next + 1 : MIN(next + 1, reach));
            Tree *tree = forest_find(&forest, root_make(3, base + place));
            if ((tree != NULL) != (ages[place] != 0) || (tree != NULL && tree->message != place))
                ck_abort_msg("tree %u is lost, or back", place);
            if (tree != NULL && random_below(&random, 20) == 0) {
                forest_renew(&forest, tree, ages[place] = ++now);
            } else if (tree != NULL) {
                forest_remove(&forest, tree);
                ages[place] = 0;
                n_pending--;
            }
        }
    }
    uint32_t n_walked = 0;
    forest_walk(&forest, check_walked, &n_walked);
    ck_assert_uint_eq(n_walked, n_pending);
    ck_assert_uint_eq(forest_count(&forest), n_pending);
    ck_assert_uint_le(forest.mask, 4 * reach + 16);
    Nanos before = 0;
    for (Tree *oldest; (oldest = forest_oldest(&forest)) != NULL; n_pending--) {
        ck_assert_int_gt(oldest->since, before);
        before = oldest->since;
        forest_remove(&forest, oldest);
    }
    ck_assert_uint_eq(n_pending, 0);
    forest_clear(&forest);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_tree_is_acked_when_all_its_edges_are_in_whatever_order);
    tcase_add_test(tests, a_tree_fails_once_and_later_notes_are_ignored);
    tcase_add_test(tests, an_ack_must_match_the_whole_root);
    tcase_add_test(tests, a_reset_renews_the_time_out_and_an_ack_does_not);
    tcase_add_test(tests, an_ack_that_waited_for_a_stalled_spout_beats_the_time_out);
    tcase_add_loop_test(tests, the_forest_agrees_with_a_plain_list, 0, 6);
    tcase_add_test(tests, the_ledger_agrees_with_a_plain_list);
}
