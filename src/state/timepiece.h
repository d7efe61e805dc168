/* A task's logical time in its checkpoints. That comes before the bundles in flight, none of which starts
 * with a 0:
 *
 *   u32 0, u32 version (1), the Time that a spout has reached, u32 count, each Time at which a bolt is to be
 *   notified and may send, u32 count, each at which it may not
 *
 * The task's claimant makes all calls but the first two. */
#pragma once

#include "engine/timing.h"
#include "state/codec.h"

/* Takes it off the start of `rest`. It is empty if there is none, or `rest` has failed. */
Span timepiece_take(Scanner *rest);

/* Whether the component could have had those times. */
bool timepiece_suits(Span piece, const Component *component);

/* At the marker of that checkpoint. */
void timepiece_save(Timing *timing, uint64_t epoch, Buffer *out);

/* Before its code opens for a view. With an empty piece it starts at time 0. */
void timepiece_begin(Timing *timing, uint64_t view, Span piece);

/* For each batch that was on its way to it, and then once its code has been restored. */
void timepiece_count_in_flight(Timing *timing, const Batch *batch);
void timepiece_restore(Timing *timing, Span piece);
