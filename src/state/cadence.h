/* Decides when each component makes a checkpoint. It does no I/O and reads no clock.
 *
 * One with state has an interval of its own. The others cost next to nothing, and go along with any. When the
 * longest interval is up everybody is due, which bounds how far a rollback can reach. */
#pragma once

#include "base/clock.h"
#include "topology/topology.h"

typedef struct {
    double risk; /* its checkpoint's cost times the mean time between failures, in square seconds; smoothed */
    Nanos last_at; /* when it was last due */
} Rhythm;

/* NEVER for a component that has none of its own. */
Nanos cadence_interval(const Protection *protection, bool is_spout, double risk);

/* `rhythms` are by component. */

void cadence_learn(Rhythm *rhythm, double risk);

/* When an epoch is next due. */
Nanos cadence_next(const Topology *topology, const Rhythm *rhythms);

/* Sets `is_due` by component, and notes that they have been. Returns whether all are. */
bool cadence_choose(const Topology *topology, Rhythm *rhythms, bool is_forced, Nanos now, bool *is_due);

/* What the component's checkpoints come at, whether by its own interval or by others'. */
Nanos cadence_period(const Topology *topology, const Rhythm *rhythms, const Component *component);
