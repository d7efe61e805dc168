/* The part of relay.h that tuples pass through. */
#include "state/relay_steps.h"

#include "base/log.h"
#include "tuple/check.h"

/* A checkpoint is asked for once this part of the logs' room has been written since the last. */
#define URGENT_PART 4
/* A log that has less than this part of an even share is not cut for the others' sake. */
#define SPARED_PART 8

typedef struct {
    uint32_t source;
    uint32_t channel;
    uint64_t epoch;
    Position position;
} Marker;

static Channel *channel_of(const Engine *engine, const Batch *batch)
{
    return &engine->tasks[batch->source]->channels[batch->channel];
}

static Inlet *inlet_of(const Relay *relay, const Channel *channel)
{
    return &relay->posts[channel->destination->id].inlets[wiring_place(relay->wiring, channel)];
}

static void count_bytes(_Atomic uint64_t *total, const Batch *batch)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + batch->values.length,
                          memory_order_relaxed);
}

/* Coming in */

void post_end_alignment(Post *post, Nanos now)
{
    post->n_markers = 0;
    for (Batch *batch; (batch = batch_queue_pop(&post->parked)) != NULL;)
        channel_deliver(channel_of(post->task->engine, batch), batch, now);
}

static void note_slip(Relay *relay, const Channel *channel, uint64_t expected, uint64_t position)
{
    if (atomic_fetch_add(&relay->n_slips, 1) > 0)
        return;
    log_error("recovery", "%s:%u expected tuple %" G_GUINT64_FORMAT " from %s:%u, and got %" G_GUINT64_FORMAT,
              channel->destination->component->id, channel->destination->id, expected,
              channel->source->component->id, channel->source->id, position);
    waker_wake(relay->mail->own);
}

static void admit(Relay *relay, const Channel *channel, Batch *batch, Nanos now)
{
    Post *post = &relay->posts[channel->destination->id];
    Inlet *inlet = inlet_of(relay, channel);
    pthread_mutex_lock(&post->in_lock);
    bool is_open = post->in_view == batch->tag.view;
    if (is_open) {
        if (batch->tag.position != inlet->taken.count)
            note_slip(relay, channel, inlet->taken.count, batch->tag.position);
        inlet->taken = (Position){batch->tag.life, batch->tag.position + batch_count(batch)};
        batch->tag.seating = post->seating;
        batch->tag.epoch = inlet->epoch;
        count_bytes(&post->bytes_in, batch);
        if (post->n_markers > 0 && inlet->epoch == post->epoch && !channel->is_feedback)
            batch_queue_push(&post->parked, batch);
        else
            channel_deliver(channel, batch, now);
    }
    pthread_mutex_unlock(&post->in_lock);
    if (!is_open)
        task_return_batch(channel->source, batch);
}

/* With the receiver's `in_lock`. */
static void deliver_signal(const Post *post, const Channel *channel, uint64_t epoch, Nanos now)
{
    Batch *signal = batch_new();
    signal->source = channel->source->id;
    signal->channel = channel->index;
    signal->tag = (BatchTag){.view = post->in_view, .seating = post->seating, .epoch = epoch};
    channel_deliver(channel, signal, now);
}

/* A task in a cycle cannot wait for the markers of its feedback, which it may itself have to start. It gets
 * each marker as that comes, and only what enters the cycle is held back. */
static void admit_marker(Relay *relay, const Channel *channel, uint64_t view, const Marker *marker, Nanos now)
{
    Post *post = &relay->posts[channel->destination->id];
    Inlet *inlet = inlet_of(relay, channel);
    pthread_mutex_lock(&post->in_lock);
    if (post->in_view == view) {
        if (marker->position.count != inlet->taken.count)
            note_slip(relay, channel, inlet->taken.count, marker->position.count);
        *inlet = (Inlet){marker->position, marker->position, marker->epoch};
        post->epoch = marker->epoch;
        bool is_aligned = !channel->is_feedback && ++post->n_markers == post->junction->n_aligned;
        if (is_aligned || post->task->cycle != NULL)
            deliver_signal(post, channel, marker->epoch, now);
        if (is_aligned)
            post_end_alignment(post, now);
    }
    pthread_mutex_unlock(&post->in_lock);
}

