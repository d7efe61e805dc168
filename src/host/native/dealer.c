#include "host/native/dealer.h"

#include "engine/channel.h"
#include "engine/engine.h"
#include "engine/parts.h"
#include "engine/sieve.h"
#include "host/native/crash.h"
#include "host/native/deeds.h"

#define MOST_JOBS 1024
/* With fewer in hand, lanes idle behind a run of one part's jobs. More would delay ticks and timers. */
#define TURNS_PER_LANE 16
/* A job that has written down more waits until it is the oldest, and so can feel back-pressure. */
#define MOST_DEED_BYTES FLOW_MAX_BATCH_BYTES

_Static_assert(TASK_PARTS == STATE_PARTS, "each part of the state has a shard");

typedef struct Part Part;

/* One input, if it has a batch; and then the part's timers that are due. Or, with no part, a run of inputs
 * that are shed. */
typedef struct Job {
    Part *part;
    struct Job *next; /* of that part */
    enum {
        JOB_WAITING,
        JOB_BEGUN,
        JOB_DONE,
    } state;
    bool is_current; /* the guest has been given its input */
    const Batch *batch;
    const Row *row;
    uint32_t n_inputs;
    uint64_t ticket;

    /* Its thread's, while it has begun. */
    Shard *claimed; /* by that thread */
    bool is_alone;
    Nanos began;
    Nanos took;
    Buffer deeds;
} Job;

struct Part {
    Dealer *dealer;
    Task *task;
    bora_task *inner; /* NULL until the guest's present instance is split */
    Job *first;       /* that is not done */
    Job *last;
    Nanos due_at; /* of its timers */
};

struct Dealer {
    Guest *guest;
    _Atomic Nanos busy;
    atomic_bool is_serial; /* only the oldest job may begin */

    /* The lock guards the rest, and the guest while the task is split. No callback runs under it. */
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    bool is_dealing; /* the task is split, and has not been stopped */
    bool must_join;
    Nanos alarm_at; /* as the task was last told */
    uint32_t n_begun;
    uint32_t n_running; /* of those: the others await their turn */

    uint32_t n_inputs;  /* among the jobs */
    const Batch *batch; /* with the last of those; NULL if there is none */
    uint32_t place;     /* of its next tuple */
    uint64_t n_dealt;
    uint64_t n_committed;
    Job jobs[MOST_JOBS]; /* a ring */
    Part parts[TASK_PARTS];
};

static uint32_t count_jobs(const Dealer *dealer)
{
    return (uint32_t)(dealer->n_dealt - dealer->n_committed);
}

static Job *oldest_job(Dealer *dealer)
{
    return count_jobs(dealer) > 0 ? &dealer->jobs[dealer->n_committed % MOST_JOBS] : NULL;
}

static const Component *source_of(const Guest *guest, const Batch *batch)
{
    return guest->task->engine->tasks[batch->source]->component;
}

static Origin origin_of(const Guest *guest, const Batch *batch, const Row *row)
{
    const Component *source = source_of(guest, batch);
    return (Origin){source->id, batch->source, ((const Stream *)source->streams->pdata[row->stream])->id};
}

static void begin_run(const Guest *guest, bora_task *inner, const Batch *batch, const Row *row)
{
    Origin origin = origin_of(guest, batch, row);
    guest->driver->begin_run(inner, span_of(origin.component), span_of(origin.stream), (int32_t)origin.task);
}

/* Committing */

static void carry_out(Guest *guest, Job *job)
{
    if (job->batch != NULL && !job->is_current) {
        GuestInput *input = &guest->current;
        Task *task = guest->task;
        input->entry = (LedgerEntry){.key = job->ticket, .since = job->began};
        input->meter =
            &task->meters[meter_of_input(task->component, source_of(guest, job->batch), job->row->stream)];
        lineage_init(&input->lineage, job->batch, job->row);
        if (guest->trace != NULL)
            trace_input(guest->trace, job->ticket, origin_of(guest, job->batch, job->row),
                        batch_values(job->batch, job->row), &input->lineage);
        guest->n_prompt_acks = 0;
        job->is_current = true;
    }
    deeds_carry_out(&job->deeds, &guest_port, guest);
}

