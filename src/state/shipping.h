/* Takes checkpoints to other workers' disks. They cross in pieces, and only a few at a time, so that tuples
 * never wait long behind them. The ward's lock guards it. */
#pragma once

#include "state/clerk.h"
#include "state/mail.h"

typedef struct {
    GQueue files;      /* GBytes, that have yet to leave whole */
    size_t n_sent;     /* of the first's bytes */
    uint32_t n_abroad; /* pieces */
    Buffer arriving;
} Dock;

typedef struct {
    Mail *mail;
    Clerk *clerk;
    Cellar *cellar;
    /* The other worker has stored it, or `trouble` says why not. */
    void (*on_receipt)(void *context, uint32_t rank, uint32_t task, CheckpointId id, const char *trouble);
    void *context;

    uint64_t view;
    Dock *docks; /* by rank */
} Shipping;

/* Fill in the members up to `context` first. */
void shipping_init(Shipping *shipping);
void shipping_clear(Shipping *shipping);

/* Drops all that is on its way. */
void shipping_reset(Shipping *shipping, uint64_t view);

void shipping_send(Shipping *shipping, uint32_t rank, GBytes *file);

/* Takes a letter of its kinds, of the view in force. */
void shipping_receive(Shipping *shipping, Letter *letter);

/* Takes the buffer's bytes. */
GBytes *buffer_to_bytes(Buffer *buffer);
