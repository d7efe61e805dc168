/* Real engines and choruses on random graphs, while sources stall, links are cut, and a replica's code or
 * worker dies. Each bolt's output depends on the order of all its input. A sink must see just what it sees in
 * a run with no failure and other delays, and one that watches must never be kept waiting by a source. */
#include "availability/chorus.h"
#include "engine/timing.h"
#include "sim/seeds.h"
#include "unit/rig.h"
#include "unit/suite.h"

#define N_RANKS 6
#define WESTS_RANK (N_RANKS - 1) /* has only that spout, which sends the same again after a restart */
#define N_REPLICATING 3          /* the first ranks, which have nothing but replicas */
#define MOST_TASKS 16
#define N_EPOCHS 60
#define PERIOD (20 * MILLISECOND)
#define BOUND (200 * MILLISECOND)
#define LAST_FAULT (N_EPOCHS * PERIOD)
#define LONGEST_RUN (60 * SECOND)

typedef enum {
    FAULTS_NONE,
    FAULTS_STALLS,
    FAULTS_ALL,
} Faults;

typedef struct {
    Task *task;
    Outbox outbox;
    uint64_t hash; /* a bolt's state */
    Nanos stalled_until;
} Actor;

typedef struct {
    Engine *engine;
    Chorus *chorus;
    Actor actors[MOST_TASKS];
} Worker;

typedef struct {
    GArray *values;
    unsigned n_stable; /* of those, while it is tentative */
    enum {
        SEES_STABLE,
        SEES_TENTATIVE,
        SEES_CORRECTIONS
    } sees;
    Nanos heard_at;
    Nanos longest_pause;
} Sink;

static struct {
    Random random;
    uint64_t seed;
    Faults faults;
    Rig rig;
    uint32_t homes[MOST_TASKS];
    size_t buffer_limit;
    Worker workers[N_RANKS];
    GQueue letters[N_RANKS][N_RANKS];
    bool is_linked[N_RANKS][N_RANKS];
    Nanos cut_until[N_RANKS][N_RANKS];
    bool has_lost_state; /* or a replica has been left behind */
    Sink archive;
    Sink screen;
    Buffer scratch;
    Nanos now;
} w;

static struct {
    unsigned n_undos;
    unsigned n_complaints;
} totals;

#define CHECK(condition) ck_assert_msg(condition, "seed %" G_GUINT64_FORMAT ": " #condition, w.seed)

static uint32_t draw(uint32_t bound)
{
    return random_below(&w.random, bound);
}

static Nanos read_clock(void)
{
    return w.now;
}

/* ---- The components ---- */

static void emit(Actor *actor, uint64_t value)
{
    g_autofree char *json = g_strdup_printf("[%u, %u]", (unsigned)(value % 7), (unsigned)(value % 1000003));
    const Emission emission = {component_stream(actor->task->component, "default"),
                               rig_pack(&w.scratch, json), 0};
    ck_assert(outbox_emit(&actor->outbox, &emission, NULL, 0, w.now, NULL));
}

static bool poll_spout(Actor *actor)
{
    Timing *timing = actor->task->timing;
    uint64_t epoch = timing->current.epoch;
    if (epoch == N_EPOCHS || w.now < MAX(actor->stalled_until, (Nanos)epoch * PERIOD))
        return false;
    Random contents = {w.seed + epoch * MOST_TASKS + actor->task->id};
    for (uint32_t n = 1 + random_below(&contents, 3); n > 0; n--)
        emit(actor, random_next(&contents));
    for (uint32_t i = 0; i < actor->task->n_channels; i++)
        if (actor->outbox.open[i] != NULL)
            timing_mark(timing, actor->outbox.open[i]);
    ck_assert(timing_advance(timing, epoch + 1, NULL));
    timing_set_sending(timing, timing->current);
    return true;
}

static void take_notice(Sink *sink, Span notice)
{
    if (span_is(notice, "tentative")) {
        CHECK(sink->sees == SEES_STABLE);
        sink->sees = SEES_TENTATIVE;
        sink->n_stable = sink->values->len;
    } else if (span_is(notice, "undo")) {
        CHECK(sink->sees == SEES_TENTATIVE);
        sink->sees = SEES_CORRECTIONS;
        g_array_set_size(sink->values, sink->n_stable);
        totals.n_undos++;
    } else {
        CHECK(sink->sees == SEES_CORRECTIONS);
        sink->sees = SEES_STABLE;
    }
}

