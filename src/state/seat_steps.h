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

static inline Lineup lineup_after(Lineup lineup, const DocketHead *head)
{
    return head->parent.epoch == 0 ? (Lineup){head->id, head->state_bytes, 0, 0}
                                   : (Lineup){head->id, lineup.whole_bytes,
                                              lineup.change_bytes + head->state_bytes, lineup.n_changes + 1};
}
