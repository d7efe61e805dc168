/* Says what went wrong on a slot: in the log, as a topology error, and in the roster. A NULL component stands
 * for the worker itself. */
#pragma once

#include "supervisor/premises.h"
#include "supervisor/slot.h"

/* To begin, set the first three, which are borrowed. */
typedef struct {
    const Premises *premises;
    const char *topology_id;
    int port;

    char *cause;   /* of the failure under way, in one line; NULL until it is known */
    char *culprit; /* the component to blame for it, if any */
} Inquest;

void inquest_clear(Inquest *inquest);

/* Passes on an error that the worker has logged. */
void inquest_report(const Inquest *inquest, const char *component, const char *message);

/* Logs and reports trouble that the worker outlives. */
void inquest_complain(const Inquest *inquest, const char *what, const char *why);

/* The first cause counts: what follows is its consequence. */
void inquest_blame(Inquest *inquest, const char *component, const char *cause);

/* A worker could not be had. */
void inquest_attempt_failed(Inquest *inquest, const char *what, const char *why);

/* Which limit was passed by overstaying in this state, for the caller to free. */
char *inquest_describe_limit(const Slot *slot, SlotState state);

/* `components` are those that the worker runs, as share_describe gives them; it may be NULL. */

/* The worker is about to be killed, for overstaying in this state of the slot. */
void inquest_overdue(Inquest *inquest, const Container *container, const char *components, const Slot *slot,
                     SlotState state);

/* `how` goes on from "the worker". */
void inquest_exited(Inquest *inquest, const Container *container, const char *components, const char *how,
                    bool was_asked_to);