static void count_job(Dealer *dealer, const Job *job)
{
    Guest *guest = dealer->guest;
    Task *task = guest->task;
    Meter *meter = job->batch != NULL ? guest->current.meter : &task->meters[meter_of_rest(task->component)];
    meter_add(meter, COUNT_BUSY, (uint64_t)job->took);
    atomic_store_explicit(&dealer->busy, dealer->busy + job->took, memory_order_relaxed);
    if (job->batch != NULL)
        meter_add(meter, COUNT_EXECUTED, 1);
    if (job->batch != NULL && guest->counts_acks && guest->n_prompt_acks > 0)
        meter_acked(meter, job->took, 1);
}

static void consume(Dealer *dealer, const Batch *batch, uint32_t count)
{
    if (count == 0)
        return;
    channel_consume(dealer->guest->task->engine, batch, count);
    dealer->n_inputs -= count;
    if (dealer->n_inputs == 0)
        dealer->batch = NULL;
}

static void commit(Dealer *dealer)
{
    Guest *guest = dealer->guest;
    guest->now = clock_now();
    guest_set_pace(guest, false);
    const Batch *batch = NULL;
    uint32_t count = 0;
    for (Job *job; (job = oldest_job(dealer)) != NULL && job->state == JOB_DONE; dealer->n_committed++) {
        if (job->batch != NULL && job->batch != batch) {
            consume(dealer, batch, count);
            batch = job->batch;
            count = 0;
        }
        if (job->part != NULL) {
            carry_out(guest, job);
            count_job(dealer, job);
        } else {
            sieve_discard(guest->task->sieve, job->batch, job->row, job->n_inputs, guest->now);
        }
        count += job->n_inputs;
    }
    consume(dealer, batch, count);
    if (atomic_load(&guest->task->output_since) != 0)
        guest_flush(guest, false, guest->now);
}

/* Dealing */

static void add_job(Dealer *dealer, Part *part, const Batch *batch, const Row *row)
{
    Job *job = &dealer->jobs[dealer->n_dealt++ % MOST_JOBS];
    *job = (Job){.part = part,
                 .batch = batch,
                 .row = row,
                 .n_inputs = batch != NULL,
                 .ticket = ++dealer->guest->last_ticket,
                 .deeds = job->deeds};
    *(part->first == NULL ? &part->first : &part->last->next) = job;
    part->last = job;
    atomic_fetch_add(&part->task->shard.arrived, 1);
    if (part->first == job)
        task_request_errand(part->task);
}

static void add_shed(Dealer *dealer, const Batch *batch, const Row *row)
{
    Job *job = &dealer->jobs[(dealer->n_dealt - 1) % MOST_JOBS];
    if (count_jobs(dealer) == 0 || job->part != NULL || job->batch != batch) {
        job = &dealer->jobs[dealer->n_dealt++ % MOST_JOBS];
        *job = (Job){.state = JOB_DONE, .batch = batch, .row = row, .deeds = job->deeds};
    }
    job->n_inputs++;
}

static bool has_room(const Dealer *dealer, uint32_t room)
{
    return count_jobs(dealer) < room && !dealer->must_join;
}

/* A busy part fires its timers after each job. Returns when an idle one next has any. */
static Nanos deal_timers(Dealer *dealer, bool is_gated)
{
    Nanos due_at = NEVER;
    for (Part *part = dealer->parts; part < dealer->parts + TASK_PARTS; part++) {
        if (part->first != NULL)
            continue;
        if (part->due_at <= dealer->guest->now && !is_gated && has_room(dealer, MOST_JOBS))
            add_job(dealer, part, NULL, NULL);
        else
            due_at = MIN(due_at, part->due_at);
    }
    return due_at;
}

