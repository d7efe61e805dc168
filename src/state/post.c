/* The part of relay.h that opens and closes a task's channels. */
#include "state/relay_steps.h"

static void post_init(Post *post, const Junction *junction, LogPool *pool)
{
    uint32_t n_channels = junction->task->n_channels;
    *post = (Post){
        .task = junction->task,
        .junction = junction,
        .holder = RANK_NONE,
        .leads = RANK_NONE,
        .out_lock = PTHREAD_MUTEX_INITIALIZER,
        .log = {.pool = pool, .bases = g_new0(uint64_t, n_channels + 1)},
        .outlets = g_new(Outlet, n_channels + 1),
        .in_lock = PTHREAD_MUTEX_INITIALIZER,
        .inlets = g_new0(Inlet, junction->n_inputs + 1),
    };
    for (uint32_t i = 0; i < n_channels; i++)
        post->outlets[i] = (Outlet){.target = RANK_NONE};
}

void relay_init(Relay *relay, const Wiring *wiring, Mail *mail, size_t log_limit, int64_t (*wall_ms)(void))
{
    *relay = (Relay){
        .wiring = wiring, .mail = mail, .posts = g_new0(Post, wiring->n_tasks + 1), .wall_ms = wall_ms};
    log_pool_init(&relay->pool, log_limit);
    for (uint32_t id = 1; id <= wiring->n_tasks; id++) {
        if (wiring_task(wiring, id) != NULL)
            post_init(&relay->posts[id], &wiring->junctions[id], &relay->pool);
    }
}

void relay_clear(Relay *relay)
{
    for (Post *post = relay->posts; post <= relay->posts + relay->wiring->n_tasks; post++) {
        if (post->task == NULL)
            continue;
        g_clear_pointer(&post->journal, journal_free);
        output_log_trim(&post->log, post->log.n_added);
        g_free(post->log.bases);
        trail_clear(&post->trail);
        buffer_clear(&post->scratch);
        batch_free_all(post->parked.head);
        g_free(post->outlets);
        g_free(post->inlets);
        pthread_mutex_destroy(&post->out_lock);
        pthread_mutex_destroy(&post->in_lock);
    }
    log_pool_clear(&relay->pool);
    g_free(relay->posts);
}

/* Closing */

static void close_outlets(Post *post)
{
    pthread_mutex_lock(&post->out_lock);
    post->out_view = 0;
    for (uint32_t i = 0; i < post->task->n_channels; i++)
        post->outlets[i].target = RANK_NONE;
    pthread_mutex_unlock(&post->out_lock);
}

void post_close_inlets(Post *post, Nanos now)
{
    pthread_mutex_lock(&post->in_lock);
    post->in_view = 0;
    post_end_alignment(post, now);
    pthread_mutex_unlock(&post->in_lock);
}

/* Every outlet first, or a batch that needs no log could be turned away. */
void relay_close(Relay *relay, Nanos now)
{
    Post *end = relay->posts + relay->wiring->n_tasks + 1;
    for (Post *post = relay->posts; post < end; post++) {
        if (post->task != NULL)
            close_outlets(post);
    }
    for (Post *post = relay->posts; post < end; post++) {
        if (post->task != NULL)
            post_close_inlets(post, now);
    }
}

void post_set_voiced(Post *post, bool is_voiced)
{
    pthread_mutex_lock(&post->out_lock);
    atomic_store(&post->is_voiced, is_voiced);
    pthread_mutex_unlock(&post->out_lock);
}

/* With the lock. */
static void write_off(Post *post, uint32_t index)
{
    if (post->outlets[index].charged > 0)
        channel_refund(&post->task->channels[index], post->outlets[index].charged);
    post->outlets[index].charged = 0;
}

void post_restart(Post *post, const Trail *trail, uint64_t life)
{
    pthread_mutex_lock(&post->out_lock);
    atomic_store(&post->is_voiced, false);
    output_log_trim(&post->log, post->log.n_added);
    trail_copy(&post->trail, trail);
    trail_begin_life(&post->trail, post->task->n_channels, life);
    for (uint32_t i = 0; i < post->task->n_channels; i++) {
        post->log.bases[i] = trail_count(&post->trail, i);
        write_off(post, i);
    }
    pthread_mutex_unlock(&post->out_lock);
}

/* Opening */

static bool runs(const Plan *plan, const Task *task)
{
    return plan->starts[task->id].holders != FOOTING_NONE;
}

void relay_open_inlets(Relay *relay, Post *post, const Plan *plan, uint64_t seating)
{
    Berth berth = plan->accord.berths[post->task->id];
    bool is_twin = berth.twin == relay->mail->self;
    atomic_store(&post->leads, is_twin ? berth.holder : RANK_NONE);
    atomic_store(&post->is_led, !is_twin && berth.twin != RANK_NONE);
    /* A twin that executed a tuple before it could pass that on would be ahead of its primary for good. */
    pthread_mutex_lock(&post->out_lock);
    post->out_view = is_twin ? plan->accord.view : 0;
    pthread_mutex_unlock(&post->out_lock);
    pthread_mutex_lock(&post->in_lock);
    post->in_view = plan->accord.view;
    post->seating = seating;
    for (uint32_t i = 0; i < post->junction->n_inputs; i++)
        post->inlets[i] =
            (Inlet){.taken = plan->resumes[wiring_number(relay->wiring, post->junction->inputs[i])]};
    pthread_mutex_unlock(&post->in_lock);
}

