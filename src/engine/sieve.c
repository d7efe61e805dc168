#include "engine/sieve.h"

#include "base/memory.h"
#include "engine/channel.h"
#include "engine/engine.h"

#include <math.h>

/* Parts of a bolt's patience. While it may yet get more lanes, both come later by the third. */
#define BEHIND_FROM 0.25
#define DROPS_FROM 0.5
#define HOPE 0.25
/* A queue stands while it holds this part of a channel's credit. */
#define CROWDED 0.25
/* Quick tuples go in stints of this part of a turn, or finding a run's end would cost more than they do. */
#define STINTS_PER_TURN 32

Sieve *sieve_new(Task *task)
{
    Sieve *sieve = memory_apart(sizeof *sieve);
    sieve->task = task;
    sieve->crowded_since = NEVER;
    sieve->dropped = memory_apart((task->component->inputs->len + 1) * sizeof *sieve->dropped);
    atomic_init(&sieve->planned, 1);
    atomic_init(&sieve->behind_since, NEVER);
    triage_init(&sieve->triage, &task->component->shedding, task->seed);
    return sieve;
}

void sieve_free(Sieve *sieve)
{
    triage_clear(&sieve->triage);
    buffer_clear(&sieve->notes);
    g_free((void *)sieve->dropped);
    g_free(sieve);
}

uint64_t sieve_count_dropped(const Sieve *sieve)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < sieve->task->component->inputs->len; i++)
        count += atomic_load_explicit(&sieve->dropped[i], memory_order_relaxed);
    return count;
}

/* How much to keep */

/* Of the tuple with this number. The stamps span twice the patience, so a longer wait is understated. */
static Nanos find_wait(Sieve *sieve, uint64_t number, Nanos now)
{
    while (sieve->first_stamp < sieve->end_stamp &&
           sieve->stamps[sieve->first_stamp % SIEVE_STAMPS].arrived <= number)
        sieve->first_stamp++;
    uint64_t n_stamps = sieve->end_stamp - sieve->first_stamp;
    Nanos spacing = 2 * sieve->task->component->shedding.patience / SIEVE_STAMPS;
    if (n_stamps == 0 || (n_stamps < SIEVE_STAMPS &&
                          now - sieve->stamps[(sieve->end_stamp - 1) % SIEVE_STAMPS].time >= spacing))
        sieve->stamps[sieve->end_stamp++ % SIEVE_STAMPS] =
            (Stamp){now, atomic_load(&sieve->task->shard.arrived)};
    return now - sieve->stamps[sieve->first_stamp % SIEVE_STAMPS].time;
}

static double find_fullness(const Channel *channel)
{
    pthread_mutex_lock(&channel->destination->lock);
    uint64_t queued = channel->queued;
    pthread_mutex_unlock(&channel->destination->lock);
    return (double)queued / channel->allowance.credit;
}

static bool may_get_lanes(const Task *task)
{
    const Executor *executor = task_executor(task);
    return executor_is_elastic(executor) && !task->runs_apart && atomic_load(&executor->limit)[0] == '\0';
}

/* A quick bolt's credit runs out long before its patience, and the wait then builds up unseen, before the
 * spout. So a queue that has long been nearly full counts as one that is nearly too late. */
void sieve_look(Sieve *sieve, const Batch *batch, uint32_t ahead, Nanos now)
{
    Task *task = sieve->task;
    const Channel *channel = &task->engine->tasks[batch->source]->channels[batch->channel];
    double patience = (double)task->component->shedding.patience;
    Nanos wait = find_wait(sieve, atomic_load(&task->shard.taken) + ahead, now);
    double fullness = find_fullness(channel);
    bool is_crowded = fullness >= CROWDED || (double)task_queued(task) >= CROWDED * channel->allowance.credit;
    sieve->crowded_since = is_crowded ? MIN(sieve->crowded_since, now) : NEVER;
    double stood = is_crowded ? (double)(now - sieve->crowded_since) / patience : 0;
    double lateness = fmax((double)wait / patience, fmin(fullness, stood));

    double hope = may_get_lanes(task) ? HOPE : 0;
    bool is_behind = fmax((double)wait / patience, stood) >= BEHIND_FROM + hope;
    atomic_store_explicit(&sieve->behind_since, is_behind ? MIN(sieve->behind_since, now) : NEVER,
                          memory_order_relaxed);
    atomic_store_explicit(&sieve->wait, wait, memory_order_relaxed);
    sieve->keep = atomic_load(&sieve->planned) * CLAMP((1 - lateness) / (1 - DROPS_FROM - hope), 0, 1);
}

