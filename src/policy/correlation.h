/* Borealis's correlation-based distribution, one way between pairs of machines.
 *
 * The most crowded machine is paired with the lightest that can take something, and so on inwards, where
 * their use has differed by CORRELATION_GAP all through the window. What moves first is what rises and falls
 * with the rest of the sender and not with the receiver, so that both are left steadier. */
#pragma once

#include "policy/stage.h"

/* These are parts of a machine's cores. */
#define CORRELATION_GAP 0.2
#define CORRELATION_LEAST_RELIEF 0.05 /* of the fuller of a pair, for it to be worth any move */

/* Makes and settles its moves. */
void correlation_distribute(Stage *stage);
