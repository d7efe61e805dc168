/* Turns the arbiter's moves into changes to topologies' records. It does no I/O and reads no clock. */
#pragma once

#include "nimbus/tableau.h"

/* A TopologyRecord for each topology that has any of the Moves, as it is to be, for the caller to own. The
 * moves must have no obstacles. */
GPtrArray *orders_write(const Tableau *tableau, const GArray *moves);
