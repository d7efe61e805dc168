/* One component's figures over time, or a topology's, in bounded memory. It does no I/O and reads no clock.
 */
#pragma once

#include "base/conf.h"

/* Each tier keeps its latest HISTORY_POINTS, which are at least its step apart. */
typedef enum {
    TIER_MINUTES,
    TIER_HOUR,
    TIER_DAY,
    TIER_KINDS,
} Tier;

#define HISTORY_POINTS 360

int64_t tier_step_ms(Tier tier);

typedef struct History History;

History *history_new(void);
void history_free(History *history);

/* `figures` is an element of tally_sum's list, over the time since the tier's last point; NULL leaves a gap.
 */
void history_add(History *history, Tier tier, int64_t time_ms, json_object *figures);

/* The points after `since_ms`, as {"time_ms": [...], COLUMN: [a number or null]}. The caller owns it. */
json_object *history_describe(const History *history, Tier tier, int64_t since_ms);
