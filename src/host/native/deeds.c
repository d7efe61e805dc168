#include "host/native/deeds.h"

/* There is a buffer for each input in hand, so none keeps more than this. */
#define MOST_KEPT_BYTES 1024

typedef enum {
    DEED_EMIT,
    DEED_HOLD,
    DEED_ACK,
    DEED_FAIL,
} DeedKind;

/* An emit's values follow its tickets. */
typedef struct {
    DeedKind kind;
    uint32_t stream;
    int32_t direct_task;
    uint32_t n_tickets;
    size_t size; /* of it all, padded */
    uint64_t tickets[];
} Deed;

static Deed *add(Buffer *deeds, DeedKind kind, const uint64_t *tickets, size_t n_tickets, size_t extra)
{
    size_t size =
        sizeof(Deed) + (n_tickets + (extra + sizeof *tickets - 1) / sizeof *tickets) * sizeof *tickets;
    Deed *deed = buffer_extend(deeds, size);
    *deed = (Deed){.kind = kind, .n_tickets = (uint32_t)n_tickets, .size = size};
    for (size_t i = 0; i < n_tickets; i++)
        deed->tickets[i] = tickets[i];
    return deed;
}

void deeds_add_emit(Buffer *deeds, const Outgoing *outgoing)
{
    size_t size = value_size(outgoing->values);
    Deed *deed = add(deeds, DEED_EMIT, outgoing->anchors, outgoing->n_anchors, size);
    deed->stream = outgoing->stream;
    deed->direct_task = outgoing->direct_task;
    memcpy(deed->tickets + deed->n_tickets, outgoing->values, size);
}

void deeds_add_hold(Buffer *deeds, uint64_t ticket)
{
    add(deeds, DEED_HOLD, &ticket, 1, 0);
}

void deeds_add_settle(Buffer *deeds, uint64_t ticket, bool is_ack)
{
    add(deeds, is_ack ? DEED_ACK : DEED_FAIL, &ticket, 1, 0);
}

void deeds_carry_out(Buffer *deeds, const Port *port, void *context)
{
    for (size_t offset = 0; offset < deeds->length;) {
        const Deed *deed = (const Deed *)(void *)(deeds->data + offset);
        offset += deed->size;
        if (deed->kind == DEED_EMIT)
            port->emit(context, &(Outgoing){.values = (const Value *)(deed->tickets + deed->n_tickets),
                                            .stream = deed->stream,
                                            .direct_task = deed->direct_task,
                                            .anchors = deed->tickets,
                                            .n_anchors = deed->n_tickets});
        else if (deed->kind == DEED_HOLD)
            port->hold(context, deed->tickets[0]);
        else
            port->settle(context, deed->tickets[0], deed->kind == DEED_ACK);
    }
    deeds->length = 0;
    if (deeds->capacity > MOST_KEPT_BYTES)
        buffer_clear(deeds);
}
