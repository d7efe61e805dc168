/* Decides whether this master leads. It does no I/O and reads no clock.
 *
 * Each master queues with a ticket, an ephemeral sequential znode, and the holder of the oldest leads. That
 * is Curator's LeaderLatch, so Storm's masters and Bora's can wait in one queue. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

#define ELECTION_PAUSE SECOND /* out of the queue, after declining */
#define ELECTION_NO_TICKET (-1)

/* It starts as zeros. */
typedef struct {
    bool is_leading;
    Nanos aside_until;
} Election;

/* What ZooKeeper says now. */
typedef struct {
    bool is_connected;
    int place;        /* in the queue, from 0, of this session's ticket; or ELECTION_NO_TICKET */
    bool is_in_doubt; /* since the lead began, the connection broke or a write was left in doubt */
} Standing;

typedef enum {
    ELECTION_WAIT,      /* for a change, or until election_deadline */
    ELECTION_ENTER,     /* take a ticket */
    ELECTION_LEAD,      /* open a master on the stored state, or else call election_decline */
    ELECTION_STEP_DOWN, /* close it. The ticket stays, so that the lead can resume from the stored state */
    ELECTION_WITHDRAW,  /* give the ticket up */
} ElectionStep;

/* Carry the step out, look again and ask again, until it is ELECTION_WAIT. */
ElectionStep election_step(Election *election, Standing standing, Nanos now);

/* For a master that was told to lead and cannot: it lets the others pass, and queues again. */
void election_decline(Election *election, Nanos now);

/* NEVER if only a change can bring another step. */
Nanos election_deadline(const Election *election, Nanos now);

/* Orders two tickets' names as the queue does. */
int election_compare_tickets(const char *one, const char *other);
