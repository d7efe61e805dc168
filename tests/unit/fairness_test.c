/* Shares, the loop that keeps topologies to them on a modelled machine, and the pacer in simulated time. */
#include "policy/fairness.h"
#include "policy/shares.h"
#include "sim/seeds.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/petition.h"
#include "worker/ration.h"

#include <math.h>

#define MOST 6
#define SLIVERS 4000
#define REPORT_SECS 0.2

static Random chance;

static double between(double low, double high)
{
    return low + (high - low) * random_below(&chance, 1000000) / 1000000;
}

/* ---- Shares ---- */

static size_t draw_stakes(Stake *stakes, double cores)
{
    size_t count = 1 + random_below(&chance, MOST);
    for (size_t i = 0; i < count; i++)
        stakes[i] = (Stake){between(0.1, 5), between(0, 1.2 * cores) * random_below(&chance, 3),
                            random_below(&chance, 2) * between(0, 1.5 / (double)(count + 1)), 0};
    return count;
}

static void deal_slivers(Stake *stakes, size_t count, double cores)
{
    double weights = 0, left = cores;
    for (size_t i = 0; i < count; i++)
        weights += stakes[i].weight;
    for (Stake *each = stakes; each < stakes + count; each++)
        left -= each->cores = fmin(each->wanted, SHARES_LEAST_PART * cores * each->weight / weights);
    while (left > 0) {
        Stake *neediest = NULL;
        double least = INFINITY;
        for (Stake *each = stakes; each < stakes + count; each++) {
            double share = fmax(each->cores / cores, each->memory) / each->weight;
            if (each->cores < each->wanted && share < least) {
                neediest = each;
                least = share;
            }
        }
        if (neediest == NULL)
            return;
        neediest->cores += cores / SLIVERS;
        left -= cores / SLIVERS;
    }
}

START_TEST(shares_are_those_of_dealing_slivers_to_the_neediest_in_any_order)
{
    chance = (Random){1};
    for (int run = 0; run < 300; run++) {
        Stake stakes[MOST], dealt[MOST], reversed[MOST];
        double cores = between(0.5, 64);
        size_t count = draw_stakes(stakes, cores);
        for (size_t i = 0; i < count; i++)
            dealt[i] = reversed[count - 1 - i] = stakes[i];
        shares_divide(stakes, count, cores);
        shares_divide(reversed, count, cores);
        deal_slivers(dealt, count, cores);
        for (size_t i = 0; i < count; i++) {
            if (fabs(stakes[i].cores - dealt[i].cores) > 2 * MOST * cores / SLIVERS ||
                fabs(stakes[i].cores - reversed[count - 1 - i].cores) > 1e-9)
                ck_abort_msg("run %d: %g cores, and not %g", run, stakes[i].cores, dealt[i].cores);
        }
    }
}
END_TEST

START_TEST(memory_counts_against_its_holder_but_does_not_starve_it)
{
    Stake stakes[] = {{1, 8, 0.6, 0}, {1, 8, 0, 0}, {1, 8, 0, 0}};
    shares_divide(stakes, 2, 10);
    ck_assert_double_eq_tol(stakes[0].cores, 4, 1e-6);
    shares_divide(stakes, 3, 12);
    ck_assert_double_eq_tol(stakes[0].cores, 1, 1e-6);
    ck_assert_double_eq_tol(stakes[1].cores, 5.5, 1e-6);
}
END_TEST

/* ---- A machine whose kernel divides cores by threads ---- */

typedef struct {
    double threads;
    double demand; /* in cores */
    double got;
} Load;

static struct {
    double cores;
    double outside_threads; /* of other programs, which never rest */
    double idle;
    size_t count;
    Party parties[MOST];
    Load loads[MOST];
    bool has_paced;
} machine;

static void boot(double cores, uint64_t seed)
{
    chance = (Random){seed};
    memset(&machine, 0, sizeof machine);
    machine.cores = cores;
}

