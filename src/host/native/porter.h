/* Drives a quick component in runs of calls, and takes what it leaves in its tray to the outbox in bulk. The
 * lane calls these, except for the last. */
#pragma once

#include "host/native/guest.h"

/* The most calls in a run. */
#define PORTER_RUN 64

/* NULL if the guest cannot use one, and so is called for one tuple at a time. It lasts as long as the guest.
 */
Porter *porter_new(Guest *guest);

/* Each of these makes at least one of `count` calls, and returns how many. */

/* Stops at an input on another stream than the first. The guest's `current` has their meter. */
uint32_t porter_execute(Porter *porter, const Batch *batch, const Row *rows, uint32_t count);

/* As the driver's `next_many`. */
uint32_t porter_poll(Porter *porter, uint32_t count, Rest *rest, bool *ran_dry);

/* The first outcome is an ack. Stops at one that is not. */
uint32_t porter_tell_acks(Porter *porter, const Outcome *outcomes, uint32_t count);

/* For the visitor of the guest's lock: collects what waits, and has the run end with the call in hand. */
void porter_interrupt(Porter *porter);
