/* One follower, in a world whose ZooKeeper and leader each say what the test has them say. */
#include "member/follower.h"
#include "unit/suite.h"

#define REFRESH_PERIOD (5 * SECOND)
#define PATIENCE (120 * SECOND)
#define LAYOUT(node, port) \
    "{\"workers\":[{\"node\":\"" node "\",\"host\":\"h\",\"port\":" port ",\"executors\":[[1,1]]}]}"
#define ON_1 LAYOUT("me", "1")
#define ON_2 LAYOUT("me", "2")
#define ELSEWHERE LAYOUT("other", "1")

/* It has one topology, or none if `layout` is NULL. */
typedef struct {
    bool is_up;
    const char *layout;
} Authority;

static struct World {
    Follower *follower;
    Nanos now;
    Authority zookeeper, leader;
    TopologyStatus status;

    int port; /* that was last assigned; 0 for none, and -1 before the first assignment */
    bool is_active;
    int vouched_port;      /* in the last heartbeat */
    unsigned n_vouched[3]; /* heartbeats so far, by that port */
    unsigned n_registrations, n_polls;
} world;

static void begin(void)
{
    world = (struct World){.follower = follower_new("me", REFRESH_PERIOD, PATIENCE),
                           .zookeeper = {true, ON_1},
                           .leader = {true, ON_1},
                           .status = STATUS_ACTIVE,
                           .port = -1};
}

static void end(void)
{
    follower_free(world.follower);
}

static void answer_visit(Authority said)
{
    if (said.is_up)
        follower_on_visit(world.follower, &(Sighting){"t", said.layout, world.status}, said.layout != NULL);
    else
        follower_on_visit_failed(world.follower);
}

static void answer_poll(Authority said)
{
    world.n_polls++;
    if (said.is_up)
        follower_on_poll(world.follower, &(Sighting){"t", said.layout, 0}, said.layout != NULL);
    else
        follower_on_call_failed(world.follower);
}

static void answer_beat(void)
{
    if (!world.leader.is_up) {
        follower_on_call_failed(world.follower);
        return;
    }
    g_autoptr(GArray) vouched = follower_vouched(world.follower, world.now);
    world.vouched_port = vouched->len > 0 ? g_array_index(vouched, Duty, 0).site->port : 0;
    world.n_vouched[world.vouched_port]++;
    follower_on_beat(world.follower);
}

static void take_duties(void)
{
    g_autoptr(GArray) duties = follower_duties(world.follower);
    world.port = duties->len > 0 ? g_array_index(duties, Duty, 0).site->port : 0;
    world.is_active = duties->len > 0 && g_array_index(duties, Duty, 0).is_active;
}

/* Every errand is answered at once. A heartbeat goes first, since that is the order that can do harm. */
static void run(Nanos duration)
{
    Nanos until = world.now + duration;
    for (unsigned steps = 0;; steps++) {
        ck_assert_msg(steps < 10 * (2 + duration / SECOND), "it spins");
        Moves moves = follower_advance(world.follower, world.now);
        if (moves.assigns)
            take_duties();
        if (moves.beats)
            answer_beat();
        if (moves.polls)
            answer_poll(world.leader);
        if (moves.visits)
            answer_visit(world.zookeeper);
        world.n_registrations += moves.registers && world.zookeeper.is_up;
        if (moves.beats || moves.polls || moves.visits)
            continue;
        world.now = MIN(moves.deadline, until);
        if (moves.deadline > until)
            return;
    }
}

static void store(const char *layout, TopologyStatus status)
{
    world.zookeeper.layout = layout;
    world.status = status;
    follower_on_watch(world.follower);
    run(0);
}

static void connect_zookeeper(bool is_up)
{
    world.zookeeper.is_up = is_up;
    follower_on_connection(world.follower, is_up);
}

START_TEST(it_registers_polls_and_beats_at_their_paces_even_with_no_workers)
{
    world.zookeeper.layout = world.leader.layout = NULL;
    run(60 * SECOND - 1);
    ck_assert_int_eq(world.port, 0);
    ck_assert_uint_eq(world.n_registrations, 12);
    ck_assert_uint_eq(world.n_polls, 6);
    ck_assert_uint_eq(world.n_vouched[0], 60);
}
END_TEST

START_TEST(a_watch_is_acted_on_at_once_and_with_no_leader)
{
    world.leader.is_up = false;
    run(SECOND / 2);
    ck_assert(world.port == 1 && world.is_active);
    store(ON_2, STATUS_REBALANCING);
    ck_assert(world.port == 2 && !world.is_active);
    store(ELSEWHERE, STATUS_ACTIVE);
    ck_assert_int_eq(world.port, 0);
    ck_assert_uint_eq(world.n_registrations, 1);
}
END_TEST

START_TEST(a_late_push_or_poll_does_not_undo_what_zookeeper_says)
{
    run(SECOND);
    store(ON_2, STATUS_ACTIVE);
    world.leader.layout = (const char *[]){ON_1, NULL}[_i];
    follower_on_hint(world.follower);
    run(30 * SECOND);
    ck_assert(world.port == 2 && world.vouched_port == 2);
}
END_TEST

START_TEST(without_zookeeper_the_leader_is_followed_before_each_beat)
{
    run(SECOND);
    connect_zookeeper(false);
    run(60 * SECOND);
    ck_assert_uint_ge(world.n_vouched[1], 60);
    unsigned before = world.n_vouched[1];
    world.leader.layout = ON_2;
    run(SECOND);
    ck_assert(world.port == 2 && world.vouched_port == 2 && world.n_vouched[1] == before);
}
END_TEST

