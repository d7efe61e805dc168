/* Turns what workers and supervisors say into a question for policy/lodging.h, and its answer into lodgings.
 * It does no I/O and reads no clock. It remembers the workers' last counts, since loads are their
 * differences.
 *
 * A topology is left as it is unless all its workers have answered twice running, have agreed all the while,
 * and run its shards where they were told to. Its load then counts as any other topology's does. */
#pragma once

#include "base/clock.h"
#include "nimbus/posting.h"

#define LENDING_PERIOD (2 * SECOND)

typedef struct Lending Lending;

Lending *lending_new(void);
void lending_free(Lending *lending);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lending, lending_free)

/* One topology. */
typedef struct {
    /* Borrowed. */
    const Posting *posting;
    json_object *workers; /* as canvass_workers gives them, each with its answer as "recovery" */

    /* What comes out, for the caller to own. All are NULL if nothing is to move. */
    json_object *lodgings; /* all that it is to have */
    GPtrArray *reasons;    /* lines for the log */
    GPtrArray *nodes;      /* the ids of those that shards leave or go to, borrowed from the postings */
} Loan;

void loan_clear(Loan *loan);

/* `ledgers` are by node id: the answer to "cores" of supervisor/desk.h, from each node that may lend or
 * borrow. `now` is when the workers were asked. */
void lending_decide(Lending *lending, Loan *loans, size_t count, json_object *ledgers, Nanos now);
