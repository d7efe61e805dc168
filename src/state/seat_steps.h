/* What seat.c and seat_lane.c share. */
#pragma once

#include "state/seat.h"

/* How far a task had got when it passed a marker. */
typedef struct {
    uint64_t epoch;
    uint64_t n_logged;
    uint64_t n_deposited;
    uint64_t journal;
} Mark;

extern const Warden seats_warden;

/* With its lock. */
void seat_end_instance(Seat *seat);
