/* Tells supervisors of their new assignments. It only hastens what their watches and polls bring about
 * anyway, so a push that fails is not repeated. One thread calls. */
#pragma once

#include "nimbus/fleet.h"
#include "nimbus/master.h"

typedef struct Courier Courier;

/* Borrows `fleet`. */
Courier *courier_new(const Fleet *fleet);

/* Waits for the pushes under way, at most FLEET_PATIENCE. */
void courier_free(Courier *courier);

/* Pushes to the nodes of each layout that has changed since the last call. It waits for none of them. */
void courier_deliver(Courier *courier, Master *master);