static void add_worker(const char *topology, double weight, double threads, double demand)
{
    machine.parties[machine.count] = (Party){.petition.topology = topology, .usage.weight = weight};
    machine.loads[machine.count++] = (Load){threads, fmin(demand, threads), 0};
}

static double faded(double before, double latest)
{
    double kept = exp(-REPORT_SECS * SECOND / EXERTION_MEMORY);
    return before * kept + latest * between(0.97, 1.03) * (1 - kept);
}

static void run_kernel(void)
{
    Stake stakes[MOST + 1];
    for (size_t i = 0; i < machine.count; i++) {
        double limit = machine.parties[i].portion.own_limit, demand = machine.loads[i].demand;
        stakes[i] = (Stake){machine.loads[i].threads, limit > 0 ? fmin(limit, demand) : demand, 0, 0};
    }
    stakes[machine.count] = (Stake){machine.outside_threads + 1e-6, machine.outside_threads, 0, 0};
    shares_divide(stakes, machine.count + 1, machine.cores);
    double idle = machine.cores - stakes[machine.count].cores;
    for (size_t i = 0; i < machine.count; i++) {
        Load *load = &machine.loads[i];
        Consumption *usage = &machine.parties[i].usage;
        idle -= load->got = stakes[i].cores;
        usage->used = faded(usage->used, load->got);
        usage->wanted = usage->used + load->demand - load->got;
        usage->is_held = load->got < load->demand && load->got >= stakes[i].wanted - 1e-9;
    }
    machine.idle = faded(machine.idle, fmax(idle, 0));
}

/* Each round is also decided with the workers in the opposite order. */
static void run_for(double secs)
{
    for (int round = 0; round < lround(secs / REPORT_SECS); round++) {
        run_kernel();
        Party before[MOST], twins[MOST], *parties[MOST], *reversed[MOST];
        for (size_t i = 0; i < machine.count; i++) {
            before[i] = twins[i] = machine.parties[i];
            parties[i] = &machine.parties[i];
            reversed[machine.count - 1 - i] = &twins[i];
        }
        const Means means = {machine.cores, machine.idle, machine.cores, 0};
        fairness_decide(parties, machine.count, means, REPORT_SECS);
        fairness_decide(reversed, machine.count, means, REPORT_SECS);
        for (size_t i = 0; i < machine.count; i++) {
            const Portion *portion = &parties[i]->portion;
            double fall = portion->limit > 0 ? before[i].portion.limit - portion->limit : 0;
            if (fabs(portion->own_limit - twins[i].portion.own_limit) > 1e-9 ||
                fall > FAIRNESS_RECLAIMED_PART * machine.cores * REPORT_SECS + 1e-9)
                ck_abort_msg("a limit went from %g to %g, or to %g", before[i].portion.own_limit,
                             portion->own_limit, twins[i].portion.own_limit);
            machine.has_paced |= portion->limit > 0;
        }
    }
}

static void expect_fair_shares(uint64_t seed)
{
    Stake fair[MOST];
    double got[MOST] = {0}, lost = 0;
    for (size_t i = 0; i < machine.count; i++)
        fair[i] = (Stake){machine.parties[i].usage.weight, machine.loads[i].demand, 0, 0};
    shares_divide(fair, machine.count, machine.cores);
    run_for(6);
    for (int round = 0; round < 10; round++) {
        run_for(REPORT_SECS);
        for (size_t i = 0; i < machine.count; i++)
            got[i] += machine.loads[i].got / 10;
    }
    for (size_t i = 0; i < machine.count; i++) {
        lost += fair[i].cores - got[i];
        if (fabs(got[i] - fair[i].cores) > fmax(0.1 * fair[i].cores, 0.05 * machine.cores))
            ck_abort_msg("seed %d: topology %zu gets %g cores, and not %g", (int)seed, i, got[i],
                         fair[i].cores);
    }
    if (lost > 0.03 * machine.cores)
        ck_abort_msg("seed %d: %g cores go unused", (int)seed, lost);
}

