/* The engine on real threads, hosted as the Java bridge hosts it, with and without its shards on the move. A
 * task's state is plain memory. A lost wake-up ends in Check's time-out. */
#include "engine/flusher.h"
#include "unit/rig.h"
#include "unit/suite.h"
#include "unit/upsets.h"

#include <semaphore.h>

#define ROOTS_PER_SPOUT 20000
#define MOST_TASKS 20
/* More than any channel's credit and overdraft, so the emit that sends it blocks. */
#define BURST 140000

typedef struct {
    pthread_mutex_t lock;
    Outbox outbox;
    Buffer values;
    int64_t sent;
    int64_t last_from[MOST_TASKS];
    uint32_t born;
    uint32_t acked;
    uint64_t received;
} Hosted;

static Rig rig;
static Hosted hosted[MOST_TASKS];
static sem_t spout_finished;
static Buffer threads; /* the lanes' pthread_t */

static Emission next_emission(Hosted *self)
{
    self->values.length = 0;
    value_begin(&self->values, VALUE_LIST);
    value_put_integer(&self->values, self->sent % 7);
    value_put_integer(&self->values, ++self->sent);
    value_end_container(&self->values, 0, 2);
    return (Emission){component_stream(self->outbox.task->component, "default"), value_at(&self->values, 0),
                      0};
}

static void execute(Hosted *self, const Batch *batch, const Row *row)
{
    int64_t number = value_integer(value_item(batch_values(batch, row), 1));
    g_assert_cmpint(number, >, self->last_from[batch->source]);
    self->last_from[batch->source] = number;
    Task *task = self->outbox.task;
    int emits = task->n_channels == 0                                         ? 0
                : self->received == 100 && task == rig_task(&rig, "relay", 0) ? BURST
                                                                              : 1;
    self->received++;

    Lineage input;
    lineage_init(&input, batch, row);
    for (int i = 0; i <= emits; i++) {
        pthread_mutex_lock(&self->lock);
        Emission emission = next_emission(self);
        if (i < emits)
            g_assert_true(outbox_emit(&self->outbox, &emission, &(Lineage *){&input}, 1, clock_now(), NULL));
        else
            outbox_note(&self->outbox, NOTE_ACK, &input, clock_now());
        pthread_mutex_unlock(&self->lock);
        if (task_is_swamped(task))
            task_await_relief(task);
    }
    lineage_clear(&input);
}

static uint32_t poll_spout(Hosted *self, const Work *work)
{
    uint32_t count = MIN(MIN(work->count, work->room), ROOTS_PER_SPOUT - self->born);
    pthread_mutex_lock(&self->lock);
    for (uint32_t i = 0; i < count; i++) {
        Emission emission = next_emission(self);
        g_assert_true(outbox_emit_root(&self->outbox, &emission, self->born++, clock_now(), NULL));
    }
    outbox_post_notes(&self->outbox, clock_now());
    pthread_mutex_unlock(&self->lock);
    return count;
}

static void flush(Hosted *self, bool aged)
{
    pthread_mutex_lock(&self->lock);
    outbox_flush(&self->outbox, aged, clock_now());
    pthread_mutex_unlock(&self->lock);
}

static void *run_lane(void *lane)
{
    for (Work work;;) {
        lane_await(lane, clock_now(), &work);
        if (work.task == NULL)
            return NULL;
        Hosted *self = &hosted[work.task->id];
        uint32_t used = work.kind == WORK_POLL ? poll_spout(self, &work) : work.count;
        if (work.kind == WORK_FLUSH)
            flush(self, work.aged);
        for (uint32_t i = 0; work.kind == WORK_TUPLES && i < used; i++)
            execute(self, work.batch, batch_row(work.batch, work.first + i));
        for (uint32_t i = 0; work.kind == WORK_OUTCOMES && i < used; i++) {
            g_assert_cmpuint(work.outcomes[i].kind, ==, OUTCOME_ACKED);
            if (++self->acked == ROOTS_PER_SPOUT)
                sem_post(&spout_finished);
        }
        work_done(&work, used, used == 0, clock_now());
    }
}

static void *run_flusher(void *flusher)
{
    while (!atomic_load(&rig.engine->stopping))
        flush(&hosted[flusher_await(flusher)->id], true);
    return NULL;
}

static void serve(G_GNUC_UNUSED void *context, Lane *lane)
{
    ck_assert_int_eq(pthread_create(BUFFER_PUSH(&threads, pthread_t), NULL, run_lane, lane), 0);
}

static void await_spout(bool upsets)
{
    static Random random;
    static UpsetTally tally;
    if (!upsets)
        sem_wait(&spout_finished);
    while (upsets && sem_trywait(&spout_finished) != 0) {
        upset(&(Upsetter){rig.engine, &random, serve, NULL, &tally});
        g_usleep(50);
    }
}

START_TEST(every_root_is_acked_in_order_across_threads)
{
    rig_init(&rig,
             "{\"topology.executor.receive.buffer.size\":512,\"topology.enable.message.timeouts\":false}");
    rig_add(&rig, "source", true, 2, NULL);
    rig_subscribe(rig_add(&rig, "relay", false, 2, "{\"topology.tasks\":7}"), "source", GROUPING_SHUFFLE);
    rig_subscribe(rig_add(&rig, "sink", false, 2, NULL), "relay", GROUPING_FIELDS);
    rig_start(&rig, 1);
    sem_init(&spout_finished, 0, 0);
    Flusher *flusher = flusher_new(NULL);
    for (uint32_t id = 1; id <= rig.topology->n_tasks; id++) {
        if (rig.engine->tasks[id] == NULL)
            continue;
        pthread_mutex_init(&hosted[id].lock, NULL);
        outbox_init(&hosted[id].outbox, rig.engine->tasks[id], (CustomGrouper){0});
        flusher_watch(flusher, rig.engine->tasks[id]);
    }

    pthread_t flushing;
    ck_assert_int_eq(pthread_create(&flushing, NULL, run_flusher, flusher), 0);
    for (unsigned i = 0; i < rig.engine->lanes->len; i++)
        serve(NULL, rig.engine->lanes->pdata[i]);
    await_spout(_i);
    await_spout(_i);
    engine_stop(rig.engine);
    for (size_t i = 0; i < BUFFER_COUNT(&threads, pthread_t); i++)
        pthread_join(BUFFER_ITEMS(&threads, pthread_t)[i], NULL);
    buffer_clear(&threads);

    /* With the lanes gone, only the flusher can notice this; noticing it, it sees the stop. */
    Hosted *last = &hosted[rig_task(&rig, "sink", 0)->id];
    pthread_mutex_lock(&last->lock);
    task_output_waits(last->outbox.task, clock_now());
    pthread_mutex_unlock(&last->lock);
    pthread_join(flushing, NULL);

    ck_assert_uint_eq(last[0].received + last[1].received, 2 * ROOTS_PER_SPOUT + BURST - 1);
    for (uint32_t id = 1; id <= rig.topology->n_tasks; id++) {
        if (rig.engine->tasks[id] != NULL)
            outbox_clear(&hosted[id].outbox);
        buffer_clear(&hosted[id].values);
    }
    flusher_free(flusher);
    rig_clear(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_root_is_acked_in_order_across_threads, 0, 2);
}
