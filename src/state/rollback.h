/* Decides where each task goes on from, so that as few as possible roll back, and those as little. It does no
 * I/O and reads no clock.
 *
 * Every task starts on its best footing. Then, until nothing changes, a sender steps back if its log lacks
 * what a receiver needs, and a strict receiver steps back if it has taken what its sender no longer stands
 * by. */
#pragma once

#include "state/plan.h"

/* `reports` are by rank, and NULL for the workers that are absent. The caller owns the result. */
Plan *rollback_plan(const Wiring *wiring, const Geography *geography, Report *const *reports, uint64_t view);
