#include "progress/counts.h"

void counts_clear(Counts *counts)
{
    buffer_clear(&counts->entries);
    counts->first = 0;
}

/* Of the first entry that is not before the time. */
static size_t find_place(const Counts *counts, Time time)
{
    const TimeCount *entries = BUFFER_ITEMS(&counts->entries, TimeCount);
    size_t low = counts->first;
    for (size_t high = BUFFER_COUNT(&counts->entries, TimeCount); low < high;) {
        size_t middle = (low + high) / 2;
        if (time_is_before(entries[middle].time, time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* It closes the gap from the nearer end. */
static void remove_entry(Counts *counts, size_t place)
{
    TimeCount *entries = BUFFER_ITEMS(&counts->entries, TimeCount);
    size_t n_before = place - counts->first;
    size_t n_after = BUFFER_COUNT(&counts->entries, TimeCount) - place - 1;
    if (n_before < n_after) {
        memmove(entries + counts->first + 1, entries + counts->first, n_before * sizeof *entries);
        counts->first++;
    } else {
        memmove(entries + place, entries + place + 1, n_after * sizeof *entries);
        counts->entries.length -= sizeof *entries;
    }
    if (counts->first > counts_length(counts)) {
        buffer_discard(&counts->entries, counts->first * sizeof *entries);
        counts->first = 0;
    }
}

int64_t counts_add(Counts *counts, Time time, int64_t delta)
{
    size_t place = find_place(counts, time);
    size_t end = BUFFER_COUNT(&counts->entries, TimeCount);
    if (place == end || !time_equals(BUFFER_ITEMS(&counts->entries, TimeCount)[place].time, time)) {
        buffer_extend(&counts->entries, sizeof(TimeCount));
        TimeCount *entry = BUFFER_ITEMS(&counts->entries, TimeCount) + place;
        memmove(entry + 1, entry, (end - place) * sizeof *entry);
        *entry = (TimeCount){time, 0};
    }
    int64_t count = BUFFER_ITEMS(&counts->entries, TimeCount)[place].count += delta;
    if (count == 0)
        remove_entry(counts, place);
    return count;
}

Time counts_earliest(const Counts *counts, int sign)
{
    const TimeCount *entries = counts_begin(counts);
    for (size_t i = 0; i < counts_length(counts); i++)
        if ((entries[i].count > 0) == (sign > 0))
            return entries[i].time;
    return TIME_NONE;
}
