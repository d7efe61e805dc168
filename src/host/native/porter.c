#include "host/native/porter.h"

#include "base/hints.h"
#include "base/memory.h"
#include "engine/parcels.h"

/* While a run is open, the guest's lock guards the porter; and also the guest's tracker, counts and current
 * input, whenever the tray holds anything. */
struct Porter {
    Tray tray;
    Guest *guest;
    bool has_one_stream;
    bool is_open;
    uint32_t n_collected; /* of the slips */

    /* The first input whose return has not been collected. */
    const Batch *batch;
    const Row *row;
    uint64_t ticket;
    bool is_current; /* the guest has been given it, so the port deals with it */

    Parcel parcels[TRAY_SLIPS]; /* scratch, by slip */
};

/* How many slips, from the first that has not been collected and short of `end`, are on its stream. */
static uint32_t count_on_stream(const Porter *porter, uint32_t end)
{
    const Slip *slips = porter->tray.slips;
    uint32_t next = porter->has_one_stream ? end : porter->n_collected;
    while (next < end && slips[next].stream == slips[porter->n_collected].stream)
        next++;
    return next - porter->n_collected;
}

static uint32_t next_stream(const Porter *porter)
{
    return porter->guest->streams[porter->tray.slips[porter->n_collected].stream]->index;
}

/* The next slips, which are on one stream and whose parcels are ready. */
static void send_parcels(Porter *porter, uint32_t count)
{
    Guest *guest = porter->guest;
    parcels_emit(&guest->outbox, next_stream(porter), porter->parcels + porter->n_collected, count,
                 porter->tray.values, guest->now);
    porter->n_collected += count;
}

/* Spouts */

/* The first slip is tracked. Returns how many of those came in a row. */
static uint32_t wrap_roots(Guest *guest, const Slip *slips, Parcel *parcels, uint32_t most)
{
    const uint32_t *places = guest_free_places(guest, most);
    uint64_t *ids = BUFFER_ITEMS(&guest->ids, uint64_t);
    size_t count = 0;
    for (; count < most && slips[count].is_tracked; count++) {
        uint32_t place = *--places;
        ids[place] = slips[count].id;
        parcels[count].offset = slips[count].offset;
        parcels[count].message = place;
    }
    guest_count_births(guest, (uint32_t)count);
    return (uint32_t)count;
}

static uint32_t wrap_untracked(const Slip *slips, Parcel *parcels, uint32_t most)
{
    uint32_t count = 0;
    for (; count < most && !slips[count].is_tracked; count++)
        parcels[count] = (Parcel){.offset = slips[count].offset};
    return count;
}

static void collect_roots(Porter *porter, uint32_t n_slips)
{
    Guest *guest = porter->guest;
    while (porter->n_collected < n_slips) {
        const Slip *slips = &porter->tray.slips[porter->n_collected];
        Parcel *parcels = &porter->parcels[porter->n_collected];
        uint32_t count = count_on_stream(porter, n_slips);
        if (slips->is_tracked) {
            count = wrap_roots(guest, slips, parcels, count);
            parcels_begin_trees(&guest->outbox, next_stream(porter), parcels, count, guest->now);
        } else {
            count = wrap_untracked(slips, parcels, count);
        }
        send_parcels(porter, count);
    }
}

/* Bolts */

/* Takes inputs that have returned, as far as each is in one tree at most. Since all of an input's children
 * are known by then, they share out its own edge, and only a childless one needs a note. */
static void collect_simple_inputs(Porter *porter, uint32_t n_slips, uint64_t next_ticket)
{
    Guest *guest = porter->guest;
    Anchor childless[PORTER_RUN];
    Anchor *last_childless = childless;
    const Slip *slip = &porter->tray.slips[porter->n_collected];
    const Slip *end = &porter->tray.slips[n_slips];
    Parcel *parcel = &porter->parcels[porter->n_collected];
    const Row *row = porter->row;
    uint64_t ticket = porter->ticket;
    for (; ticket < next_ticket && (row->anchor.root != 0 || row->anchor.edge == 0); ticket++, row++) {
        if (slip == end || slip->id != ticket) {
            if (row->anchor.root != 0)
                *last_childless++ = row->anchor;
            continue;
        }
        Parcel *eldest = parcel;
        *parcel++ = (Parcel){.anchor = row->anchor, .offset = slip++->offset};
        while (slip < end && slip->id == ticket)
            *parcel++ = (Parcel){.anchor = parcels_share_edge(&guest->outbox, &eldest->anchor),
                                 .offset = slip++->offset};
    }
    if (ticket == porter->ticket)
        return;
    guest->n_prompt_acks += (uint32_t)(ticket - porter->ticket);
    porter->row = row;
    porter->ticket = ticket;
    for (uint32_t n_wrapped = (uint32_t)(parcel - porter->parcels); porter->n_collected < n_wrapped;)
        send_parcels(porter, count_on_stream(porter, n_wrapped));
    parcels_ack_edges(&guest->outbox, childless, (uint32_t)(last_childless - childless), guest->now);
}

static bool has_child(const Porter *porter, uint32_t n_slips)
{
    return porter->n_collected < n_slips && porter->tray.slips[porter->n_collected].id == porter->ticket;
}

