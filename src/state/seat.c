/* The orders of seat.h. seat_lane.c follows them. */
#include "state/seat_steps.h"

void passage_free(Passage *passage)
{
    g_clear_pointer(&passage->docket, docket_free);
    buffer_clear(&passage->file);
    g_free(passage);
}

Inheritance *inheritance_new(void)
{
    Inheritance *inheritance = g_new0(Inheritance, 1);
    inheritance->files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    inheritance->is_last = true;
    inheritance->states = g_array_new(false, false, sizeof(Span));
    return inheritance;
}

void inheritance_free(Inheritance *inheritance)
{
    g_ptr_array_unref(inheritance->files);
    g_array_unref(inheritance->states);
    g_free(inheritance);
}

void seats_init(Seats *seats, Relay *relay)
{
    *seats = (Seats){.warden = seats_warden,
                     .relay = relay,
                     .seats = g_new0(Seat, relay->wiring->n_tasks + 1),
                     .passages = g_async_queue_new_full((GDestroyNotify)passage_free)};
    for (uint32_t id = 0; id <= relay->wiring->n_tasks; id++)
        seats->seats[id] =
            (Seat){.post = &relay->posts[id], .lock = PTHREAD_MUTEX_INITIALIZER, .needs_look = true};
}

void seats_clear(Seats *seats)
{
    for (Seat *seat = seats->seats; seat <= seats->seats + seats->relay->wiring->n_tasks; seat++) {
        g_queue_clear_full(&seat->inheritances, (GDestroyNotify)inheritance_free);
        g_clear_pointer(&seat->restoring, inheritance_free);
        g_clear_pointer(&seat->passage, passage_free);
        buffer_clear(&seat->marks);
        buffer_clear(&seat->saved);
        pthread_mutex_destroy(&seat->lock);
    }
    g_async_queue_unref(seats->passages);
    g_free(seats->seats);
}

static void unlock_and_call(Seat *seat)
{
    atomic_store(&seat->needs_look, true);
    pthread_mutex_unlock(&seat->lock);
    task_wake_all(seat->post->task);
}

/* With the lock. What its code has saved is lost, so the next changes would have no base. */
static void give_up_epoch(Seat *seat)
{
    if (seat->passage != NULL) {
        seat->lineup = (Lineup){0};
        channel_rush(seat->post->task, false);
    }
    g_clear_pointer(&seat->passage, passage_free);
    seat->cue = (Cue){0};
    seat->view = 0;
}

void seat_pause(Seat *seat)
{
    pthread_mutex_lock(&seat->lock);
    bool is_taken = seat->is_taken;
    give_up_epoch(seat);
    pthread_mutex_unlock(&seat->lock);
    if (is_taken) /* it may be waiting at a marker */
        shard_wake(seat->post->task);
}

void seat_end_instance(Seat *seat)
{
    give_up_epoch(seat);
    g_queue_clear_full(&seat->inheritances, (GDestroyNotify)inheritance_free);
    seat->instance++;
    seat->seating++;
    seat->foretaste = (CheckpointId){0};
    seat->is_taken = seat->is_halted = seat->is_running = false;
    seat->marks.length = 0;
    post_set_voiced(seat->post, false);
    atomic_store(&seat->needs_look, true);
}

void seat_vacate(Seat *seat)
{
    pthread_mutex_lock(&seat->lock);
    Post *post = seat->post;
    bool was_here = seat->is_taken || seat->foretaste.epoch != 0 || post->trail.legs.length > 0;
    if (was_here) {
        seat_end_instance(seat);
        post_restart(post, &(Trail){0}, 0);
    }
    atomic_store(&post->task->is_dormant, true);
    pthread_mutex_unlock(&seat->lock);
    if (was_here)
        task_wake_all(post->task);
}

uint64_t seat_expect(Seat *seat, CheckpointId foretaste)
{
    pthread_mutex_lock(&seat->lock);
    bool is_free = !seat->is_taken && seat->foretaste.epoch == 0;
    if (is_free) {
        seat_end_instance(seat);
        seat->foretaste = foretaste;
    }
    uint64_t instance = is_free ? seat->instance : 0;
    pthread_mutex_unlock(&seat->lock);
    return instance;
}

uint64_t seat_renew(Seat *seat, const Trail *trail, uint64_t life, const GPtrArray *chain, unsigned *n_had)
{
    pthread_mutex_lock(&seat->lock);
    Lineup lineup = {0};
    *n_had = 0;
    for (unsigned i = 0; chain != NULL && i < chain->len; i++) {
        lineup = lineup_after(lineup, &((const Docket *)chain->pdata[i])->head);
        *n_had = checkpoint_id_equal(lineup.latest, seat->foretaste) ? i + 1 : *n_had;
    }
    if (*n_had == 0)
        seat_end_instance(seat);
    post_restart(seat->post, trail, life);
    seat->foretaste = (CheckpointId){0};
    seat->is_taken = true;
    seat->lineup = lineup;
    seat->restored_from = lineup.latest.epoch;
    uint64_t instance = seat->instance;
    unlock_and_call(seat);
    return instance;
}

