#include "host/native/porter.h"

#include "base/hints.h"
#include "base/memory.h"

/* While a run is open, the guest's lock guards the porter; and also the guest's tracker, counts and current
 * input, whenever the tray holds anything. */
struct Porter {
    Tray tray;
    Guest *guest;
    bool is_open;
    uint32_t n_collected; /* of the slips */

    /* The first input whose return has not been collected. */
    const Batch *batch;
    const Row *row;
    uint64_t ticket;
    bool is_current; /* the guest has been given it, so the port deals with it */

    Row rows[TRAY_SLIPS]; /* scratch, by slip */
};

static inline Row row_of(const Guest *guest, const Slip *slip, Anchor anchor)
{
    return (Row){anchor, guest->streams[slip->stream]->index, slip->offset};
}

/* The slips from the first that has not been collected, up to `end`, whose rows are ready. */
static void send_rows(Porter *porter, uint32_t end)
{
    Guest *guest = porter->guest;
    uint32_t first = porter->n_collected;
    if (first < end)
        outbox_emit_rows(&guest->outbox, porter->rows + first, end - first, porter->tray.values, guest->now);
    porter->n_collected = end;
}

/* Spouts */

static void collect_roots(Porter *porter, uint32_t n_slips)
{
    Guest *guest = porter->guest;
    for (uint32_t i = porter->n_collected; i < n_slips; i++) {
        const Slip *slip = &porter->tray.slips[i];
        Row *row = &porter->rows[i];
        *row = row_of(guest, slip, (Anchor){0});
        if (slip->kind == SLIP_ROOT)
            row->anchor =
                outbox_begin_tree(&guest->outbox, row->stream, guest_keep_id(guest, slip->id), guest->now);
    }
    send_rows(porter, n_slips);
}

/* Bolts */

/* Takes inputs that have returned, as far as each is in one tree at most. Since all of an input's children
 * are known by then, they share out its own edge, and only a childless one needs a note. */
static void collect_simple_inputs(Porter *porter, uint32_t n_slips, uint64_t next_ticket)
{
    Guest *guest = porter->guest;
    const Slip *slips = porter->tray.slips;
    Anchor childless[PORTER_RUN];
    uint32_t n_childless = 0;
    uint32_t slip = porter->n_collected;
    const Row *row = porter->row;
    uint64_t ticket = porter->ticket;
    for (; ticket < next_ticket && row_anchor_count(row) <= 1; ticket++, row++) {
        Anchor anchor = row->anchor;
        if (slip == n_slips || slips[slip].id != ticket) {
            childless[n_childless] = anchor;
            n_childless += anchor.root != 0;
            continue;
        }
        for (; slip + 1 < n_slips && slips[slip + 1].id == ticket; slip++)
            porter->rows[slip] = row_of(guest, &slips[slip], outbox_share_edge(&guest->outbox, &anchor));
        porter->rows[slip] = row_of(guest, &slips[slip], anchor);
        slip++;
    }
    if (ticket == porter->ticket)
        return;
    guest->n_prompt_acks += (uint32_t)(ticket - porter->ticket);
    porter->row = row;
    porter->ticket = ticket;
    send_rows(porter, slip);
    outbox_ack_edges(&guest->outbox, childless, n_childless, guest->now);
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

static void empty_tray(Porter *porter, bool ends_run)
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
    empty_tray(((Guest *)guest)->porter, false);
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
    porter->tray.collect = collect_for_task;
    return porter;
}

static void begin_run(Porter *porter)
{
    Guest *guest = porter->guest;
    biased_lock_take(&guest->lock);
    atomic_store_explicit(&porter->tray.room, TRAY_SLIPS, memory_order_relaxed);
    porter->is_open = true;
    /* The task cannot say when its output begins to wait. */
    outbox_mark_waiting(&guest->outbox, guest->now);
    biased_lock_release(&guest->lock);
}

uint32_t porter_execute(Porter *porter, const Batch *batch, const Row *rows, uint32_t count)
{
    Guest *guest = porter->guest;
    const Value *inputs[PORTER_RUN];
    uint32_t n_inputs = 0;
    /* The sender's core has them: ask for all at once. */
    for (; n_inputs < count && rows[n_inputs].stream == rows->stream; n_inputs++) {
        inputs[n_inputs] = batch_values(batch, &rows[n_inputs]);
        __builtin_prefetch(inputs[n_inputs]);
    }
    porter->batch = batch;
    porter->row = rows;
    porter->ticket = guest->last_ticket + 1;
    atomic_store_explicit(&porter->tray.next_ticket, porter->ticket, memory_order_relaxed);
    begin_run(porter);
    uint32_t done = guest->driver->execute_many(guest->inner, &porter->tray, inputs, n_inputs);
    empty_tray(porter, true);
    guest->last_ticket += done;
    return done;
}

uint32_t porter_poll(Porter *porter, uint32_t count, Rest *rest, bool *ran_dry)
{
    Guest *guest = porter->guest;
    begin_run(porter);
    uint32_t used = guest->driver->next_many(guest->inner, &porter->tray, count, rest, ran_dry);
    empty_tray(porter, true);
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
