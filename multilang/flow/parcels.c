/* Changes on their way to a stage. They cross the exchange stream as a number, for the stage and its port,
 * and the bytes of a bag. That stream is the loop's feedback, so they are sent one step before their time. */
#include "flow/flow.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define TUPLE_BYTES ((size_t)60 * 1024)

static size_t count_parcels(const bora_flow *flow)
{
    return BUFFER_COUNT(&flow->parcels, Parcel *);
}

static uint64_t step_within_phase(const Op *stage, uint32_t round)
{
    return 1 + (uint64_t)round * stage->flow->n_stages[stage->phase] + stage->turn;
}

static uint32_t step_of(const Op *stage, uint32_t round)
{
    return stage->phase << PHASE_BITS | (uint32_t)step_within_phase(stage, round);
}

/* Of the first that is no later. */
static size_t find_place(const bora_flow *flow, uint64_t epoch, uint32_t step)
{
    Parcel *const *parcels = BUFFER_ITEMS(&flow->parcels, Parcel *);
    size_t low = 0;
    for (size_t high = count_parcels(flow); low < high;) {
        size_t middle = (low + high) / 2;
        const Parcel *parcel = parcels[middle];
        if (parcel->epoch != epoch ? parcel->epoch > epoch : parcel->step > step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Parcel *parcel_add(Op *stage, uint64_t epoch, uint32_t round)
{
    bora_flow *flow = stage->flow;
    Parcel *parcel = memory_zeroed(sizeof *parcel + (size_t)flow->n_tasks * N_PORTS * sizeof(Bag));
    *parcel = (Parcel){.epoch = epoch, .step = step_of(stage, round), .round = round, .stage = stage};
    size_t place = find_place(flow, epoch, parcel->step);
    size_t n_earlier = count_parcels(flow) - place;
    buffer_extend(&flow->parcels, sizeof(Parcel *));
    Parcel **parcels = BUFFER_ITEMS(&flow->parcels, Parcel *);
    memmove(parcels + place + 1, parcels + place, n_earlier * sizeof(Parcel *));
    return parcels[place] = parcel;
}

Parcel *parcel_for(Op *stage, uint32_t round)
{
    bora_flow *flow = stage->flow;
    if (step_within_phase(stage, round) >> PHASE_BITS != 0) {
        bora_raise(flow->task, "a loop has not come to a fixed point in %u rounds", round);
        return NULL;
    }
    uint32_t step = step_of(stage, round);
    size_t place = find_place(flow, flow->epoch, step);
    Parcel *const *parcels = BUFFER_ITEMS(&flow->parcels, Parcel *);
    if (place < count_parcels(flow) && parcels[place]->epoch == flow->epoch && parcels[place]->step == step)
        return parcels[place];
    bora_notify_at(flow->task, (bora_time){flow->epoch, {step}});
    return parcel_add(stage, flow->epoch, round);
}

static void export_bag(bora_flow *flow, Parcel *parcel, uint32_t task, uint32_t port)
{
    Bag *bag = &parcel->bags[task * N_PORTS + port];
    size_t width = parcel->stage->widths[port];
    size_t size = (width + 2) * sizeof(Word);
    for (size_t first = 0, most = TUPLE_BYTES / size; first < bag->count; first += most) {
        bora_send_at(flow->task, (bora_time){parcel->epoch, {parcel->step - 1}});
        bora_unanchor(flow->task);
        bora_put_int(flow->task, parcel->stage->number * N_PORTS + port);
        bora_put_bytes(flow->task, bag_at(bag, width, first),
                       size * (bag->count - first < most ? bag->count - first : most));
        bora_emit_direct(flow->task, EXCHANGE_STREAM, flow->first_task + (int)task);
    }
    bag->count = 0;
}

void parcel_post(Op *stage, uint32_t port, const Word *record, uint32_t round, int64_t count)
{
    bora_flow *flow = stage->flow;
    Parcel *parcel = stage->latest;
    if (parcel == NULL || parcel->round != round || parcel->epoch != flow->epoch)
        parcel = stage->latest = parcel_for(stage, round);
    if (parcel == NULL)
        return;
    uint32_t task = flow->n_tasks > 1 ? flow_owner(flow, stage, record) : 0;
    Bag *bag = &parcel->bags[task * N_PORTS + port];
    size_t width = stage->widths[port];
    bag_add(bag, width, record, round, count);
    if (task == flow->own)
        return;
    if (!parcel->has_exports)
        *BUFFER_PUSH(&flow->exporting, Parcel *) = parcel;
    parcel->has_exports = true;
    if ((bag->count + 1) * (width + 2) * sizeof(Word) > TUPLE_BYTES)
        export_bag(flow, parcel, task, port);
}

void parcels_export(bora_flow *flow)
{
    for (size_t i = 0; i < BUFFER_COUNT(&flow->exporting, Parcel *); i++) {
        Parcel *parcel = BUFFER_ITEMS(&flow->exporting, Parcel *)[i];
        for (uint32_t way = 0; way < flow->n_tasks * N_PORTS; way++) {
            if (way / N_PORTS != flow->own) {
                export_bag(flow, parcel, way / N_PORTS, way % N_PORTS);
                bag_clear(&parcel->bags[way]);
            }
        }
        parcel->has_exports = false;
    }
    flow->exporting.length = 0;
}

void parcels_import(bora_flow *flow, int64_t address, bora_span changes)
{
    bool is_op = address >= 0 && (size_t)address / N_PORTS < flow_count_ops(flow);
    Op *stage = is_op ? flow_op(flow, (size_t)address / N_PORTS) : NULL;
    size_t width = stage != NULL ? stage->widths[address % N_PORTS] : 0;
    size_t size = (width + 2) * sizeof(Word);
    if (stage == NULL || stage->kind < OP_CONSOLIDATE || changes.size == 0 || changes.size % size != 0) {
        bora_raise(flow->task, "its tasks have built different flows: build the same in each");
        return;
    }
    Word round;
    memcpy(&round, (const char *)changes.data + width * sizeof(Word), sizeof round);
    Parcel *parcel = parcel_for(stage, (uint32_t)round);
    if (parcel != NULL)
        bag_append(&parcel->bags[(int64_t)flow->own * N_PORTS + address % N_PORTS], width, changes.data,
                   changes.size / size);
}

static void parcel_free(Parcel *parcel)
{
    for (uint32_t way = 0; way < parcel->stage->flow->n_tasks * N_PORTS; way++)
        bag_clear(&parcel->bags[way]);
    if (parcel->stage->latest == parcel)
        parcel->stage->latest = NULL;
    free(parcel);
}

void parcels_open(bora_flow *flow, bora_time time)
{
    Parcel *parcel =
        count_parcels(flow) > 0 ? BUFFER_ITEMS(&flow->parcels, Parcel *)[count_parcels(flow) - 1] : NULL;
    if (parcel == NULL || parcel->epoch != time.epoch || parcel->step != time.loops[0])
        return;
    flow->parcels.length -= sizeof(Parcel *);
    stage_run(parcel->stage, parcel->round, &parcel->bags[(size_t)flow->own * N_PORTS]);
    parcel_free(parcel);
}

void parcels_clear(bora_flow *flow)
{
    for (size_t i = 0; i < count_parcels(flow); i++)
        parcel_free(BUFFER_ITEMS(&flow->parcels, Parcel *)[i]);
    buffer_clear(&flow->parcels);
    buffer_clear(&flow->exporting);
}
