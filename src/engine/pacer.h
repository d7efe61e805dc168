/* Holds a worker's tasks to a rate of CPU time, by spacing their turns.
 *
 * Each lane, and each multilang child, runs up a tab. Once that has reached PACER_QUANTUM it joins one queue,
 * in which paying for a tab takes its CPU time over the rate, and it gets no tuples or polls until its own is
 * paid. So about as many run at once as the rate is in cores, however many there are, and none starves. Code
 * that waits for I/O runs up nothing. All other work goes on: ticks, acks, flushes, markers, starts and
 * stops.
 */
#pragma once

#include "engine/flow.h"

#include <stdatomic.h>

#define PACER_QUANTUM FLOW_LATENCY
/* What cannot be paid for in this time is forgiven, lest trees time out. */
#define PACER_LONGEST_HOLD SECOND

typedef struct Task Task;

/* It belongs to the thread of its lane, or of its task's claimant. A zeroed one owes nothing. */
typedef struct {
    uint32_t spell;     /* that the next three are of */
    Nanos paid;         /* its CPU clock when it last joined the queue */
    Nanos held_to;      /* 0 once it has had the turn that it waited for */
    Nanos look_at;      /* it cannot have run up a quantum before this */
    _Atomic Nanos held; /* in all, to the end of its present hold; any thread may read it */
} Tab;

/* A zeroed one holds nothing back. */
typedef struct {
    atomic_bool is_on;
    atomic_uint spell; /* counts the times that it has been switched on */
    _Atomic double cores;
    _Atomic Nanos queue_ends;
    _Atomic Nanos held; /* of all tabs together */
    /* The CPU clock of the task's child if it runs apart, and else of the calling thread; 0 if there is none.
     * Set before it is first switched on. */
    Nanos (*read_clock)(const Task *task);
} Pacer;

/* One thread at a time. 0 switches it off. */
void pacer_set(Pacer *pacer, double cores);

/* For pacer_holds. */
bool pacer_settle(Pacer *pacer, Task *task, Nanos now, Nanos *deadline);

/* For the claimant of a task that has work. If that must wait, it lowers *deadline to when it may go on. */
static inline bool pacer_holds(Pacer *pacer, Task *task, Nanos now, Nanos *deadline)
{
    return atomic_load(&pacer->is_on) && pacer_settle(pacer, task, now, deadline);
}
