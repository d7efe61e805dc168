/* A ward, as its own files share it. */
#pragma once

#include "state/conductor.h"
#include "state/crier.h"
#include "state/pins.h"
#include "state/round.h"
#include "state/ward.h"

#define WARD_SOURCE "recovery"

/* A durable spout's acks wait for its log to reach the disk. */
typedef struct {
    Nanos due_at;
    bool is_under_way;
    bool has_complained;
    uint64_t *deposits; /* by task: as they were a period earlier */
} Syncing;

struct Ward {
    WardOptions options;
    Waker waker;
    Wiring wiring;
    Mail mail;
    Relay relay;
    Seats seats;
    Clerk clerk;

    pthread_mutex_t lock; /* for the rest. It may be held for a seat's */
    Geography *geography; /* these two keep their addresses */
    Plan *plan;
    Cellar cellar;
    Council council;
    Conductor conductor;
    Shipping shipping;
    Round round;
    Crier crier;
    GPtrArray *pins;
    Buffer *early; /* by sender: letters of the view whose plan is awaited */
    Syncing syncing;
    bool has_lost_link; /* since it last followed a plan */
    bool has_told_of_slips;

    /* For reports. */
    Minutes minutes; /* of the last epoch that ended */
    uint64_t n_checkpoints;
    uint64_t n_failures;
    Nanos unsettled_at;
};

static inline void ward_complain(const Ward *ward, const char *message)
{
    ward->options.complain(ward->options.context, message, false);
}

/* These need its lock. */

/* Starts, keeps and closes this worker's tasks as the plan in force says, and opens their channels.
 * Unless it `is_seamless` for this worker, the spouts' pending trees end. */
void ward_carry_out_plan(Ward *ward, bool is_seamless, Nanos now);

/* After a commit: has the tasks that are on their way here restore it, so that their halt need wait only for
 * the changes since. */
void ward_expect_arrivals(Ward *ward);

/* These supply a seat's instance: with the Dockets' checkpoints but for the first `n_had`, or from the
 * savepoint. */
void ward_load_chain(Ward *ward, Task *task, uint64_t instance, const GPtrArray *chain, unsigned n_had,
                     bool is_last);
void ward_load_seed(Ward *ward, Task *task, uint64_t instance);

/* Returns when to call it again. */
Nanos ward_sync_journals(Ward *ward, Nanos now);
void ward_release_journal(Ward *ward, Journal *journal, uint64_t mark);