static void admit_tick(Post *post, uint64_t view, Nanos now)
{
    pthread_mutex_lock(&post->in_lock);
    if (post->in_view == view && post->junction->n_inputs > 0)
        deliver_signal(post, post->junction->inputs[0], 0, now);
    pthread_mutex_unlock(&post->in_lock);
}

/* Going out */

static void post_bundle(Relay *relay, uint32_t rank, uint64_t view, Excerpt excerpt)
{
    OpenLetter letter = mail_begin(relay->mail, rank, LETTER_BUNDLE, view);
    bundle_append(excerpt, letter.out);
    mail_seal(letter);
}

static void charge(Post *post, const Batch *batch)
{
    uint64_t cost = flow_cost(batch);
    post->outlets[batch->channel].charged += cost;
    channel_charge(&post->task->channels[batch->channel], cost);
}

static void drop_first(Post *post, Batch *batch, uint32_t count)
{
    post->scratch.length = 0;
    bundle_append((Excerpt){batch, count, batch_count(batch) - count}, &post->scratch);
    batch_reset(batch);
    bundle_read(&(Scanner){.rest = buffer_span(&post->scratch)}, batch);
}

void relay_send(Relay *relay, Post *post, Batch *batch, Nanos now)
{
    const Outlet *outlet = &post->outlets[batch->channel];
    if (batch->tag.position < outlet->resume)
        drop_first(post, batch, (uint32_t)(outlet->resume - batch->tag.position));
    batch->tag.view = post->out_view;
    charge(post, batch);
    if (outlet->target == relay->mail->self) {
        admit(relay, &post->task->channels[batch->channel], batch, now);
        return;
    }
    post_bundle(relay, outlet->target, post->out_view, excerpt_all(batch));
    task_return_batch(post->task, batch);
}

void relay_urge(Relay *relay)
{
    if (!atomic_exchange(&relay->is_urgent, true))
        waker_wake(relay->mail->own);
}

/* Cutting a log loses nothing: a receiver that needed it makes this sender roll back too. */
static void add_to_log(Relay *relay, Post *post, const Batch *batch)
{
    LogPool *pool = &relay->pool;
    size_t size = output_log_add(&post->log, excerpt_all(batch)).length;
    if (atomic_fetch_add(&relay->fresh_bytes, size) > pool->limit / URGENT_PART)
        relay_urge(relay);
    while (atomic_load(&pool->used) > pool->limit && post->out_view != 0 &&
           post->log.size > pool->limit / SPARED_PART / MAX(atomic_load(&relay->n_seated), 1) &&
           output_log_shed(&post->log)) {
    }
}

static void add_to_journal(Relay *relay, Post *post, const Batch *batch)
{
    post->scratch.length = 0;
    bundle_append(excerpt_all(batch), &post->scratch);
    if (!journal_append(post->journal, buffer_span(&post->scratch), relay->wall_ms())) {
        atomic_store(&post->task->is_paused, true);
        relay_urge(relay);
    }
}

/* Returns false if it has not taken the batch. */
static bool publish(Relay *relay, Post *post, Batch *batch, Nanos now)
{
    const Outlet *outlet = &post->outlets[batch->channel];
    uint64_t *count = &trail_counts(&post->trail)[batch->channel];
    batch->tag = (BatchTag){.life = trail_life(&post->trail), .position = *count};
    *count += batch_count(batch);
    count_bytes(&post->bytes_out, batch);
    if (post->journal != NULL)
        add_to_journal(relay, post, batch);
    if (outlet->is_logged || outlet->target == RANK_NONE)
        add_to_log(relay, post, batch);
    else
        post->log.bases[batch->channel] = *count;

    if (outlet->target == RANK_NONE && atomic_load(&post->leads) == RANK_NONE)
        charge(post, batch);
    if (outlet->target == RANK_NONE || *count <= outlet->resume)
        return false;
    relay_send(relay, post, batch, now);
    return true;
}

void relay_publish(Relay *relay, Channel *channel, Batch *batch, Nanos now)
{
    Post *post = &relay->posts[channel->source->id];
    pthread_mutex_lock(&post->out_lock);
    bool is_taken = atomic_load(&post->is_voiced) && publish(relay, post, batch, now);
    pthread_mutex_unlock(&post->out_lock);
    if (!is_taken)
        task_return_batch(post->task, batch);
}

