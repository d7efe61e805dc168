/* Orders everything that answers a change of load, so that no two answer the same one. It does no I/O and
 * reads no clock.
 *
 *   1. Cores. A supervisor grants them within milliseconds, so the figures here already show what they could
 *      do. A path that another would shorten waits for it.
 *   2. Remote lanes, within seconds. Their components are fixed here, and each loan begins a rest.
 *   3. A shift that lasts, by policy/correlation.h.
 *   4. The critical path, by policy/shortening.h, of the topologies and on the machines that are left.
 *
 * A topology has one mover in a round, and a machine one partner or one topology. All then rest for the
 * cool-down, unless a machine is swamped. What has moved keeps away from where it was for
 * ARBITER_SHUNNED_COOLDOWNS of them. */
#pragma once

#include "policy/critical_path.h"
#include "policy/shortening.h"

#define ARBITER_SHUNNED_COOLDOWNS 5
/* After a move, for which its machines lend and borrow no lanes: their loads have yet to show it. */
#define ARBITER_SETTLING_TIME (10 * SECOND)

typedef struct {
    GArray *moves;      /* Move: those of one topology are to be made together */
    PathFinding *paths; /* by topology */
    uint32_t n_paths;
} Ruling;

/* With obstacles `waived`, it says what would be done but for them. */
Ruling *arbiter_decide(const Scene *scene, Obstacles waived);
void ruling_free(Ruling *ruling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ruling, ruling_free)

/* Updates what the scene remembers, once the ruling's moves have been ordered. It moves nothing. */
void arbiter_remember(Scene *scene, const Ruling *ruling);