static void take_result(Sink *sink, const Task *task, const Value *values)
{
    if (value_item(values, 0)->type == VALUE_TEXT) {
        take_notice(sink, value_span(value_item(values, 0)));
        return;
    }
    CHECK(task->timing->is_tentative == (sink->sees == SEES_TENTATIVE));
    g_array_append_vals(sink->values, &(int64_t){value_integer(value_item(values, 1))}, 1);
    if (w.now < LAST_FAULT)
        sink->longest_pause = MAX(sink->longest_pause, w.now - sink->heard_at);
    sink->heard_at = w.now;
}

static uint32_t execute(Actor *actor, const Work *work)
{
    const char *id = actor->task->component->id;
    uint32_t used = 1 + draw(work->count);
    for (const Row *row = batch_row(work->batch, work->first), *end = row + used; row < end; row++) {
        const Value *values = batch_values(work->batch, row);
        if (g_str_equal(id, "archive") || g_str_equal(id, "screen")) {
            take_result(id[0] == 'a' ? &w.archive : &w.screen, actor->task, values);
            continue;
        }
        actor->hash = actor->hash * 31 + (uint64_t)value_integer(value_item(values, 1));
        emit(actor, actor->hash);
        if (actor->hash % 5 == 0)
            ck_assert(timing_notify_at(actor->task->timing,
                                       (Time){.epoch = work->time.epoch + actor->hash % 3}, NULL));
    }
    return used;
}

static bool step_actor(Actor *actor)
{
    Work work;
    if (!work_next(actor->task, w.now, &work, &(Nanos){NEVER}))
        return false;
    uint32_t used = 0;
    if (work.kind == WORK_TUPLES) {
        used = execute(actor, &work);
    } else if (work.kind == WORK_POLL) {
        used = poll_spout(actor);
    } else if (work.kind == WORK_NOTIFY) {
        emit(actor, actor->hash += work.time.epoch);
    } else if (work.kind == WORK_FLUSH || work.kind == WORK_SNAPSHOT) {
        outbox_flush(&actor->outbox, work.aged, w.now);
        if ((used = work.count) != SNAPSHOT_NONE)
            work_save(&work, (Span){(const char *)&actor->hash, sizeof actor->hash});
    } else if (work.kind == WORK_RESTORE) {
        memcpy(&actor->hash, work.piece.start, sizeof actor->hash);
    } else if (work.kind == WORK_RESET) {
        outbox_drop(&actor->outbox);
        actor->hash = 0;
    }
    work_done(&work, used, work.kind == WORK_POLL && used == 0, w.now);
    if (work.kind == WORK_POLL && actor->task->timing->current.epoch == N_EPOCHS)
        work_finish(actor->task);
    return true;
}

/* ---- Workers and links ---- */

static void complain(void *context, const Task *task, const char *message)
{
    (void)context;
    ck_assert_msg(strstr(message, "it has reached the") != NULL, "seed %" G_GUINT64_FORMAT ": %s: %s", w.seed,
                  task->component->id, message);
    w.has_lost_state |= strstr(message, "keeps no more") != NULL;
    totals.n_complaints++;
}

static void start_worker(uint32_t rank)
{
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(TaskRange));
    g_autoptr(GArray) guests = g_array_new(false, false, sizeof(TaskRange));
    for (uint32_t id = 1; id <= w.rig.topology->n_tasks; id++)
        if (w.homes[id] < N_RANKS)
            g_array_append_vals(w.homes[id] == rank ? own : guests, &(TaskRange){id, 1}, 1);
    Worker *worker = &w.workers[rank];
    *worker = (Worker){.engine = engine_new(w.rig.topology, w.rig.conf,
                                            (EngineOptions){.executors = own, .guests = guests}, NULL)};
    const ChorusOptions options = {N_RANKS,    rank,     w.homes, w.buffer_limit, random_next(&w.random) | 1,
                                   read_clock, complain, NULL};
    worker->chorus = chorus_new(worker->engine, &options, NULL);
    engine_set_active(worker->engine, true);
    for (uint32_t id = 1; id <= w.rig.topology->n_tasks; id++) {
        worker->actors[id].task = worker->engine->tasks[id];
        if (worker->actors[id].task != NULL)
            outbox_init(&worker->actors[id].outbox, worker->actors[id].task, (CustomGrouper){0});
    }
}

