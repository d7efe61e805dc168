/* The engine's warden: how a task's lane follows the orders of seat.h. */
#include "state/seat_steps.h"

#include "state/timepiece.h"

/* What reading one more file of changes costs a restore, as bytes; and the most of them. */
#define CHANGE_OVERHEAD ((uint64_t)16 * 1024)
#define MOST_CHANGES 1000

static Seats *seats_of(Warden *warden)
{
    return (Seats *)warden;
}

/* Checkpoints. All of these have the seat's lock. */

/* Changes, until together they outweigh the whole. */
static SnapshotKind kind_of_snapshot(const Seat *seat)
{
    const Lineup *lineup = &seat->lineup;
    if (!seat->cue.is_due || !protection_takes_snapshots(task_protection(seat->post->task)))
        return SNAPSHOT_NONE;
    bool are_changes_cheaper =
        lineup->change_bytes + lineup->n_changes * CHANGE_OVERHEAD < lineup->whole_bytes &&
        lineup->n_changes < MOST_CHANGES;
    return are_changes_cheaper && !seat->cue.must_be_whole ? SNAPSHOT_CHANGES : SNAPSHOT_WHOLE;
}

static Verdict offer_snapshot(Seat *seat, Work *work)
{
    seat->passed = seat->cue.epoch;
    seat->n_signals = 1;
    seat->saved.length = 0;
    buffer_extend(&seat->saved, CHECKPOINT_HEADER_BYTES);
    work->saved = &seat->saved;
    return warden_offer(work, WORK_SNAPSHOT, kind_of_snapshot(seat));
}

/* A task in a cycle goes on from its first marker, and its checkpoint is open until its last. Its receivers
 * may hold back all that it sends meanwhile, so that must not stop it. */
static void end_passage_if_complete(Seats *seats, Seat *seat)
{
    Post *post = seat->post;
    bool is_open =
        seat->passage != NULL && post->task->cycle != NULL && seat->n_signals < post->junction->n_marked;
    channel_rush(post->task, is_open);
    if (seat->passage == NULL || is_open)
        return;
    Docket *docket = seat->passage->docket;
    if (docket != NULL) {
        post_copy_inputs(post, true, &docket->inputs);
        seat->lineup = lineup_after(seat->lineup, &docket->head);
        seat->saved_bytes += docket->head.state_bytes;
    }
    seat->is_halted = seat->cue.halts && post->task->cycle == NULL;
    atomic_store(&seat->needs_look, true);
    g_async_queue_push(seats->passages, g_steal_pointer(&seat->passage));
    waker_wake(seats->relay->mail->own);
}

static void end_snapshot(Seats *seats, Seat *seat, SnapshotKind kind, bool has_failed, Nanos cost, Nanos now)
{
    Post *post = seat->post;
    const Cue *cue = &seat->cue;
    CheckpointId parent = kind == SNAPSHOT_CHANGES ? seat->lineup.latest : (CheckpointId){0};
    bool is_given_up = cue->epoch != seat->passed;
    if ((is_given_up || has_failed) && seat->lanes_instance == seat->instance)
        seat->lineup = (Lineup){0};
    if (is_given_up)
        return;

    g_autoptr(Docket) docket = g_new0(Docket, 1);
    seat->deposited_at_mark = atomic_load(&post->task->spout.escrow.n_deposited);
    /* The journal's mark comes first, since more may be appended at any time. */
    Mark mark = {cue->epoch, 0, seat->deposited_at_mark,
                 post->journal != NULL ? journal_mark(post->journal) : 0};
    mark.n_logged = relay_mark(seats->relay, post, cue->epoch, &docket->trail, now);
    *BUFFER_PUSH(&seat->marks, Mark) = mark;
    docket->head = (DocketHead){.task = post->task->id,
                                .id = {cue->epoch, trail_life(&docket->trail)},
                                .parent = parent,
                                .time_ms = cue->time_ms,
                                .state_bytes = seat->saved.length - CHECKPOINT_HEADER_BYTES,
                                .horizon = cue->horizon};
    if (post->task->timing != NULL)
        timepiece_save(post->task->timing, cue->epoch, &seat->saved);
    seat->passage = g_new(Passage, 1);
    *seat->passage =
        (Passage){.task = post->task->id, .epoch = cue->epoch, .has_failed = has_failed, .cost = cost};
    if (cue->is_due && !has_failed) {
        seat->passage->docket = g_steal_pointer(&docket);
        seat->passage->file = seat->saved;
        seat->saved = (Buffer){0};
    }
    end_passage_if_complete(seats, seat);
}