/* Gives the guest the input, and its children so far, as if there had been no tray. */
RARE static void hand_over_input(Porter *porter, uint32_t n_slips)
{
    Guest *guest = porter->guest;
    if (!porter->is_current)
        guest_take_input(guest, porter->ticket, porter->batch, porter->row);
    porter->is_current = true;
    for (; has_child(porter, n_slips); porter->n_collected++) {
        const Slip *slip = &porter->tray.slips[porter->n_collected];
        guest_send(guest, &(Outgoing){.values = (const Value *)(porter->tray.values + slip->offset),
                                      .stream = slip->stream,
                                      .anchors = &slip->id,
                                      .n_anchors = 1});
    }
}

static void collect_inputs(Porter *porter, uint32_t n_slips, uint64_t next_ticket)
{
    while (porter->ticket < next_ticket) {
        if (!porter->is_current)
            collect_simple_inputs(porter, n_slips, next_ticket);
        if (porter->ticket == next_ticket)
            break;
        hand_over_input(porter, n_slips);
        guest_ack_if_current(porter->guest, porter->ticket++);
        porter->row++;
        porter->is_current = false;
    }
    if (has_child(porter, n_slips))
        hand_over_input(porter, n_slips);
}

/* Collecting */

/* With the guest's lock. */
static void collect(Porter *porter)
{
    /* In this order, so that an input that has returned has all its slips. */
    uint64_t next_ticket = atomic_load_explicit(&porter->tray.next_ticket, memory_order_acquire);
    uint32_t n_slips = atomic_load_explicit(&porter->tray.n_slips, memory_order_acquire);
    if (porter->batch != NULL)
        collect_inputs(porter, n_slips, next_ticket);
    else
        collect_roots(porter, n_slips);
}

static void take_tray(Porter *porter, bool ends_run)
{
    Guest *guest = porter->guest;
    biased_lock_take(&guest->lock);
    guest_read_time(guest);
    collect(porter);
    /* The callback may be about to use the port. */
    if (!ends_run && porter->batch != NULL)
        hand_over_input(porter, 0);
    porter->n_collected = 0;
    atomic_store_explicit(&porter->tray.n_slips, 0, memory_order_relaxed);
    porter->is_open = !ends_run;
    biased_lock_release(&guest->lock);
    guest_await_relief(guest);
}

static void collect_for_task(void *guest)
{
    take_tray(((Guest *)guest)->porter, false);
}

void porter_interrupt(Porter *porter)
{
    if (atomic_exchange(&porter->tray.room, 0) == 0 || !porter->is_open)
        return;
    biased_lock_barrier();
    collect(porter);
}

/* Runs */

Porter *porter_new(Guest *guest)
{
    if (!DRIVER_HAS(guest->driver, acked_many) || !guest->lock.is_biased || route_may_refuse(guest->task))
        return NULL;
    Porter *porter = memory_apart(sizeof *porter);
    porter->guest = guest;
    porter->has_one_stream = guest->n_streams == 1;
    porter->tray.collect = collect_for_task;
    return porter;
}

static void open_tray(Porter *porter)
{
    Guest *guest = porter->guest;
    biased_lock_take(&guest->lock);
    atomic_store_explicit(&porter->tray.room, TRAY_SLIPS, memory_order_relaxed);
    porter->is_open = true;
    /* The task cannot say when its output begins to wait. */
    if (guest->task->n_channels > 0 || guest->counts_acks)
        outbox_mark_waiting(&guest->outbox, guest->now);
    biased_lock_release(&guest->lock);
}

uint32_t porter_execute(Porter *porter, const Batch *batch, const Row *rows, uint32_t count)
{
    Guest *guest = porter->guest;
    const Value *inputs[PORTER_RUN];
    size_t n_inputs = 0;
    /* The sender's core has them: ask for all at once. */
    for (uint32_t stream = rows->stream; n_inputs < count && rows[n_inputs].stream == stream; n_inputs++) {
        inputs[n_inputs] = batch_values(batch, &rows[n_inputs]);
        __builtin_prefetch(inputs[n_inputs]);
    }
    porter->batch = batch;
    porter->row = rows;
    porter->ticket = guest->last_ticket + 1;
    atomic_store_explicit(&porter->tray.next_ticket, porter->ticket, memory_order_relaxed);
    open_tray(porter);
    uint32_t done = guest->driver->execute_many(guest->inner, &porter->tray, inputs, (uint32_t)n_inputs);
    take_tray(porter, true);
    guest->last_ticket += done;
    return done;
}

uint32_t porter_poll(Porter *porter, uint32_t count, Rest *rest, bool *ran_dry)
{
    Guest *guest = porter->guest;
    open_tray(porter);
    uint32_t used = guest->driver->next_many(guest->inner, &porter->tray, count, rest, ran_dry);
    take_tray(porter, true);
    return used;
}

uint32_t porter_tell_acks(Porter *porter, const Outcome *outcomes, uint32_t count)
{
    Guest *guest = porter->guest;
    uint64_t ids[PORTER_RUN];
    uint32_t n_acks = 0;
    for (; n_acks < count && outcomes[n_acks].kind == OUTCOME_ACKED; n_acks++)
        ids[n_acks] = BUFFER_ITEMS(&guest->ids, uint64_t)[outcomes[n_acks].message];
    atomic_store_explicit(&porter->tray.room, TRAY_SLIPS, memory_order_relaxed);
    uint32_t told = guest->driver->acked_many(guest->inner, &porter->tray, ids, n_acks);
    uint32_t *freed = buffer_extend(&guest->free_places, told * sizeof *freed);
    for (uint32_t i = 0; i < told; i++)
        freed[i] = outcomes[i].message;
    return told;
}