static bool is_kept(Dealer *dealer, const Batch *batch, const Row *row)
{
    Sieve *sieve = dealer->guest->task->sieve;
    if (sieve == NULL)
        return true;
    sieve_look(sieve, batch, dealer->n_inputs, dealer->guest->now);
    return sieve_keeps(sieve, batch, row, dealer->n_inputs);
}

/* Returns false if the inbox has no more. */
static bool deal_input(Dealer *dealer)
{
    Guest *guest = dealer->guest;
    const Batch *batch = dealer->batch;
    uint32_t place = dealer->place;
    if (batch == NULL || place == batch_count(batch))
        batch = parts_next_batch(guest->task, batch, &place);
    if (batch == NULL)
        return false;
    if (batch_count(batch) == 0) {
        dealer->must_join = true;
        return false;
    }
    const Row *row = batch_row(batch, place);
    if (batch != dealer->batch || row->stream != row[-1].stream)
        begin_run(guest, guest->inner, batch, row);
    int32_t part = guest->driver->part_of(guest->inner, batch_values(batch, row));
    if (part < 0) {
        dealer->must_join = true;
        return false;
    }
    if (is_kept(dealer, batch, row))
        add_job(dealer, &dealer->parts[part], batch, row);
    else
        add_shed(dealer, batch, row);
    dealer->batch = batch;
    dealer->place = place + 1;
    dealer->n_inputs++;
    return true;
}

/* What has been dealt can no longer be shed. */
static uint32_t turns_in_hand(const Task *task)
{
    return task->sieve != NULL
               ? (uint32_t)CLAMP(task->component->shedding.patience / 4 / FLOW_LATENCY, 2, TURNS_PER_LANE)
               : TURNS_PER_LANE;
}

/* Returns when timers next need it. */
static Nanos commit_and_deal(Dealer *dealer)
{
    Task *task = dealer->guest->task;
    commit(dealer);
    bool is_gated = atomic_load(&task->overdrawn) > 0;
    Nanos due_at = deal_timers(dealer, is_gated);
    uint32_t n_lanes = MAX(atomic_load(&task_executor(task)->n_lanes), 1);
    uint32_t room = MIN(n_lanes * turns_in_hand(task) * atomic_load(&task->turn), MOST_JOBS - TASK_PARTS);
    while (!is_gated && has_room(dealer, room) && deal_input(dealer)) {
    }
    /* No lane would come back for what is shed. */
    if (oldest_job(dealer) != NULL && oldest_job(dealer)->part == NULL)
        commit(dealer);
    parts_dealt(task, dealer->n_inputs, has_room(dealer, room));
    if (dealer->is_serial && oldest_job(dealer) != NULL)
        task_request_errand(oldest_job(dealer)->part->task);
    return due_at;
}

/* Running */

static void stand_alone(void *context);

/* For the claimant of `shard`. If a wait here counted as work that needs no core, it would earn more lanes.
 */
static void lock_for(Dealer *dealer, Shard *shard)
{
    if (pthread_mutex_trylock(&dealer->lock) == 0)
        return;
    stopwatch_set(&shard->served, false, clock_now());
    pthread_mutex_lock(&dealer->lock);
    stopwatch_set(&shard->served, true, clock_now());
}