START_TEST(topologies_come_to_their_shares_as_they_arrive_and_change)
{
    static const char *const names[MOST] = {"f", "a", "d", "c", "e", "b"};
    Seeds seeds = seeds_choose(60);
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        boot(2 << seed % 5, seed);
        for (size_t i = 0; i < 2 + seed % (MOST - 1); i++) {
            add_worker(names[i], between(0.5, 4), ceil(between(0, 4 * machine.cores)), machine.cores);
            expect_fair_shares(seed);
        }
        for (int change = 0; change < 4; change++) {
            Load *load = &machine.loads[random_below(&chance, (uint32_t)machine.count)];
            load->demand = fmin(load->threads, random_below(&chance, 3) * between(0, machine.cores / 2));
            expect_fair_shares(seed);
        }
    }
}
END_TEST

START_TEST(nobody_is_paced_alone_with_room_or_beside_an_equal)
{
    boot(4, 1);
    add_worker("a", 0.01, 16, 16);
    add_worker("a", 0.01, 16, 16);
    machine.outside_threads = 8;
    run_for(10);
    add_worker("idle", 1000, 4, 0.001);
    run_for(10);
    ck_assert(!machine.has_paced);

    boot(4, 1);
    add_worker("a", 1, 16, 2.8);
    add_worker("b", 100, 1, 1);
    run_for(10);
    ck_assert(!machine.has_paced);

    boot(4, 1);
    add_worker("a", 2, 8, 8);
    add_worker("b", 2, 8, 8);
    run_for(10);
    ck_assert(!machine.has_paced);
}
END_TEST

START_TEST(what_other_programs_leave_is_divided_by_weight)
{
    boot(8, 1);
    machine.outside_threads = 4;
    add_worker("a", 1, 16, 16);
    add_worker("b", 3, 8, 8);
    run_for(30);
    ck_assert_double_eq_tol(machine.loads[1].got / machine.loads[0].got, 3, 0.3);
    ck_assert_double_gt(machine.loads[0].got + machine.loads[1].got, 5);
}
END_TEST

START_TEST(more_workers_earn_no_larger_share_and_lend_to_each_other)
{
    boot(8, 1);
    add_worker("a", 1, 8, 8);
    add_worker("b", 1, 8, 8);
    add_worker("a", 1, 8, 8);
    add_worker("a", 1, 8, 0.5);
    run_for(10);
    ck_assert_double_eq_tol(machine.loads[1].got, 4, 0.2);
    ck_assert_double_eq_tol(machine.loads[0].got, 1.75, 0.1);
    ck_assert_double_eq_tol(machine.loads[3].got, 0.5, 0.01);
}
END_TEST

START_TEST(lanes_are_granted_within_shares_even_to_a_worker_that_reports_no_usage)
{
    Claim claims[3];
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++)
        claims[i] = (Claim){
            .load = 4, .backlog = 28, .cpu_share = 1, .lanes = 4, .most_lanes = 32, .is_behind = true};
    Party old = {.petition = {"old", .claims = claims, .n_claims = 2}};
    Party heavy = {.petition = {"heavy", .claims = claims + 2, .n_claims = 1}, .usage = {3, 4, .wanted = 4}};
    fairness_decide((Party *[]){&old, &heavy}, 2, (Means){16, 0, 16, 0}, REPORT_SECS);
    grants_decide((Petition *[]){&old.petition, &heavy.petition}, 2, (Budget){16, 1000});
    ck_assert(claims[0].grant.lanes == 2 && claims[1].grant.lanes == 2 && claims[2].grant.lanes == 12);
    ck_assert(heavy.portion.is_short && heavy.portion.due > 11.99 && old.portion.limit == 0);
}
END_TEST

START_TEST(usage_and_portions_survive_the_link_and_may_be_absent)
{
    g_autoptr(json_object) body = json_object_new_object();
    ck_assert(petition_read_usage(body).weight == 0 && petition_read_portion(body).own_limit == 0);
    petition_add_usage(body, (Consumption){3, 0.5, 2, 4e9, true});
    petition_add_portion(body, (Portion){8, 2, 1.5, true, 1.75, 0.25});
    g_autoptr(json_object) heard = conf_parse(conf_text(body), NULL);
    g_autoptr(json_object) again = json_object_new_object();
    petition_add_usage(again, petition_read_usage(heard));
    petition_add_portion(again, petition_read_portion(heard));
    ck_assert_str_eq(conf_text(again), conf_text(body));
}
END_TEST

