/* Wakes quick lanes in turn, and about as many at a time as there are cores.
 *
 * The kernel gives a core to whichever thread has just woken. With many more lanes than cores, each would
 * then take one small batch, wake the next and sleep, and the cores would do little but switch. A lane that
 * waits its turn here gathers input meanwhile.
 *
 * A lane has its seat until it sleeps, or for USHER_SEAT_TIME: it may have blocked. A slow lane needs no
 * seat, and nor does one that is woken for anything but tuples or notes. */
#pragma once

#include "engine/flow.h"
#include "engine/waker.h"

#include <pthread.h>

#define USHER_SEAT_TIME FLOW_LATENCY
/* After this in the line, a lane is left to the kernel. */
#define USHER_LONGEST_WAIT (8 * FLOW_LATENCY)

typedef enum {
    PATRON_OUTSIDE,
    PATRON_IN_LINE,
    PATRON_ADMITTED, /* it has been woken, and has not slept since */
} PatronState;

/* A lane, as the usher knows it. */
typedef struct Patron {
    Waker *waker;
    _Atomic PatronState state;

    /* Under the usher's lock. */
    struct Patron *next;
    Nanos in_line_since;
} Patron;

typedef struct Usher Usher;

Usher *usher_new(uint32_t n_seats, GError **error);
void usher_free(Usher *usher);

/* Any thread: wakes the patron, now or in its turn. */
void usher_call(Usher *usher, Patron *patron, Nanos now);

/* The patron's thread, before it sleeps. */
void usher_leave(Usher *usher, Patron *patron, Nanos now);

/* Admits those whose time has come. Returns when it is next needed, which is NEVER if the line is empty. */
Nanos usher_review(Usher *usher, Nanos now);

/* Does that for good. A worker lends the thread. */
_Noreturn void usher_watch(Usher *usher);