/* Lets go of the lock meanwhile. Returns the time. */
static Nanos run(Dealer *dealer, Job *job, Shard *claimed)
{
    const Guest *guest = dealer->guest;
    Part *part = job->part;
    job->state = JOB_BEGUN;
    job->claimed = claimed;
    dealer->n_begun++;
    dealer->n_running++;
    bool is_serial = dealer->is_serial;
    pthread_mutex_unlock(&dealer->lock);

    const Task *suspect = crash_suspect(guest->task);
    job->began = clock_now();
    if (is_serial)
        stand_alone(part);
    if (job->batch != NULL) {
        begin_run(guest, part->inner, job->batch, job->row);
        guest->driver->execute(part->inner, batch_values(job->batch, job->row), job->ticket, NULL);
    }
    int64_t delay_ms = guest->driver->pause(part->inner);
    Nanos now = clock_now();
    job->took = now - job->began;
    crash_suspect(suspect);

    lock_for(dealer, claimed);
    job->state = JOB_DONE;
    part->first = job->next;
    part->due_at = guest_alarm_after(delay_ms, now);
    atomic_fetch_add(&part->task->shard.taken, 1);
    dealer->n_begun--;
    dealer->n_running--;
    pthread_cond_broadcast(&dealer->has_changed);
    return now;
}

static bool may_begin(Dealer *dealer, const Job *job)
{
    return dealer->is_dealing && job != NULL && job->state == JOB_WAITING &&
           (!dealer->is_serial || job == oldest_job(dealer));
}

void dealer_serve(Dealer *dealer, const Work *work)
{
    Part *part = &dealer->parts[work->task->part];
    lock_for(dealer, &part->task->shard);
    for (Nanos now = work->began; may_begin(dealer, part->first) && now - work->began < FLOW_LATENCY / 2;)
        now = run(dealer, part->first, &part->task->shard);
    if (dealer->is_dealing) {
        if (may_begin(dealer, part->first))
            task_request_errand(part->task);
        Nanos due_at = commit_and_deal(dealer);
        if (due_at < dealer->alarm_at || (dealer->must_join && count_jobs(dealer) == 0))
            task_request_errand(dealer->guest->task);
    }
    pthread_mutex_unlock(&dealer->lock);
}

/* With the lock. There may be no other lane to run the job, so this thread does. */
static void run_or_await(Dealer *dealer, Job *oldest, Shard *claimed)
{
    if (oldest->state == JOB_WAITING) {
        run(dealer, oldest, claimed);
        task_request_errand(oldest->part->task);
    } else {
        pthread_cond_wait(&dealer->has_changed, &dealer->lock);
    }
}

/* From inside the job's callback, with the lock: until all before it are committed and, if it must be alone,
 * none after it runs. */
static void await_turn(Dealer *dealer, const Job *job)
{
    dealer->n_running--;
    pthread_cond_broadcast(&dealer->has_changed);
    for (;;) {
        commit(dealer);
        Job *oldest = oldest_job(dealer);
        if (oldest == job && (!job->is_alone || dealer->n_running == 0))
            break;
        run_or_await(dealer, oldest, job->claimed);
    }
    dealer->n_running++;
}

/* A part's port */

static void stand_alone(void *context)
{
    Part *part = context;
    Dealer *dealer = part->dealer;
    if (part->first->is_alone)
        return;
    pthread_mutex_lock(&dealer->lock);
    part->first->is_alone = dealer->must_join = true;
    dealer->is_serial = true;
    await_turn(dealer, part->first);
    dealer->guest->driver->gather(part->inner);
    pthread_mutex_unlock(&dealer->lock);
}

static void emit(void *context, const Outgoing *outgoing)
{
    Part *part = context;
    Job *job = part->first;
    deeds_add_emit(&job->deeds, outgoing);
    if (job->deeds.length > MOST_DEED_BYTES) {
        pthread_mutex_lock(&part->dealer->lock);
        await_turn(part->dealer, job);
        carry_out(part->dealer->guest, job);
        pthread_mutex_unlock(&part->dealer->lock);
    }
}

static void hold(void *part, uint64_t ticket)
{
    deeds_add_hold(&((Part *)part)->first->deeds, ticket);
}

static void settle(void *part, uint64_t ticket, bool is_ack)
{
    deeds_add_settle(&((Part *)part)->first->deeds, ticket, is_ack);
}

static void write_log(void *part, bora_level level, const char *text)
{
    guest_port.log(((Part *)part)->dealer->guest, level, text);
}