/* Which to keep */

static uint32_t find_input(const Task *task, const Batch *batch, const Row *row)
{
    const Component *source = task->engine->tasks[batch->source]->component;
    return meter_of_input(task->component, source, row->stream) - task->component->streams->len;
}

/* Only Java can read its own values, so there the sender has put the mark before them: see Marker.java. */
static double find_mark(const Sieve *sieve, const Batch *batch, const Row *row, const Subscription *input)
{
    if (!batch->is_kryo && !batch->is_by_reference)
        return triage_mark(sieve->triage.rule, value_item(batch_values(batch, row), input->shed_place));
    double mark = NAN;
    if (row->offset + sizeof mark <= batch->values.length)
        memcpy(&mark, batch_values(batch, row), sizeof mark);
    return mark;
}

bool sieve_keeps(Sieve *sieve, const Batch *batch, const Row *row, uint32_t ahead)
{
    const Task *task = sieve->task;
    const Subscription *input = task->component->inputs->pdata[find_input(task, batch, row)];
    if (!input->may_shed)
        return true;
    uint64_t number = atomic_load_explicit(&task->shard.taken, memory_order_relaxed) + ahead;
    if (shedding_reads_field(sieve->triage.rule))
        return triage_keeps(&sieve->triage, number, find_mark(sieve, batch, row, input), sieve->keep);
    uint32_t stint = atomic_load_explicit(&task->turn, memory_order_relaxed) / STINTS_PER_TURN;
    return triage_keeps(&sieve->triage, number >> (stint > 1 ? g_bit_storage(stint) - 1 : 0), 0, sieve->keep);
}

void sieve_discard(Sieve *sieve, const Batch *batch, const Row *rows, uint32_t count, Nanos now)
{
    sieve->notes.length = 0;
    for (const Row *row = rows; row < rows + count; row++) {
        _Atomic uint64_t *dropped = &sieve->dropped[find_input(sieve->task, batch, row)];
        atomic_store_explicit(dropped, atomic_load_explicit(dropped, memory_order_relaxed) + 1,
                              memory_order_relaxed);
        for (uint32_t i = 0; i < row_anchor_count(row); i++) {
            Anchor anchor = batch_anchors(batch, row)[i];
            *BUFFER_PUSH(&sieve->notes, Note) = (Note){anchor.root, anchor.edge, .kind = NOTE_ACK};
        }
    }
    task_post_notes(sieve->task, BUFFER_ITEMS(&sieve->notes, Note), BUFFER_COUNT(&sieve->notes, Note), now);
}

static uint32_t count_run(Sieve *sieve, const Work *work, uint32_t most, bool of_kept)
{
    uint32_t count = of_kept;
    while (count < most &&
           sieve_keeps(sieve, work->batch, batch_row(work->batch, work->first + count), count) == of_kept)
        count++;
    return count;
}

bool sieve_sift(Sieve *sieve, Work *work)
{
    const Batch *batch = work->batch;
    sieve_look(sieve, batch, 0, work->began);
    DropKind kind = sieve->triage.rule->kind;
    if (kind == DROP_NEVER || (sieve->keep >= 1 && kind != DROP_BY_WINDOW))
        return true;

    uint32_t left = batch_count(batch) - work->first;
    uint32_t n_dropped = count_run(sieve, work, left, false);
    if (n_dropped > 0) {
        sieve_discard(sieve, batch, batch_row(batch, work->first), n_dropped, work->began);
        channel_consume(sieve->task->engine, batch, n_dropped);
    }
    if (n_dropped == left)
        return false;
    work->first += n_dropped;
    work->count = count_run(sieve, work, MIN(work->count, left - n_dropped), true);
    return true;
}
