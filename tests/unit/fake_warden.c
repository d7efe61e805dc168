#include "unit/fake_warden.h"

#include "engine/channel.h"
#include "engine/engine.h"

static void publish(Warden *warden, Channel *channel, Batch *batch, Nanos now)
{
    FakeWarden *fake = (FakeWarden *)warden;
    uint32_t count = batch_count(batch);
    channel_charge(channel, flow_cost(batch));
    channel_deliver(channel, batch, now);
    if (channel->destination != fake->task || fake->marks_every == 0 ||
        (fake->n_unmarked += count) < fake->marks_every)
        return;
    fake->n_unmarked = 0;
    Batch *signal = batch_new();
    signal->source = channel->source->id;
    signal->channel = channel->index;
    channel_deliver(channel, signal, now);
}

static Channel *channel_of(const FakeWarden *fake, const Batch *batch)
{
    return &fake->task->engine->tasks[batch->source]->channels[batch->channel];
}

static void consumed(Warden *warden, const Batch *batch, G_GNUC_UNUSED uint32_t first, uint32_t count,
                     uint32_t units)
{
    FakeWarden *fake = (FakeWarden *)warden;
    Channel *channel = channel_of(fake, batch);
    fake->n_consumed += channel->destination == fake->task ? count : 0;
    channel_refund(channel, units);
}

static void post_notes(G_GNUC_UNUSED Warden *warden, Task *sender, const Note *notes, size_t count, Nanos now)
{
    engine_post_notes(sender->engine, notes, count, now);
}

static Verdict offer(FakeWarden *fake, Work *work, WorkKind kind, uint32_t count)
{
    work->kind = kind;
    work->count = count;
    work->saved = &fake->taking;
    return VERDICT_OFFER;
}

static Verdict next(Warden *warden, Task *task, Work *work)
{
    FakeWarden *fake = (FakeWarden *)warden;
    if (task != fake->task)
        return VERDICT_PROCEED;
    pthread_mutex_lock(&fake->lock);
    Verdict verdict = VERDICT_PROCEED;
    Span rest = fake->unrestored;
    if (fake->resets)
        verdict = offer(fake, work, WORK_RESET, 0);
    else if (task->started && fake->restores && work_take_piece(&rest, &work->piece))
        verdict = offer(fake, work, WORK_RESTORE, SNAPSHOT_WHOLE);
    else if (task->started && fake->wanted >= 0)
        verdict = offer(fake, work, WORK_SNAPSHOT, (uint32_t)fake->wanted);
    pthread_mutex_unlock(&fake->lock);
    return verdict;
}

static Need peek(Warden *warden, Task *task)
{
    Work work;
    return next(warden, task, &work) == VERDICT_PROCEED ? NEED_NOTHING
           : work.kind == WORK_RESET                    ? NEED_RESET
                                                        : NEED_LOOK;
}

static Verdict take_signal(Warden *warden, G_GNUC_UNUSED Task *task, const Batch *signal, Work *work)
{
    FakeWarden *fake = (FakeWarden *)warden;
    channel_take_signal(channel_of(fake, signal));
    return offer(fake, work, WORK_SNAPSHOT, SNAPSHOT_WHOLE);
}

static void keep_snapshot(FakeWarden *fake, SnapshotKind kind)
{
    if (kind == SNAPSHOT_WHOLE)
        fake->saved.length = 0;
    buffer_append(&fake->saved, fake->taking.data, fake->taking.length);
    fake->n_saved = fake->n_consumed;
}

static void withdraw_inbox(FakeWarden *fake)
{
    BatchQueue *inbox = &fake->task->inbox;
    uint32_t n_refunded = inbox->consumed;
    for (Batch *batch; (batch = channel_withdraw(fake->task, inbox, 1)) != NULL; n_refunded = 0) {
        channel_refund(channel_of(fake, batch), flow_cost(batch) - n_refunded);
        batch_free(batch);
    }
    fake->n_consumed = fake->n_saved;
}

static void done(Warden *warden, const Work *work, uint32_t used, bool has_failed, G_GNUC_UNUSED Nanos now)
{
    FakeWarden *fake = (FakeWarden *)warden;
    if (work->task != fake->task || (work->kind < WORK_SNAPSHOT && work->kind != WORK_START))
        return;
    pthread_mutex_lock(&fake->lock);
    if (work->kind == WORK_SNAPSHOT) {
        if (!has_failed)
            keep_snapshot(fake, used);
        fake->taking.length = 0;
        fake->wanted = -1;
        fake->kind_taken = (int)used;
        fake->has_failed = has_failed;
        fake->n_done++;
    } else if (work->kind == WORK_RESET) {
        withdraw_inbox(fake);
        fake->resets = false;
        fake->restores = true;
        fake->unrestored = buffer_span(&fake->saved);
    } else if (fake->restores && !has_failed) {
        if (work->kind == WORK_RESTORE)
            work_take_piece(&fake->unrestored, &(Span){0});
        fake->restores = fake->unrestored.length > 0;
        fake->n_done += !fake->restores;
    }
    pthread_mutex_unlock(&fake->lock);
}

static void lose(Warden *warden, G_GNUC_UNUSED Task *task)
{
    ((FakeWarden *)warden)->n_losses++;
    fake_warden_reset((FakeWarden *)warden);
}

void fake_warden_init(FakeWarden *fake, Task *task)
{
    *fake = (FakeWarden){.warden = {.publish = publish,
                                    .consumed = consumed,
                                    .post_notes = post_notes,
                                    .next = next,
                                    .signal = take_signal,
                                    .done = done,
                                    .lose = lose,
                                    .peek = peek},
                         .task = task,
                         .wanted = -1};
    pthread_mutex_init(&fake->lock, NULL);
    task->engine->warden = &fake->warden;
}

void fake_warden_clear(FakeWarden *fake)
{
    buffer_clear(&fake->taking);
    buffer_clear(&fake->saved);
}

void fake_warden_snapshot(FakeWarden *fake, SnapshotKind kind)
{
    pthread_mutex_lock(&fake->lock);
    fake->wanted = (int)kind;
    pthread_mutex_unlock(&fake->lock);
    task_wake_all(fake->task);
}

void fake_warden_reset(FakeWarden *fake)
{
    pthread_mutex_lock(&fake->lock);
    fake->resets = true;
    pthread_mutex_unlock(&fake->lock);
    task_wake_all(fake->task);
}
