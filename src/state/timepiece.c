#include "state/timepiece.h"

#include "engine/stamps.h"

#define VERSION 1

typedef struct {
    Time current;
    Span capabilities; /* these two are Times */
    Span watches;
} Contents;

static Contents read_contents(Scanner *in)
{
    Contents contents;
    scan_require(in, scan_u32(in) == 0);
    scan_require(in, scan_u32(in) == VERSION);
    scan_into(in, &contents.current, sizeof contents.current);
    contents.capabilities = scan_bytes(in, scan_u32(in) * (uint64_t)sizeof(Time));
    contents.watches = scan_bytes(in, scan_u32(in) * (uint64_t)sizeof(Time));
    return contents;
}

static bool take_time(Span *times, Time *time)
{
    Scanner in = {.rest = *times};
    scan_into(&in, time, sizeof *time);
    *times = in.rest;
    return !in.has_failed;
}

Span timepiece_take(Scanner *rest)
{
    Scanner ahead = *rest;
    Span piece = {rest->rest.start, 0};
    if (scan_u32(&ahead) != 0 || ahead.has_failed)
        return piece;
    read_contents(rest);
    piece.length = rest->has_failed ? 0 : (size_t)(rest->rest.start - piece.start);
    return piece;
}

static bool all_fit(Span times, uint32_t depth)
{
    bool fit = true;
    for (Time time; take_time(&times, &time);)
        fit &= !time_is_none(time) && time_fits(time, depth);
    return fit;
}

bool timepiece_suits(Span piece, const Component *component)
{
    Contents contents = read_contents(&(Scanner){.rest = piece});
    uint32_t depth = component->clocking.depth;
    return time_fits(contents.current, 0) && all_fit(contents.capabilities, depth) &&
           all_fit(contents.watches, depth) &&
           (!component->is_spout || contents.capabilities.length + contents.watches.length == 0);
}

static void put_times(Buffer *out, const Counts *times)
{
    put_u32(out, (uint32_t)counts_length(times));
    for (size_t i = 0; i < counts_length(times); i++)
        buffer_append(out, &counts_begin(times)[i].time, sizeof(Time));
}

void timepiece_save(Timing *timing, uint64_t epoch, Buffer *out)
{
    put_u32(out, 0);
    put_u32(out, VERSION);
    buffer_append(out, &timing->current, sizeof timing->current);
    put_times(out, &timing->capabilities);
    put_times(out, &timing->watches);

    Timekeeper *keeper = timing->keeper;
    timekeeper_lock(keeper);
    timing->marked = epoch;
    if (timing->view == keeper->view)
        keeper->marked = MAX(keeper->marked, epoch);
    timekeeper_unlock(keeper);
    timing->must_look = true;
}

void timepiece_begin(Timing *timing, uint64_t view, Span piece)
{
    if (timing->stamps != NULL)
        stamps_forget(timing->stamps);
    counts_empty(&timing->capabilities);
    counts_empty(&timing->watches);
    timing->owed.length = 0;
    timing->frontier = (Time){0};
    timing->is_closing = false;
    timing->has_started = timing->is_restoring = piece.length > 0;
    timing->current = timing->task->component->is_spout && !timing->is_restoring ? (Time){0} : TIME_NONE;

    timekeeper_lock(timing->keeper);
    timing->view = view;
    timing->marked = 0;
    timing->sending = timing->held = timing->current;
    timekeeper_unlock(timing->keeper);
}

void timepiece_count_in_flight(Timing *timing, const Batch *batch)
{
    uint64_t start = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&batch->times, TimeRun); i++) {
        const TimeRun *run = BUFFER_ITEMS(&batch->times, TimeRun) + i;
        timing_add_update(&timing->owed, location_of_tuples(timing->task->component), run->time,
                          (int64_t)(run->end - start));
        start = run->end;
    }
}

/* Until now its capability at time 0 has stood for all of this, in every worker. */
void timepiece_restore(Timing *timing, Span piece)
{
    if (!timing->is_restoring)
        return;
    const Component *component = timing->task->component;
    uint32_t location = location_of_capabilities(component);
    Contents contents = read_contents(&(Scanner){.rest = piece});
    timing->is_restoring = false;
    timing->current = component->is_spout ? contents.current : TIME_NONE;
    timing_add_update(&timing->owed, location, timing->current, 1);
    for (Time time; take_time(&contents.capabilities, &time);) {
        counts_add(&timing->capabilities, time, 1);
        timing_add_update(&timing->owed, location, time, 1);
    }
    for (Time time; take_time(&contents.watches, &time);)
        counts_add(&timing->watches, time, 1);
    timing_add_update(&timing->owed, location, (Time){0}, -1);
    timing_settle_up(timing, true);
}