static void post_marker(Relay *relay, uint32_t rank, uint64_t view, const Marker *marker)
{
    mail_post(relay->mail, rank, LETTER_MARKER, view, (Span){(const char *)marker, sizeof *marker});
}

/* With its `out_lock`. Once this is false it stays so, and the primary has a true start of the twin's input.
 */
static bool may_lead(const Post *post)
{
    return atomic_load(&post->leads) != RANK_NONE && post->out_view != 0 && atomic_load(&post->is_voiced);
}

uint64_t relay_mark(Relay *relay, Post *post, uint64_t epoch, Trail *trail, Nanos now)
{
    Buffer inputs = {0};
    post_copy_inputs(post, true, &inputs);
    pthread_mutex_lock(&post->out_lock);
    for (uint32_t i = 0; may_lead(post) && i < post->junction->n_inputs; i++) {
        const Channel *input = post->junction->inputs[i];
        const Marker marker = {input->source->id, input->index, epoch, BUFFER_ITEMS(&inputs, Position)[i]};
        if (channel_is_marked(input))
            post_marker(relay, atomic_load(&post->leads), post->out_view, &marker);
    }
    for (uint32_t i = 0; i < post->task->n_channels; i++) {
        Outlet *outlet = &post->outlets[i];
        const Marker marker = {
            post->task->id, i, epoch, {trail_life(&post->trail), trail_count(&post->trail, i)}};
        if (outlet->target == RANK_NONE || !channel_is_marked(&post->task->channels[i]))
            continue;
        outlet->resume = 0;
        if (outlet->target == relay->mail->self)
            admit_marker(relay, &post->task->channels[i], post->out_view, &marker, now);
        else
            post_marker(relay, outlet->target, post->out_view, &marker);
    }
    trail_copy(trail, &post->trail);
    uint64_t n_added = post->log.n_added;
    pthread_mutex_unlock(&post->out_lock);
    buffer_clear(&inputs);
    return n_added;
}

/* Going back, or on to a primary */

static void refund(Relay *relay, Channel *channel, uint64_t view, uint64_t units)
{
    Post *post = &relay->posts[channel->source->id];
    Outlet *outlet = &post->outlets[channel->index];
    pthread_mutex_lock(&post->out_lock);
    units = post->out_view == view ? MIN(units, outlet->charged) : 0;
    outlet->charged -= units;
    if (units > 0)
        channel_refund(channel, units);
    pthread_mutex_unlock(&post->out_lock);
}

/* The primary gives back the tuples' credit, and the twin the rest, for only that saw the batch whole. */
void relay_consumed(Relay *relay, Excerpt tuples, uint32_t units)
{
    Channel *channel = channel_of(relay->wiring->engine, tuples.batch);
    Post *post = &relay->posts[channel->destination->id];
    uint64_t view = tuples.batch->tag.view;
    if (atomic_load(&post->leads) != RANK_NONE) {
        pthread_mutex_lock(&post->out_lock);
        if (may_lead(post) && view == post->out_view)
            post_bundle(relay, atomic_load(&post->leads), view, tuples);
        pthread_mutex_unlock(&post->out_lock);
        units -= tuples.count;
    } else if (atomic_load(&post->is_led)) {
        units = tuples.count;
    }
    uint32_t holder = atomic_load(&relay->posts[channel->source->id].holder);
    if (units == 0 || view == 0 || holder == RANK_NONE)
        return;
    const Credit credit = {channel->source->id, channel->index, units, atomic_load(&post->task->turn)};
    if (holder == relay->mail->self)
        refund(relay, channel, view, units);
    else
        mail_post(relay->mail, holder, LETTER_CREDIT, view, (Span){(const char *)&credit, sizeof credit});
}

void relay_ticked(Relay *relay, Post *post)
{
    pthread_mutex_lock(&post->out_lock);
    if (may_lead(post))
        mail_post(relay->mail, atomic_load(&post->leads), LETTER_TICK, post->out_view,
                  (Span){(const char *)&post->task->id, sizeof post->task->id});
    pthread_mutex_unlock(&post->out_lock);
}

