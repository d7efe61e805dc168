/* What a leader does by asking workers: it measures topologies and moves their executors, lends cores across
 * machines, and lets go of the workers on a draining node once they are vacated. Each round has a thread of
 * its own, so that no wait for a node holds up the master, and there is none while no topology needs one. One
 * thread calls. */
#pragma once

#include "nimbus/fleet.h"
#include "nimbus/master.h"

typedef struct Steward Steward;

/* Borrows them. A round's thread calls `wake` as it ends, to ask for a call of steward_advance. */
Steward *steward_new(Master *master, const Fleet *fleet, void (*wake)(void *listener), void *listener);

/* Waits for a round that is under way. */
void steward_free(Steward *steward);

/* Begins a round if one is due. Returns how long to wait before calling again, unless the master changes. */
Nanos steward_advance(Steward *steward);