typedef struct {
    Relay *relay;
    Post *post;
    Nanos now;
} Replay;

static void send_again(void *context, Span bundle)
{
    const Replay *replay = context;
    Post *post = replay->post;
    BundleLabel label = bundle_peek(bundle);
    const Outlet *outlet = &post->outlets[label.channel];
    if (outlet->target == RANK_NONE || label.position + label.n_rows <= outlet->resume)
        return;
    Batch *batch = task_take_batch(post->task);
    bundle_read(&(Scanner){.rest = bundle}, batch);
    relay_send(replay->relay, post, batch, replay->now);
}

static void open_outlet(const Relay *relay, Post *post, const Plan *plan, Channel *channel)
{
    write_off(post, channel->index);
    Berth berth = plan->accord.berths[channel->destination->id];
    bool is_open = runs(plan, channel->destination) && atomic_load(&post->leads) == RANK_NONE;
    post->outlets[channel->index] = (Outlet){
        .target = !is_open                  ? RANK_NONE
                  : berth.twin != RANK_NONE ? berth.twin
                                            : berth.holder,
        .is_logged = relay->wiring->engine->keeps_logs &&
                     task_protection(channel->destination)->mode > MODE_AMNESIA &&
                     !task_rolls_back_with_all(post->task),
        .resume = plan->resumes[wiring_number(relay->wiring, channel)].count,
    };
    channel_set_away(channel, !runs(plan, channel->destination));
}

/* A journal has all that the log has, and reaches further back. */
static bool replay_channels(const Replay *replay, GError **error)
{
    Post *post = replay->post;
    g_autofree uint64_t *from = g_new(uint64_t, post->task->n_channels + 1);
    bool log_will_do = true;
    for (uint32_t i = 0; i < post->task->n_channels; i++) {
        from[i] = post->outlets[i].target != RANK_NONE ? post->outlets[i].resume : UINT64_MAX;
        log_will_do &= from[i] >= post->log.bases[i];
    }
    if (!log_will_do && post->journal != NULL)
        return journal_replay(post->journal, from, send_again, (void *)replay, error);
    output_log_walk(&post->log, send_again, (void *)replay);
    return true;
}

bool relay_open_outlets(Relay *relay, Post *post, const Plan *plan, Nanos now, GError **error)
{
    Task *task = post->task;
    pthread_mutex_lock(&post->out_lock);
    post->out_view = plan->accord.view;
    for (uint32_t i = 0; i < task->n_channels; i++)
        open_outlet(relay, post, plan, &task->channels[i]);
    channel_review_ways(task);
    bool is_whole = replay_channels(&(Replay){relay, post, now}, error);
    for (uint32_t i = 0; i < task->n_channels; i++) {
        if (post->outlets[i].target != RANK_NONE && !post->outlets[i].is_logged)
            post->log.bases[i] = trail_count(&post->trail, i);
    }
    pthread_mutex_unlock(&post->out_lock);
    return is_whole;
}

/* Its log, and its place */

void post_trim(Post *post, uint64_t n_added, uint64_t spare_epoch)
{
    pthread_mutex_lock(&post->out_lock);
    output_log_trim(&post->log, n_added);
    trail_forget(&post->trail, spare_epoch);
    pthread_mutex_unlock(&post->out_lock);
}

void post_copy_inputs(Post *post, bool at_markers, Buffer *out)
{
    pthread_mutex_lock(&post->in_lock);
    for (const Inlet *inlet = post->inlets; inlet < post->inlets + post->junction->n_inputs; inlet++)
        *BUFFER_PUSH(out, Position) = at_markers ? inlet->at_marker : inlet->taken;
    pthread_mutex_unlock(&post->in_lock);
}

/* A receiver with amnesia is sent nothing twice. */
static void reach_into_journal(const Post *post, Offer *offer)
{
    uint64_t *bases = BUFFER_ITEMS(&offer->bases, uint64_t);
    for (uint32_t i = 0; post->journal != NULL && i < post->task->n_channels; i++) {
        if (task_protection(post->task->channels[i].destination)->mode > MODE_AMNESIA)
            bases[i] = MIN(bases[i], journal_base(post->journal, i));
    }
}

Offer *post_offer_journal(const Post *post, uint32_t rank)
{
    if (post->journal == NULL)
        return NULL;
    Offer *offer = offer_new(FOOTING_JOURNAL, rank, g_new0(Docket, 1));
    Trail *end = &offer->docket->trail;
    offer->docket->head.task = post->task->id;
    journal_end(post->journal, end);
    if (trail_life(end) == 0) {
        offer_free(offer);
        return NULL;
    }
    buffer_append(&offer->bases, trail_counts(end), end->n_channels * sizeof(uint64_t));
    reach_into_journal(post, offer);
    return offer;
}

void post_describe(Post *post, Offer *offer)
{
    pthread_mutex_lock(&post->out_lock);
    trail_copy(&offer->docket->trail, &post->trail);
    buffer_append(&offer->bases, post->log.bases, post->task->n_channels * sizeof(uint64_t));
    pthread_mutex_unlock(&post->out_lock);
    reach_into_journal(post, offer);
    offer->is_twin = atomic_load(&post->leads) != RANK_NONE;
    post_copy_inputs(post, offer->footing == FOOTING_HALTED, &offer->docket->inputs);
}