/* ---- The pacer ---- */

#define MOST_LANES 32

static Rig rig;
static Nanos clocks[MOST_LANES + 2]; /* by task */

static Nanos read_clock(const Task *task)
{
    return clocks[task->id];
}

static void start_pacing(double cores)
{
    memset(clocks, 0, sizeof clocks);
    rig_start(&rig, 1);
    rig.engine->pacer.read_clock = read_clock;
    pacer_set(&rig.engine->pacer, cores);
}

static const struct {
    int lanes;
    double cores;
    Nanos turn;
    Nanos waiting; /* of that, off the core */
} pacings[] = {
    {1, 0.25, MILLISECOND, 0},
    {MOST_LANES, 0.5, MILLISECOND, 0},
    {8, 2.5, 50 * MICROSECOND, 0},
    {4, 1, 20 * MILLISECOND, 0},
    {MOST_LANES, 2, 10 * MILLISECOND, 9 * MILLISECOND},
};

/* Every lane has a core to itself, and a spout that never runs dry. */
START_TEST(lanes_keep_to_the_rate_in_equal_parts_with_short_pauses)
{
    const int n_lanes = pacings[_i].lanes;
    const Nanos cost = pacings[_i].turn - pacings[_i].waiting, span = 5 * SECOND;
    rig_init(&rig, "{\"topology.acker.executors\": 0}");
    rig_add(&rig, "source", true, n_lanes, NULL);
    start_pacing(pacings[_i].cores);
    Work works[MOST_LANES] = {0};
    Nanos wake_at[MOST_LANES] = {0}, longest_pause = 0;
    for (Nanos now = SECOND; now < SECOND + span;) {
        int next = 0;
        for (int i = 1; i < n_lanes; i++)
            next = wake_at[i] < wake_at[next] ? i : next;
        now = MAX(now, wake_at[next]);
        Work *work = &works[next];
        if (work->task != NULL) {
            clocks[work->task->id] += work->kind == WORK_POLL ? cost : 0;
            work_done(work, 1, false, now);
        }
        wake_at[next] = NEVER;
        if (lane_next(rig.engine->lanes->pdata[next], now, work, &wake_at[next])) {
            wake_at[next] = now + pacings[_i].turn;
        } else {
            work->task = NULL;
            longest_pause = MAX(longest_pause, wake_at[next] - now);
        }
    }
    double part = pacings[_i].cores / n_lanes;
    for (int i = 0; i < n_lanes; i++)
        ck_assert_double_eq_tol((double)clocks[rig_task(&rig, "source", (uint32_t)i)->id] / (double)span,
                                part, 0.05 * part);
    ck_assert_double_le((double)longest_pause, (double)MAX(cost, PACER_QUANTUM) / part);
    rig_clear(&rig);
}
END_TEST

static WorkKind take_turn(Lane *lane, Nanos now)
{
    Work work;
    if (!lane_next(lane, now, &work, &(Nanos){NEVER}))
        return WORK_LEAVE;
    if (work.task != NULL)
        work_done(&work, 1, false, now);
    return work.kind;
}