static void end_worker(uint32_t rank)
{
    Worker *worker = &w.workers[rank];
    for (Actor *actor = worker->actors; actor < worker->actors + MOST_TASKS; actor++)
        if (actor->task != NULL)
            outbox_clear(&actor->outbox);
    chorus_free(worker->chorus);
    engine_free(worker->engine);
}

static void set_link(uint32_t one, uint32_t other, bool is_up)
{
    const uint32_t ends[] = {one, other};
    for (int end = 0; end < 2 && one != other && w.is_linked[ends[end]][ends[!end]] != is_up; end++) {
        w.is_linked[ends[end]][ends[!end]] = is_up;
        g_queue_clear_full(&w.letters[ends[end]][ends[!end]], (GDestroyNotify)g_bytes_unref);
        chorus_hear_link(w.workers[ends[end]].chorus, ends[!end], is_up);
    }
}

/* A link that is cut is silent for a while before it is found to be lost. */
static void carry(uint32_t from, uint32_t to)
{
    if (w.now < w.cut_until[MIN(from, to)][MAX(from, to)]) {
        if (draw(400) == 0)
            set_link(from, to, false);
        return;
    }
    set_link(from, to, true);
    Span letters = chorus_take_letters(w.workers[from].chorus, to);
    if (letters.length > 0)
        g_queue_push_tail(&w.letters[from][to], g_bytes_new(letters.start, letters.length));
    while (!g_queue_is_empty(&w.letters[from][to]) && draw(4) > 0) {
        g_autoptr(GBytes) run = g_queue_pop_head(&w.letters[from][to]);
        CHECK(chorus_receive_letters(w.workers[to].chorus, from,
                                     (Span){g_bytes_get_data(run, NULL), g_bytes_get_size(run)}));
    }
}

/* Only once, for there may be just one other replica. */
static void lose_state(void)
{
    uint32_t rank = draw(4) > 0 ? draw(N_REPLICATING) : WESTS_RANK;
    Task *task =
        w.workers[rank]
            .engine->tasks[topology_component(w.rig.topology, draw(2) ? "first" : "second")->first_task];
    w.has_lost_state = true;
    if (task->started && draw(2) == 0) {
        task_lose(task);
        return;
    }
    for (uint32_t other = 0; other < N_RANKS; other++)
        set_link(rank, other, false);
    end_worker(rank);
    start_worker(rank);
}

/* The spout `north` never stalls. */
static void inject_fault(void)
{
    Nanos until = w.now + (Nanos)draw(5 * BOUND / MILLISECOND) * MILLISECOND;
    uint32_t kind = w.faults == FAULTS_ALL ? draw(4) : 0;
    uint32_t id = topology_component(w.rig.topology, draw(2) ? "east" : "west")->first_task;
    uint32_t one = draw(N_RANKS), other = draw(N_RANKS);
    if (kind == 0)
        w.workers[w.homes[id]].actors[id].stalled_until = until;
    else if (kind < 3)
        w.cut_until[MIN(one, other)][MAX(one, other)] = until;
    else if (!w.has_lost_state)
        lose_state();
}

/* ---- A run ---- */