static void route_notes(Relay *relay, const Note *notes, size_t count, bool may_leave, Nanos now)
{
    const Engine *engine = relay->wiring->engine;
    for (size_t start = 0, length; start < count; start += length) {
        length = notes_for_one_spout(notes + start, count - start);
        const Task *spout = engine_spout_of(engine, notes[start].root);
        uint32_t holder = spout != NULL ? atomic_load(&relay->posts[spout->id].holder) : RANK_NONE;
        if (holder == relay->mail->self)
            engine_post_notes(engine, notes + start, length, now);
        else if (holder != RANK_NONE && may_leave)
            mail_post(relay->mail, holder, LETTER_NOTES, atomic_load(&relay->view),
                      (Span){(const char *)(notes + start), length * sizeof *notes});
    }
}

void relay_post_notes(Relay *relay, const Task *sender, const Note *notes, size_t count, Nanos now)
{
    const Post *post = &relay->posts[sender->id];
    if (atomic_load(&post->is_voiced) && atomic_load(&post->leads) == RANK_NONE)
        route_notes(relay, notes, count, true, now);
}

/* Letters */

static void receive_bundle(Relay *relay, Letter *letter, Nanos now)
{
    BundleLabel label = bundle_peek(letter->body.rest);
    const Channel *channel = wiring_channel(relay->wiring, label.source, label.channel);
    scan_require(&letter->body, channel != NULL);
    if (channel == NULL)
        return;
    Batch *batch = task_take_batch(channel->source);
    bundle_read(&letter->body, batch);
    scan_require(&letter->body, !letter->body.has_failed && batch_suits(batch, relay->wiring));
    batch->tag.view = letter->view;
    if (letter->body.has_failed)
        task_return_batch(channel->source, batch);
    else
        admit(relay, channel, batch, now);
}

static void receive_marker(Relay *relay, Letter *letter, Nanos now)
{
    Marker marker;
    scan_into(&letter->body, &marker, sizeof marker);
    const Channel *channel = wiring_channel(relay->wiring, marker.source, marker.channel);
    scan_require(&letter->body, channel != NULL && marker.epoch != 0);
    if (channel != NULL && !letter->body.has_failed)
        admit_marker(relay, channel, letter->view, &marker, now);
}

static void receive_credit(Relay *relay, Letter *letter)
{
    Credit credit;
    scan_into(&letter->body, &credit, sizeof credit);
    Channel *channel = wiring_channel(relay->wiring, credit.source, credit.channel);
    scan_require(&letter->body, channel != NULL);
    if (channel == NULL)
        return;
    if (!atomic_load(&relay->posts[channel->destination->id].is_voiced))
        atomic_store(&channel->destination->turn, CLAMP(credit.turn, 1, FLOW_MAX_BATCH));
    refund(relay, channel, letter->view, credit.units);
}

static void receive_notes(Relay *relay, Letter *letter, Nanos now)
{
    Note notes[FLOW_MAX_BATCH];
    while (scan_has_more(&letter->body)) {
        size_t count = CLAMP(letter->body.rest.length / sizeof *notes, 1, G_N_ELEMENTS(notes));
        scan_into(&letter->body, notes, count * sizeof *notes);
        for (size_t i = 0; i < count; i++)
            // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it takes that size for 0
            scan_require(&letter->body, notes[i].kind >= NOTE_ACK && notes[i].kind <= NOTE_RESET_TIMEOUT);
        if (!letter->body.has_failed)
            route_notes(relay, notes, count, false, now);
    }
}

void relay_receive(Relay *relay, Letter *letter, Nanos now)
{
    if (letter->kind == LETTER_BUNDLE) {
        receive_bundle(relay, letter, now);
    } else if (letter->kind == LETTER_MARKER) {
        receive_marker(relay, letter, now);
    } else if (letter->kind == LETTER_CREDIT) {
        receive_credit(relay, letter);
    } else if (letter->kind == LETTER_NOTES) {
        receive_notes(relay, letter, now);
    } else {
        const Task *task = wiring_task(relay->wiring, scan_u32(&letter->body));
        scan_require(&letter->body, task != NULL);
        if (task != NULL)
            admit_tick(&relay->posts[task->id], letter->view, now);
    }
}
