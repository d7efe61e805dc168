/* Runs of calls must be no different from single ones. Random components do all that the SDK allows, with and
 * without a porter, while the flusher interrupts them. */
#include "host/native/guest.h"
#include "unit/rig.h"
#include "unit/suite.h"

#define N_ROOTS 3000
#define N_KEYS 40
#define MOST_HELD 3

typedef enum {
    WAY_SINGLY, /* as a library that was built before there were runs */
    WAY_RUNS,
    WAY_INTERRUPTED,
} Way;

static Rig *rig;
static Way way;
static uint64_t seed;
static GPtrArray *guests;
static int64_t n_emitted, n_ended, n_in_runs;
static char outcomes[N_ROOTS + 1];
static GString *received[2];

/* A turn is as long as its calls are quick, which a sanitizer must not change. */
int clock_gettime(G_GNUC_UNUSED clockid_t __clock_id, struct timespec *__tp)
{
    static Nanos now = SECOND;
    *__tp = clock_timespec(now += 100);
    return 0;
}

static Guest *guest_of(const bora_task *task)
{
    Guest *const *each = (Guest *const *)guests->pdata;
    while ((*each)->inner != task)
        each++;
    return *each;
}

static void maybe_interrupt(bora_task *task)
{
    static Random random;
    if (way == WAY_INTERRUPTED && random_below(&random, 200) == 0)
        guest_flush_overdue(guest_of(task));
}

static void put_tuple(bora_task *task, Random *random, int64_t number)
{
    static char text[40000];
    uint32_t length = random_below(random, 300) == 0 ? sizeof text : random_below(random, 20);
    memset(text, 'a' + (int)random_below(random, N_KEYS) % 26, length);
    if (random_below(random, 8) == 0)
        bora_put_long(task, random_below(random, N_KEYS));
    else
        bora_put_text_n(task, text, length);
    maybe_interrupt(task);
    bora_put_long(task, number);
}

static void next_root(bora_task *task)
{
    if (n_emitted == N_ROOTS)
        return;
    Random random = {seed + (uint64_t)n_emitted};
    put_tuple(task, &random, n_emitted);
    if (random_below(&random, 10) == 0)
        n_ended++;
    else
        bora_track(task, (uint64_t)n_emitted);
    n_emitted++;
    bora_emit_on(task, random_below(&random, 20) == 0 ? "unread" : "default");
    maybe_interrupt(task);
}

static void end_root(bora_task *task, uint64_t id, char outcome)
{
    ck_assert(outcomes[id] == '-');
    outcomes[id] = outcome;
    n_ended++;
    maybe_interrupt(task);
}

static void ack_root(bora_task *task, uint64_t id)
{
    end_root(task, id, 'a');
}

static void fail_root(bora_task *task, uint64_t id)
{
    end_root(task, id, 'f');
}

typedef struct {
    bora_tuple *held[MOST_HELD];
    int n_held;
} Holder;

static void emit_joined(bora_task *task, Holder *holder, Random *random, int64_t number)
{
    put_tuple(task, random, number);
    for (int i = 0; i < holder->n_held; i++)
        bora_anchor(task, holder->held[i]);
    bora_emit(task);
    while (holder->n_held > 0)
        bora_ack(&holder->held[--holder->n_held]);
}

static void act_at_random(bora_task *task, bora_tuple *input)
{
    Holder *holder = bora_data(task);
    int64_t number = bora_get_int(input, "value");
    Random random = {seed * 31 + (uint64_t)number};
    /* In a run, an input becomes current only if it must. */
    n_in_runs += guest_of(task)->current.entry.key == 0;
    for (uint32_t left = random_below(&random, 4); left > 0; left--) {
        put_tuple(task, &random, number);
        if (random_below(&random, 30) == 0)
            bora_unanchor(task);
        uint32_t stream = random_below(&random, 12);
        if (stream < 2)
            bora_emit_on(task, stream == 0 ? "unread" : "twice");
        else
            bora_emit(task);
        maybe_interrupt(task);
    }
    uint32_t deed = random_below(&random, 60);
    if (deed == 0) {
        bora_raise(task, "as planned");
    } else if (deed == 1) {
        bora_put_text(task, "nested");
        bora_begin_list(task);
        bora_put_long(task, number);
        bora_end(task);
        bora_emit(task);
    } else if (deed < 5) {
        holder->held[holder->n_held++] = bora_hold(input);
        maybe_interrupt(task);
        put_tuple(task, &random, number);
        bora_emit(task);
        if (holder->n_held == MOST_HELD)
            emit_joined(task, holder, &random, number);
    }
}

static void release_held(bora_task *task)
{
    Holder *holder = bora_data(task);
    while (holder->n_held > 0)
        bora_ack(&holder->held[--holder->n_held]);
}

/* Keys come and go within a run, so what was looked up ahead of it goes stale. */
static void count_and_record(bora_task *task, bora_tuple *input)
{
    int64_t count = ++*(int64_t *)bora_state(task, sizeof count);
    if (count % 5 == 0)
        bora_state_delete(task);
    const bora_value *value = bora_get(input, "value");
    if (count % 2 == 0 && bora_type_of(value) == BORA_INT && bora_as_int(task, value) % 41 == 0)
        bora_raise(task, "as planned");
    else if (count % 3 == 0)
        g_string_append_printf(received[bora_task_index(task)], "%.30s %s %d\n",
                               bora_as_json(task, bora_get(input, "key")), bora_as_json(task, value),
                               (int)count);
    maybe_interrupt(task);
}

