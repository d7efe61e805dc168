/* Decides whether the link to one other worker is up: events and the time in, no I/O and no clock.
 *
 * Each end has a token, which it changes whenever it loses the link. It learns the other's only from an
 * answer on a connection that it dialled itself, so a token is always that of whoever holds the slot now. The
 * link is up once each knows the other's, and a frame counts only if it has both. ZeroMQ drops and redirects
 * messages when it reconnects; here that can only show as a lost link. */
#pragma once

#include "base/clock.h"
#include "net/frame.h"

#include <stdbool.h>

typedef struct {
    Nanos timeout;
    uint64_t own_token;
    uint64_t peers_token; /* 0 until it is known */
    bool is_up;
    uint32_t frames_sent;
    uint32_t frames_received;
    Nanos probe_at;
    Nanos probe_pause;
    Nanos unanswered_since; /* NEVER while no probe is */
    Nanos round_trip;       /* of probes, with little weight on a late one; 0 until it is known */
} Session;

typedef enum {
    HEARD_NOTHING_NEW,
    HEARD_STALE, /* the frame is not of this link */
    HEARD_OPENING,
    HEARD_RESET, /* the other end has lost the link, or is a new process */
    HEARD_GAP,
} Hearing;

/* Also after each loss. The token is new, and is not 0. */
void session_begin(Session *session, uint64_t token, Nanos timeout, Nanos now);

/* For a probe, an answer or cargo from the right worker. After HEARD_RESET or HEARD_GAP, begin again. */
Hearing session_hear(Session *session, const FrameHeader *header, Nanos now);

/* There is a sign that a probe would now be answered. */
void session_hurry(Session *session, Nanos now);

/* If so, the caller sends one. */
bool session_take_probe(Session *session, Nanos now);

/* If so, begin again. */
bool session_is_silent(const Session *session, Nanos now);

/* When one of those two next becomes true. */
Nanos session_deadline(const Session *session);