static Verdict take_marker(Seats *seats, Seat *seat, const Channel *channel, BatchTag tag, Work *work)
{
    bool counts = tag.view == seat->view;
    if (counts && tag.epoch != seat->cue.epoch)
        return VERDICT_WAIT; /* it has overtaken the leader's word */
    channel_take_signal(channel);
    if (counts && seat->passed != tag.epoch)
        return offer_snapshot(seat, work);
    if (counts) {
        seat->n_signals++;
        end_passage_if_complete(seats, seat);
    }
    return VERDICT_PROCEED;
}

/* Starting. These have the lock too. */

static void withdraw_input(Seat *seat)
{
    Task *task = seat->post->task;
    BatchQueue *const queues[] = {&task->inbox, &task->feedback};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        for (Batch *batch; (batch = channel_withdraw(task, queues[i], seat->seating)) != NULL;)
            batch_free(batch);
    }
    task->seating = seat->seating;
}

static bool next_piece(Seat *seat, Work *work)
{
    for (GArray *states = seat->restoring->states; seat->n_restored < states->len; seat->n_restored++) {
        if (work_take_piece(&g_array_index(states, Span, seat->n_restored), &work->piece))
            return true;
    }
    return false;
}

static void requeue_in_flight(const Seats *seats, const Seat *seat)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new();
    for (Scanner in = {.rest = seat->restoring->in_flight}; scan_has_more(&in);) {
        Batch *batch = batch_new();
        bundle_read(&in, batch);
        batch->tag = (BatchTag){.seating = seat->seating};
        if (seat->post->task->timing != NULL)
            timepiece_count_in_flight(seat->post->task->timing, batch);
        g_ptr_array_add(batches, batch);
    }
    for (unsigned i = batches->len; i-- > 0;) {
        Batch *batch = batches->pdata[i];
        channel_deliver_first(wiring_channel(seats->relay->wiring, batch->source, batch->channel), batch);
    }
}

/* Returns false if none has come. */
static bool take_inheritance(Seat *seat)
{
    if (seat->restoring != NULL)
        return true;
    seat->restoring = g_queue_pop_head(&seat->inheritances);
    seat->n_restored = 0;
    if (seat->restoring == NULL || !seat->restoring->is_last)
        return seat->restoring != NULL;
    Post *post = seat->post;
    if (post->task->timing != NULL) /* its life is named after the view that began it */
        timepiece_begin(post->task->timing, trail_life(&post->trail), seat->restoring->timepiece);
    post_set_voiced(post, true);
    return true;
}

static Verdict start(const Seats *seats, Seat *seat, Work *work)
{
    Task *task = seat->post->task;
    while (!seat->is_running) {
        if (!take_inheritance(seat))
            return VERDICT_WAIT;
        task->was_closed = true; /* it starts even while inactive, or no checkpoint could be taken */
        if (!task->started)
            return VERDICT_PROCEED;
        if (next_piece(seat, work))
            return warden_offer(work, WORK_RESTORE,
                                seat->n_restored == 0 && !seat->restoring->goes_on ? SNAPSHOT_WHOLE
                                                                                   : SNAPSHOT_CHANGES);
        seat->is_running = seat->restoring->is_last;
        if (seat->is_running)
            requeue_in_flight(seats, seat);
        if (seat->is_running && task->timing != NULL)
            timepiece_restore(task->timing, seat->restoring->timepiece);
        g_clear_pointer(&seat->restoring, inheritance_free);
    }
    seat->n_starts++;
    return VERDICT_PROCEED;
}

static Verdict catch_up(const Seats *seats, Seat *seat, Work *work)
{
    Task *task = seat->post->task;
    if (seat->lanes_instance != seat->instance && task->started)
        return warden_offer(work, WORK_RESET, 0);
    if (seat->lanes_instance != seat->instance)
        g_clear_pointer(&seat->restoring, inheritance_free);
    seat->lanes_instance = seat->instance;
    if (task->seating != seat->seating)
        withdraw_input(seat);
    task->is_led = atomic_load(&seat->post->is_led);
    if (seat->is_halted)
        return VERDICT_WAIT;
    Verdict verdict = seat->is_running ? VERDICT_PROCEED : start(seats, seat, work);
    if (!seat->is_running)
        return verdict;

    /* With no input to bring it a marker, it makes its own. */
    bool owes_marker = seat->post->junction->n_marked == 0 && seat->cue.epoch > seat->passed;
    if (owes_marker && !(seat->cue.is_quiet && task->spout.active))
        return offer_snapshot(seat, work);
    atomic_store(&seat->needs_look, owes_marker);
    return VERDICT_PROCEED;
}