START_TEST(silence_and_an_emptied_zookeeper_stop_nothing_until_a_leader_agrees)
{
    run(SECOND);
    world.leader = (Authority){false, NULL};
    connect_zookeeper(false);
    run(600 * SECOND);
    world.zookeeper.layout = NULL;
    connect_zookeeper(true);
    unsigned before = world.n_registrations;
    run(0);
    ck_assert_uint_eq(world.n_registrations, before + 1);
    run(600 * SECOND);
    ck_assert(world.port == 1 && world.is_active);
    world.leader.is_up = true;
    run(SECOND);
    ck_assert_int_eq(world.port, 0);
}
END_TEST

START_TEST(a_removal_counts_at_once_after_a_kill_or_on_the_leaders_word)
{
    run(SECOND / 2);
    world.leader = (Authority){.is_up = _i == 0};
    store(ON_1, _i == 0 ? STATUS_ACTIVE : STATUS_KILLED);
    ck_assert_int_eq(world.port, 1);
    store(NULL, 0);
    ck_assert_int_eq(world.port, 0);
}
END_TEST

START_TEST(after_a_partition_or_a_pause_nothing_that_has_moved_is_vouched_for)
{
    run(SECOND);
    if (_i == 0) {
        world.now += 60 * SECOND;
    } else {
        world.leader.is_up = false;
        connect_zookeeper(false);
        run(4 * SECOND);
    }
    unsigned before = world.n_vouched[1];
    world.zookeeper.layout = ELSEWHERE;
    world.leader = (Authority){true, NULL};
    run(2 * SECOND);
    ck_assert(world.port == 0 && world.n_vouched[1] == before && world.n_vouched[0] > 0);
}
END_TEST

START_TEST(an_answer_that_was_overtaken_is_asked_for_again)
{
    run(SECOND);
    world.now += 60 * SECOND;
    Moves moves = follower_advance(world.follower, world.now);
    ck_assert(moves.visits && moves.polls);
    Authority older = {true, ON_1}, newer = {true, ON_2};
    if (_i == 0) {
        answer_poll(newer);
        answer_visit(older);
    } else {
        answer_visit(newer);
        answer_poll(older);
    }
    moves = follower_advance(world.follower, world.now);
    take_duties();
    ck_assert(world.port == 2 && (_i == 0 ? moves.registers : moves.polls || moves.beats));
}
END_TEST

/* A new leader may reassign whatever the first heartbeat leaves out. */
START_TEST(adopted_workers_are_neither_stopped_nor_left_out_before_their_fate_is_known)
{
    follower_adopt(world.follower, "t");
    world.zookeeper = (Authority){true, NULL};
    world.leader.is_up = false;
    run(60 * SECOND);
    ck_assert_int_eq(world.port, -1);
    world.leader = (Authority){true, (const char *[]){ON_1, NULL}[_i]};
    run(2 * SECOND);
    ck_assert_int_eq(world.port, _i == 0 ? 1 : 0);
    ck_assert(world.n_vouched[world.port] > 0 && world.n_vouched[1 - world.port] == 0);
}
END_TEST

START_TEST(a_topology_waits_for_its_status_and_is_vouched_for_meanwhile)
{
    connect_zookeeper(false);
    run(10 * SECOND);
    ck_assert(world.port == -1 && world.vouched_port == 1);
    connect_zookeeper(true);
    run(0);
    ck_assert(world.port == 1 && world.is_active);
}
END_TEST

START_TEST(a_worker_is_vouched_for_through_restarts_but_not_for_ever)
{
    run(SECOND);
    for (int restart = 0; restart < 3; restart++) {
        follower_set_ailing(world.follower, "t", 1, true, world.now);
        run(PATIENCE - SECOND);
        follower_set_ailing(world.follower, "t", 1, restart == 2, world.now);
    }
    ck_assert_uint_eq(world.n_vouched[0], 0);
    run(2 * SECOND);
    ck_assert(world.port == 1 && world.vouched_port == 0);
    store(ON_2, STATUS_ACTIVE);
    run(SECOND);
    ck_assert_int_eq(world.vouched_port, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_test(tests, it_registers_polls_and_beats_at_their_paces_even_with_no_workers);
    tcase_add_test(tests, a_watch_is_acted_on_at_once_and_with_no_leader);
    tcase_add_loop_test(tests, a_late_push_or_poll_does_not_undo_what_zookeeper_says, 0, 2);
    tcase_add_test(tests, without_zookeeper_the_leader_is_followed_before_each_beat);
    tcase_add_test(tests, silence_and_an_emptied_zookeeper_stop_nothing_until_a_leader_agrees);
    tcase_add_loop_test(tests, a_removal_counts_at_once_after_a_kill_or_on_the_leaders_word, 0, 2);
    tcase_add_loop_test(tests, after_a_partition_or_a_pause_nothing_that_has_moved_is_vouched_for, 0, 2);
    tcase_add_loop_test(tests, an_answer_that_was_overtaken_is_asked_for_again, 0, 2);
    tcase_add_loop_test(tests, adopted_workers_are_neither_stopped_nor_left_out_before_their_fate_is_known, 0,
                        2);
    tcase_add_test(tests, a_topology_waits_for_its_status_and_is_vouched_for_meanwhile);
    tcase_add_test(tests, a_worker_is_vouched_for_through_restarts_but_not_for_ever);
}