static void build_graph(void)
{
    Random shape = {w.seed};
    g_autofree char *conf = g_strdup_printf(
        "{\"bora.time.inputs\": {\"north\": \"code\", \"east\": \"code\", \"west\": \"code\"}, "
        "\"bora.recovery.state\": \"snapshot\", \"bora.availability.delay.millis\": %d, "
        "\"bora.availability.bolts\": {\"first\": %u, \"second\": 2}}",
        (int)(BOUND / MILLISECOND), 2 + random_below(&shape, 2));
    rig_init(&w.rig, conf);
    for (const char *const *id = LIST("north", "east", "west"); *id != NULL; id++)
        rig_add(&w.rig, *id, true, 1, NULL);
    rig_subscribe(rig_add(&w.rig, "plain", false, 1, NULL), "east", GROUPING_SHUFFLE);
    Component *first = rig_add(&w.rig, "first", false, 1 + (int)random_below(&shape, 2), NULL);
    Component *second = rig_add(&w.rig, "second", false, 1, NULL);
    Component *screen = rig_add(&w.rig, "screen", false, 1, NULL);
    rig_subscribe(first, "north", GROUPING_FIELDS);
    rig_subscribe(first, "plain", GROUPING_FIELDS);
    rig_subscribe(random_below(&shape, 2) ? first : second, "west", GROUPING_FIELDS);
    rig_subscribe(second, "first", GROUPING_FIELDS);
    rig_subscribe(rig_add(&w.rig, "archive", false, 1, NULL), "second", GROUPING_SHUFFLE);
    rig_subscribe(screen, "second", GROUPING_SHUFFLE);
    topology_add_stream(second, AVAILABILITY_STREAM, LIST("notice", "epoch"), false);
    topology_add_input(screen, "second", AVAILABILITY_STREAM, GROUPING_ALL, NULL);
    rig_start(&w.rig, w.seed);
    for (uint32_t id = 1; id <= w.rig.topology->n_tasks; id++) {
        const Component *component = topology_component_of_task(w.rig.topology, id);
        w.homes[id] = component->is_system  ? N_RANKS
                      : component == first  ? 0
                      : component == second ? 1
                      : g_str_equal(component->id, "west")
                          ? WESTS_RANK
                          : N_REPLICATING + random_below(&shape, WESTS_RANK - N_REPLICATING);
    }
}

static bool take_step(void)
{
    bool is_at_rest = true;
    w.now += MILLISECOND;
    if (w.faults != FAULTS_NONE && w.now < LAST_FAULT && draw(150) == 0)
        inject_fault();
    for (uint32_t rank = 0; rank < N_RANKS; rank++) {
        Worker *worker = &w.workers[rank];
        chorus_advance(worker->chorus);
        for (Actor *actor = worker->actors; actor < worker->actors + MOST_TASKS; actor++)
            for (uint32_t n = draw(40); actor->task != NULL && n > 0 && step_actor(actor);)
                n--;
        for (uint32_t other = 0; other < N_RANKS; other++)
            if (other != rank)
                carry(rank, other);
        is_at_rest &= chorus_is_at_rest(worker->chorus);
    }
    return !is_at_rest || w.screen.sees != SEES_STABLE;
}

static bool are_equal(const GArray *one, const GArray *other)
{
    return one->len == other->len && memcmp(one->data, other->data, one->len * sizeof(int64_t)) == 0;
}

/* Returns what the archive has got. */
static GArray *run(uint64_t seed, Faults faults)
{
    memset(&w, 0, sizeof w);
    w.seed = seed;
    w.random.state = seed * 3 + faults;
    w.faults = faults;
    w.buffer_limit = faults == FAULTS_ALL && draw(2) ? 3000 : SIZE_MAX;
    w.archive.values = g_array_new(false, false, sizeof(int64_t));
    w.screen.values = g_array_new(false, false, sizeof(int64_t));
    build_graph();
    for (uint32_t rank = 0; rank < N_RANKS; rank++)
        start_worker(rank);
    while (take_step())
        CHECK(w.now < LONGEST_RUN);
    CHECK(w.archive.values->len > N_EPOCHS && are_equal(w.archive.values, w.screen.values));
    CHECK(faults == FAULTS_ALL || w.screen.longest_pause <= BOUND);
    for (uint32_t rank = 0; rank < N_RANKS; rank++) {
        for (uint32_t other = 0; other < N_RANKS; other++)
            g_queue_clear_full(&w.letters[rank][other], (GDestroyNotify)g_bytes_unref);
        end_worker(rank);
    }
    g_array_unref(w.screen.values);
    buffer_clear(&w.scratch);
    rig_clear(&w.rig);
    return w.archive.values;
}

START_TEST(stable_results_are_those_of_a_run_with_no_failure)
{
    Seeds seeds = seeds_choose(20);
    rig_capture_log();
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        unsigned n_undos = totals.n_undos;
        g_autoptr(GArray) calm = run(seed, FAULTS_NONE);
        CHECK(totals.n_undos == n_undos);
        g_autoptr(GArray) stalled = run(seed, FAULTS_STALLS);
        g_autoptr(GArray) harmed = run(seed, FAULTS_ALL);
        CHECK(are_equal(calm, stalled) && are_equal(calm, harmed));
    }
    g_free(rig_take_log());
    ck_assert(seeds.count < 10 || (totals.n_undos > seeds.count && totals.n_complaints > 0));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, stable_results_are_those_of_a_run_with_no_failure);
}