static void ignore(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
}

static const Driver *driver_of_this_way(void)
{
    static Driver driver;
    driver = *bora_driver_v1();
    if (way == WAY_SINGLY)
        driver.size = offsetof(Driver, execute_many);
    return &driver;
}

static const bora_component *const components[] = {
    &(bora_component){.name = "source", .next = next_root, .acked = ack_root, .failed = fail_root},
    &(bora_component){
        .name = "actor", .data_size = sizeof(Holder), .execute = act_at_random, .tick = release_held},
    &(bora_component){.name = "counter", .key = "key", .execute = count_and_record},
    &(bora_component){.name = "bystander", .execute = ignore},
    NULL,
};
static const bora_module module = {sizeof(bora_component), components, driver_of_this_way};

static void start(bool has_ackers)
{
    rig_init(rig, has_ackers ? "{}" : "{\"topology.acker.executors\": 0}");
    topology_add_stream(rig_add(rig, "source", true, 1, NULL), "unread", LIST("key", "value"), false);
    Component *actor = rig_add(rig, "actor", false, 1, NULL);
    topology_add_stream(actor, "unread", LIST("key", "value"), false);
    topology_add_stream(actor, "twice", LIST("key", "value"), false);
    rig_subscribe(actor, "source", GROUPING_SHUFFLE);
    rig_subscribe(rig_add(rig, "counter", false, 2, NULL), "actor", GROUPING_FIELDS);
    topology_add_input(rig_add(rig, "bystander", false, 2, NULL), "actor", "twice", GROUPING_ALL, LIST(NULL));
    rig_start(rig, seed);
    guests = g_ptr_array_new();
    for (uint32_t id = 1; id <= rig->topology->n_tasks; id++) {
        Task *task = rig->engine->tasks[id];
        if (task == NULL || task->component->is_system)
            continue;
        Guest *guest = g_new(Guest, 1);
        guest_init(guest, task, &rig->context, &module,
                   g_memdup2(LIST(task->component->id), 2 * sizeof(char *)), (CustomGrouper){0});
        g_ptr_array_add(guests, guest);
    }
}

static bool serve_all(void)
{
    bool has_served = false;
    for (unsigned i = 0; i < guests->len; i++) {
        Guest *guest = guests->pdata[i];
        Work work;
        for (Nanos deadline = NEVER; work_next(guest->task, clock_now(), &work, &deadline);) {
            guest_work(guest, &work);
            has_served |= work.kind != WORK_POLL;
        }
    }
    return has_served;
}

static void describe_counts(GString *story, const Task *task)
{
    static const Count exact[] = {COUNT_EMITTED, COUNT_TRANSFERRED, COUNT_ACKED, COUNT_FAILED,
                                  COUNT_EXECUTED};
    for (uint32_t i = 0; i < meter_of_rest(task->component); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(exact); j++)
            g_string_append_printf(story, "%d ", (int)meter_read(&task->meters[i], exact[j]));
    }
}

/* All that can be seen of one topology's life. A guest lasts as long as its process, so they are kept. */
static char *tell_story(Way chosen, bool has_ackers)
{
    static GPtrArray *kept[WAY_INTERRUPTED + 1];
    static Rig rigs[WAY_INTERRUPTED + 1];
    way = chosen;
    rig = &rigs[way];
    n_emitted = n_ended = n_in_runs = 0;
    memset(outcomes, '-', N_ROOTS);
    received[0] = g_string_new(NULL);
    received[1] = g_string_new(NULL);
    start(has_ackers);
    kept[way] = guests;
    while (serve_all() || n_emitted < N_ROOTS) {
    }
    Guest *actor = guests->pdata[0];
    ck_assert_str_eq(actor->task->component->id, "actor");
    guest_work(actor, &(Work){.kind = WORK_TICK, .task = actor->task, .began = clock_now()});
    while (serve_all()) {
    }
    ck_assert_int_eq(n_ended, N_ROOTS);
    ck_assert(way == WAY_SINGLY ? n_in_runs == 0 : n_in_runs > N_ROOTS / 4);

    GString *story = g_string_append(g_string_append(received[0], received[1]->str), outcomes);
    g_string_free(received[1], true);
    for (unsigned i = 0; i < kept[way]->len; i++)
        describe_counts(story, ((Guest *)guests->pdata[i])->task);
    return g_string_free(story, false);
}

START_TEST(runs_give_the_same_tuples_outcomes_and_counts_as_single_calls)
{
    seed = 1000003 * (uint64_t)_i;
    bool has_ackers = _i % 4 != 0;
    rig_capture_log();
    g_autofree char *expected = tell_story(WAY_SINGLY, has_ackers);
    ck_assert(strchr(outcomes, 'a') != NULL && (strchr(outcomes, 'f') != NULL) == has_ackers);
    g_autofree char *in_runs = tell_story(WAY_RUNS, has_ackers);
    g_autofree char *interrupted = tell_story(WAY_INTERRUPTED, has_ackers);
    g_free(rig_take_log());
    ck_assert(g_str_equal(in_runs, expected));
    ck_assert(g_str_equal(interrupted, expected));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, runs_give_the_same_tuples_outcomes_and_counts_as_single_calls, 0, 4);
}
