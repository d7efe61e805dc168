/* A count for each time, in the order of the times. Those that are 0 take no room. A zeroed one is empty. */
#pragma once

#include "base/buffer.h"
#include "tuple/logical_time.h"

typedef struct {
    Time time;
    int64_t count;
} TimeCount;

typedef struct {
    Buffer entries;
    size_t first; /* those before it have gone: times mostly end in order */
} Counts;

void counts_clear(Counts *counts);

static inline const TimeCount *counts_begin(const Counts *counts)
{
    return counts->entries.data != NULL ? BUFFER_ITEMS(&counts->entries, TimeCount) + counts->first : NULL;
}

static inline size_t counts_length(const Counts *counts)
{
    return BUFFER_COUNT(&counts->entries, TimeCount) - counts->first;
}

static inline void counts_empty(Counts *counts)
{
    counts->entries.length = counts->first = 0;
}

/* Returns the time's new count. */
int64_t counts_add(Counts *counts, Time time, int64_t delta);

/* The earliest time whose count has the sign of `sign`, or TIME_NONE. */
Time counts_earliest(const Counts *counts, int sign);