static void report(void *part, const char *error)
{
    guest_port.report(((Part *)part)->dealer->guest, error);
}

static void metric(void *part, const char *name, double value)
{
    guest_port.metric(((Part *)part)->dealer->guest, name, value);
}

/* Splitting and joining */

Dealer *dealer_new(Guest *guest)
{
    Task *const *tasks = atomic_load(&guest->task->parts);
    Dealer *dealer = g_new0(Dealer, 1);
    dealer->guest = guest;
    pthread_mutex_init(&dealer->lock, NULL);
    pthread_cond_init(&dealer->has_changed, NULL);
    for (uint32_t i = 0; i < TASK_PARTS; i++)
        dealer->parts[i] = (Part){.dealer = dealer, .task = tasks[i]};
    return dealer;
}

void dealer_start(Dealer *dealer)
{
    static const Port port = {sizeof(Port),     emit,        hold, settle, write_log, report, metric,
                              guest_wall_clock, stand_alone, NULL};
    const Guest *guest = dealer->guest;
    Task *task = guest->task;
    pthread_mutex_lock(&dealer->lock);
    task->is_split = dealer->is_dealing = true;
    dealer->must_join = false;
    for (uint32_t i = 0; i < TASK_PARTS; i++) {
        Part *part = &dealer->parts[i];
        if (part->inner == NULL)
            part->inner = guest->driver->fork(guest->inner, i, &port, part);
        /* Each finds out about its own timers when the first of all is due. */
        part->due_at = task->alarm_at;
    }
    pthread_mutex_unlock(&dealer->lock);
}

static void join(Dealer *dealer)
{
    Guest *guest = dealer->guest;
    guest->task->is_split = dealer->is_dealing = false;
    guest->driver->gather(guest->inner);
}

Nanos dealer_advance(Dealer *dealer, bool must_join)
{
    lock_for(dealer, &dealer->guest->task->shard);
    dealer->must_join |= must_join;
    Nanos due_at = dealer->alarm_at = commit_and_deal(dealer);
    if (dealer->must_join && count_jobs(dealer) == 0)
        join(dealer);
    pthread_mutex_unlock(&dealer->lock);
    return due_at;
}

static void await_callbacks(Dealer *dealer)
{
    dealer->is_dealing = false;
    while (dealer->n_begun > 0)
        pthread_cond_wait(&dealer->has_changed, &dealer->lock);
}

void dealer_stop(Dealer *dealer)
{
    pthread_mutex_lock(&dealer->lock);
    await_callbacks(dealer);
    commit(dealer);
    join(dealer);
    pthread_mutex_unlock(&dealer->lock);
}

void dealer_finish(Dealer *dealer)
{
    pthread_mutex_lock(&dealer->lock);
    dealer->must_join = true;
    for (commit(dealer); count_jobs(dealer) > 0; commit(dealer))
        run_or_await(dealer, oldest_job(dealer), &dealer->guest->task->shard);
    join(dealer);
    pthread_mutex_unlock(&dealer->lock);
}

void dealer_reset(Dealer *dealer)
{
    pthread_mutex_lock(&dealer->lock);
    await_callbacks(dealer);
    for (Job *job; (job = oldest_job(dealer)) != NULL; dealer->n_committed++) {
        buffer_clear(&job->deeds);
        if (job->state == JOB_WAITING)
            atomic_fetch_add(&job->part->task->shard.taken, 1);
    }
    if (dealer->guest->task->is_split)
        join(dealer);
    dealer->n_inputs = 0;
    dealer->batch = NULL;
    dealer->is_serial = false;
    for (Part *part = dealer->parts; part < dealer->parts + TASK_PARTS; part++) {
        part->inner = NULL;
        part->first = NULL;
    }
    pthread_mutex_unlock(&dealer->lock);
}

Nanos dealer_busy(const Dealer *dealer)
{
    return dealer->busy;
}

bool dealer_is_serial(const Dealer *dealer)
{
    return dealer->is_serial;
}
