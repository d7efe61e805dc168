/* Runs a keyed bolt's task on several lanes, so that nobody outside can tell.
 *
 * Each input at the front of the inbox becomes a job for the part that has its key. Parts run at once, but
 * what a job emits and acks is only written down. Jobs are committed to the task's one outbox in the order of
 * their inputs, so every channel carries just what it would if the task were whole. */
#pragma once

#include "host/native/guest.h"

typedef struct Dealer Dealer;

/* The lane that has claimed the task makes these calls. It must have got its parts. */
Dealer *dealer_new(Guest *guest);

/* Splits the task. Until it is whole again, only the dealer may use the guest. */
void dealer_start(Dealer *dealer);

/* In place of any work of the split task. With `must_join` it deals no more, as at a signal or an input with
 * no key; and once the jobs are committed, a call makes the task whole. Returns when timers need the next. */
Nanos dealer_advance(Dealer *dealer, bool must_join);

/* Makes the task whole for its close, waiting only for the callbacks in progress. */
void dealer_stop(Dealer *dealer);

/* Makes the task whole at once, running and committing all that has been dealt. */
void dealer_finish(Dealer *dealer);

/* Before the guest is reset, split or not: waits for the callbacks in progress, and forgets every job. Their
 * inputs stay in the inbox. */
void dealer_reset(Dealer *dealer);

/* The time that committed jobs have taken so far. */
Nanos dealer_busy(const Dealer *dealer);

/* Whether a part has needed the whole task. It then joins, and should stay so. */
bool dealer_is_serial(const Dealer *dealer);

/* The lane that has claimed a part does its work with this. */
void dealer_serve(Dealer *dealer, const Work *work);
