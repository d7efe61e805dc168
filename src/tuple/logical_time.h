/* A tuple's logical time: its epoch, and a counter for each loop that it is in, the outermost first. The
 * others are 0. Times are ordered as words are, so a frontier is a single time. It has the layout of the
 * SDK's bora_time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TIME_MOST_LOOPS 4

typedef struct {
    uint64_t epoch;
    uint32_t loops[TIME_MOST_LOOPS];
} Time;

/* After all others. It is the time of a tuple that has none, and the frontier once nothing more can come. */
#define TIME_NONE ((Time){.epoch = UINT64_MAX})

static inline bool time_is_none(Time time)
{
    return time.epoch == UINT64_MAX;
}

static inline int time_compare(const Time *one, const Time *other)
{
    if (one->epoch != other->epoch)
        return one->epoch < other->epoch ? -1 : 1;
    for (int i = 0; i < TIME_MOST_LOOPS; i++)
        if (one->loops[i] != other->loops[i])
            return one->loops[i] < other->loops[i] ? -1 : 1;
    return 0;
}

static inline bool time_is_before(Time one, Time other)
{
    return time_compare(&one, &other) < 0;
}

static inline bool time_equals(Time one, Time other)
{
    return time_compare(&one, &other) == 0;
}

static inline Time time_least(Time one, Time other)
{
    return time_is_before(other, one) ? other : one;
}

/* Whether a component within so many loops can have it. */
static inline bool time_fits(Time time, uint32_t depth)
{
    for (uint32_t i = time_is_none(time) ? 0 : depth; i < TIME_MOST_LOOPS; i++)
        if (time.loops[i] != 0)
            return false;
    return true;
}

/* Of a batch: the rows from the end of the run before it. */
typedef struct {
    Time time;
    uint64_t end;
} TimeRun;