bool seat_wants(Seat *seat, uint64_t instance)
{
    pthread_mutex_lock(&seat->lock);
    bool is_wanted = seat->instance == instance;
    pthread_mutex_unlock(&seat->lock);
    return is_wanted;
}

void seat_supply(Seat *seat, uint64_t instance, Inheritance *inheritance)
{
    pthread_mutex_lock(&seat->lock);
    bool is_wanted = seat->instance == instance;
    if (is_wanted)
        g_queue_push_tail(&seat->inheritances, inheritance);
    unlock_and_call(seat);
    if (!is_wanted)
        inheritance_free(inheritance);
}

bool seat_open(Seats *seats, Seat *seat, const Plan *plan, bool keeps_input)
{
    Task *task = seat->post->task;
    pthread_mutex_lock(&seat->lock);
    bool is_taken = seat->is_taken;
    if (is_taken) {
        seat->seating += !keeps_input;
        seat->view = plan->accord.view;
        seat->is_halted = false;
        relay_open_inlets(seats->relay, seat->post, plan, seat->seating);
        atomic_store(&task->is_dormant, atomic_load(&seat->post->leads) != RANK_NONE);
    }
    unlock_and_call(seat);
    return is_taken;
}

Offer *seat_offer(Seat *seat, uint32_t rank)
{
    Post *post = seat->post;
    Offer *offer = NULL;
    pthread_mutex_lock(&seat->lock);
    if (seat->is_taken) {
        offer = offer_new(seat->is_halted ? FOOTING_HALTED : FOOTING_RUNNING, rank, g_new0(Docket, 1));
        offer->docket->head = (DocketHead){.task = post->task->id, .id = seat->lineup.latest};
        post_describe(post, offer);
    }
    pthread_mutex_unlock(&seat->lock);
    return offer;
}

void seat_cue(Seat *seat, Cue cue)
{
    pthread_mutex_lock(&seat->lock);
    if (seat->is_taken)
        seat->cue = cue;
    unlock_and_call(seat);
}

bool seat_stop_waiting(Seat *seat)
{
    pthread_mutex_lock(&seat->lock);
    bool is_waiting =
        seat->cue.is_quiet && seat->passed < seat->cue.epoch && seat->post->task->component->is_spout;
    seat->cue.is_quiet = false;
    pthread_mutex_unlock(&seat->lock);
    if (is_waiting)
        task_wake_all(seat->post->task);
    return is_waiting;
}

Lineup seat_lineup(Seat *seat)
{
    pthread_mutex_lock(&seat->lock);
    Lineup lineup = seat->lineup;
    pthread_mutex_unlock(&seat->lock);
    return lineup;
}

/* How many of its marks are of that epoch or earlier. */
static size_t count_marks(const Seat *seat, uint64_t epoch)
{
    size_t count = 0;
    while (count < BUFFER_COUNT(&seat->marks, Mark) && BUFFER_ITEMS(&seat->marks, Mark)[count].epoch <= epoch)
        count++;
    return count;
}

static bool feeds_history(const Task *task)
{
    for (uint32_t i = 0; i < task->n_channels; i++) {
        if (task_protection(task->channels[i].destination)->history_ms > 0)
            return true;
    }
    return false;
}

/* A source forgets what is acked, so that goes by the spare: a recovery may fall back to that, and may be
 * planned by workers that have not heard of the latest floor. */
uint64_t seat_commit(Seat *seat, const Horizon *horizon)
{
    Task *task = seat->post->task;
    pthread_mutex_lock(&seat->lock);
    const Mark *marks = BUFFER_ITEMS(&seat->marks, Mark);
    size_t n_safe = count_marks(seat, horizon->spare);
    size_t n_received = count_marks(seat, feeds_history(task) ? horizon->floor : horizon->committed);
    if (n_received > 0)
        post_trim(seat->post, marks[n_received - 1].n_logged, horizon->spare);
    Mark safe = n_safe > 0 ? marks[n_safe - 1] : (Mark){0};
    if (n_safe > 1)
        buffer_discard(&seat->marks, (n_safe - 1) * sizeof(Mark));
    pthread_mutex_unlock(&seat->lock);
    if (safe.n_deposited > atomic_load(&task->spout.escrow.n_safe)) {
        atomic_store(&task->spout.escrow.n_safe, safe.n_deposited);
        shard_wake(task);
    }
    return safe.journal;
}