START_TEST(a_held_bolt_gets_ticks_errands_and_its_stop_and_counts_as_delayed)
{
    rig_init(&rig, "{}");
    rig_add(&rig, "source", true, 1, NULL);
    rig_subscribe(rig_add(&rig, "count", false, 1, "{\"topology.tick.tuple.freq.secs\": 1}"), "source",
                  GROUPING_SHUFFLE);
    start_pacing(0.1);
    Task *task = rig_task(&rig, "count", 0);
    Lane *lane = task->shard.home;
    ck_assert_int_eq(take_turn(lane, SECOND), WORK_START);
    Outbox source;
    Buffer values = {0};
    outbox_init(&source, rig_task(&rig, "source", 0), (CustomGrouper){0});
    const Emission emission = {component_stream(source.task->component, "default"),
                               rig_pack(&values, "[1, 2]"), 0};
    for (int i = 0; i < 3; i++)
        outbox_emit(&source, &emission, NULL, 0, SECOND, NULL);
    outbox_flush(&source, false, SECOND);

    ck_assert_int_eq(take_turn(lane, 1500 * MILLISECOND), WORK_TUPLES);
    clocks[task->id] += 100 * MILLISECOND;
    rig.engine->pacer.queue_ends = 1500 * MILLISECOND;
    ck_assert_int_eq(take_turn(lane, 1600 * MILLISECOND), WORK_LEAVE);
    Exertions *exertions = exertions_new();
    ck_assert_int_eq(exertions_of(exertions, lane->executor).delayed, 900 * MILLISECOND);
    ck_assert_int_eq(take_turn(lane, 2 * SECOND), WORK_TICK);
    task_request_errand(task);
    ck_assert_int_eq(take_turn(lane, 2 * SECOND), WORK_ERRAND);
    ck_assert_int_eq(take_turn(lane, 2499 * MILLISECOND), WORK_LEAVE);
    ck_assert_int_eq(take_turn(lane, 2500 * MILLISECOND), WORK_TUPLES);
    clocks[task->id] += 100 * MILLISECOND;
    ck_assert_int_eq(take_turn(lane, 2600 * MILLISECOND), WORK_LEAVE);
    engine_stop(rig.engine);
    ck_assert_int_eq(take_turn(lane, 2600 * MILLISECOND), WORK_STOP);
    exertions_free(exertions);
    buffer_clear(&values);
    outbox_clear(&source);
    rig_clear(&rig);
}
END_TEST

START_TEST(a_limit_lapses_unless_it_is_renewed)
{
    rig_init(&rig, "{}");
    rig_add(&rig, "source", true, 1, NULL);
    rig_start(&rig, 1);
    Exertions *exertions = exertions_new();
    Ration *ration = ration_new(rig.engine, exertions, rig.conf, SECOND);
    const Portion portion = {2, 1, 0.5, true, 0.5, 0.5};
    ration_obey(ration, portion, SECOND);
    ration_obey(ration, portion, RATION_LEASE);
    ration_advance(ration, RATION_LEASE + 2 * SECOND);
    ck_assert(rig.engine->pacer.is_on);
    rig_capture_log();
    ration_advance(ration, 2 * RATION_LEASE);
    g_autofree char *log = rig_take_log();
    ck_assert(!rig.engine->pacer.is_on);
    ck_assert_contains(log, "no longer held to its share");
    ration_free(ration);
    exertions_free(exertions);
    rig_clear(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, shares_are_those_of_dealing_slivers_to_the_neediest_in_any_order);
    tcase_add_test(tests, memory_counts_against_its_holder_but_does_not_starve_it);
    tcase_add_test(tests, topologies_come_to_their_shares_as_they_arrive_and_change);
    tcase_add_test(tests, nobody_is_paced_alone_with_room_or_beside_an_equal);
    tcase_add_test(tests, what_other_programs_leave_is_divided_by_weight);
    tcase_add_test(tests, more_workers_earn_no_larger_share_and_lend_to_each_other);
    tcase_add_test(tests, lanes_are_granted_within_shares_even_to_a_worker_that_reports_no_usage);
    tcase_add_test(tests, usage_and_portions_survive_the_link_and_may_be_absent);
    tcase_add_loop_test(tests, lanes_keep_to_the_rate_in_equal_parts_with_short_pauses, 0,
                        G_N_ELEMENTS(pacings));
    tcase_add_test(tests, a_held_bolt_gets_ticks_errands_and_its_stop_and_counts_as_delayed);
    tcase_add_test(tests, a_limit_lapses_unless_it_is_renewed);
}