/* The warden */

static Verdict next(Warden *warden, Task *task, Work *work)
{
    Seat *seat = &seats_of(warden)->seats[task->id];
    if (!atomic_load(&seat->needs_look))
        return VERDICT_PROCEED;
    pthread_mutex_lock(&seat->lock);
    Verdict verdict = catch_up(seats_of(warden), seat, work);
    pthread_mutex_unlock(&seat->lock);
    return verdict;
}

static Need peek(Warden *warden, Task *task)
{
    Seat *seat = &seats_of(warden)->seats[task->id];
    if (!atomic_load(&seat->needs_look))
        return NEED_NOTHING;
    pthread_mutex_lock(&seat->lock);
    bool is_stale = seat->lanes_instance != seat->instance;
    pthread_mutex_unlock(&seat->lock);
    return is_stale && task->started ? NEED_RESET : NEED_LOOK;
}

static Verdict take_signal(Warden *warden, Task *task, const Batch *signal, Work *work)
{
    Seats *seats = seats_of(warden);
    Seat *seat = &seats->seats[task->id];
    const Channel *channel = wiring_channel(seats->relay->wiring, signal->source, signal->channel);
    if (signal->tag.epoch == 0) {
        channel_take_signal(channel);
        return warden_offer(work, WORK_TICK, 0);
    }
    pthread_mutex_lock(&seat->lock);
    Verdict verdict = take_marker(seats, seat, channel, signal->tag, work);
    pthread_mutex_unlock(&seat->lock);
    return verdict;
}

static void done(Warden *warden, const Work *work, uint32_t used, bool has_failed, Nanos now)
{
    Seats *seats = seats_of(warden);
    Seat *seat = &seats->seats[work->task->id];
    const SpoutState *spout = &work->task->spout;
    if (work->kind == WORK_SNAPSHOT) {
        pthread_mutex_lock(&seat->lock);
        end_snapshot(seats, seat, (SnapshotKind)used, has_failed, now - work->began, now);
        pthread_mutex_unlock(&seat->lock);
    } else if (work->kind == WORK_TICK) {
        relay_ticked(seats->relay, seat->post);
    } else if (spout->has_escrow && seat->post->journal == NULL &&
               atomic_load(&spout->escrow.n_deposited) - seat->deposited_at_mark > ESCROW_MOST / 8) {
        relay_urge(seats->relay);
    }
}

static void consumed(Warden *warden, const Batch *batch, uint32_t first, uint32_t count, uint32_t units)
{
    Seats *seats = seats_of(warden);
    const Excerpt tuples = {batch, first, count};
    const Task *task = wiring_channel(seats->relay->wiring, batch->source, batch->channel)->destination;
    if (task->cycle != NULL) {
        Seat *seat = &seats->seats[task->id];
        pthread_mutex_lock(&seat->lock);
        Passage *passage = seat->passage;
        if (passage != NULL && passage->docket != NULL && batch->tag.epoch != passage->epoch) {
            bundle_append(tuples, &passage->file);
            passage->docket->head.n_in_flight++;
        }
        pthread_mutex_unlock(&seat->lock);
    }
    relay_consumed(seats->relay, tuples, units);
}

static void publish(Warden *warden, Channel *channel, Batch *batch, Nanos now)
{
    relay_publish(seats_of(warden)->relay, channel, batch, now);
}

static void post_notes(Warden *warden, Task *sender, const Note *notes, size_t count, Nanos now)
{
    relay_post_notes(seats_of(warden)->relay, sender, notes, count, now);
}

static void lose(Warden *warden, Task *task)
{
    Seats *seats = seats_of(warden);
    Seat *seat = &seats->seats[task->id];
    pthread_mutex_lock(&seat->lock);
    bool was_wanted = seat->lanes_instance == seat->instance;
    if (was_wanted)
        seat_end_instance(seat);
    pthread_mutex_unlock(&seat->lock);
    shard_wake(task);
    if (was_wanted) {
        atomic_store(&seats->has_lost, true);
        waker_wake(seats->relay->mail->own);
    }
}

const Warden seats_warden = {publish, consumed, post_notes, next, take_signal, done, lose, peek, NULL};
