/* Decides how to keep one assignment's worker running: events and the time in, an action out. It does no I/O
 * and reads no clock. It never asks for a launch or a removal while there is a worker. */
#pragma once

#include "base/backoff.h"

#include <stdbool.h>

typedef enum {
    SLOT_WAITING, /* to fetch or launch, at the deadline */
    SLOT_FETCHING,
    SLOT_STARTING, /* until the first heartbeat */
    SLOT_RUNNING,
    SLOT_STOPPING, /* asked to, and killed at the deadline */
    SLOT_KILLED,
    SLOT_FINISHED,
} SlotState;

typedef enum {
    SLOT_DEADLINE, /* ignored if it comes early */
    SLOT_FETCHED,
    SLOT_FETCH_FAILED,
    SLOT_HEARTBEAT,
    SLOT_EXITED,  /* or could not be launched */
    SLOT_RESTART, /* which is no failure, and cuts a wait short */
    SLOT_UNASSIGNED,
} SlotEvent;

typedef enum {
    SLOT_NOTHING,
    SLOT_FETCH,
    SLOT_LAUNCH,
    SLOT_ASK_TO_STOP,
    SLOT_KILL,
    SLOT_REMOVE,
} SlotAction;

/* To begin, set the three limits, leave the rest zero and step with SLOT_DEADLINE. */
typedef struct {
    Nanos start_limit;
    Nanos silence_limit;
    Nanos stop_limit;

    SlotState state;
    Nanos deadline; /* NEVER if there is none */
    bool has_code;
    bool lacks_orders;    /* nothing starts until the owner clears this, and steps with SLOT_RESTART */
    bool lacks_zookeeper; /* the same */
    bool unassigned;
    bool restarting; /* until the worker has gone */
    Nanos launched;
    Backoff backoff;
} Slot;

/* The other way to begin: with a worker that was launched `age` ago. */
void slot_adopt(Slot *slot, Nanos age, Nanos now);

SlotAction slot_step(Slot *slot, SlotEvent event, Nanos now);
