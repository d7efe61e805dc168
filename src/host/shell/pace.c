#include "host/shell/pace.h"

#include "engine/flow.h"
#include "host/shell/window.h"

#include <glib.h>

#define COUNTING_PERIOD (5 * MILLISECOND)
#define USUAL_PIPE_BYTES 65536
#define BUSY_BACKLOG 64
#define SHORTEST_PAUSE (100 * MICROSECOND)
/* A pause takes this part of the backlog or of a pipe, since the lane may be late by a good deal. */
#define PAUSE_DIVISOR 8
#define WIDE_PIPE_LIFE SECOND

bool pace_update(Pace *pace, uint64_t reached, Nanos now)
{
    Nanos elapsed = now - pace->counted_since;
    if (elapsed < COUNTING_PERIOD)
        return false;
    /* After a silence the rates are unknown, which makes for the shortest pause. */
    bool is_known = elapsed < 2 * COUNTING_PERIOD;
    size_t bytes = MAX(pace->bytes_read, pace->bytes_written);
    pace->tuple_time = is_known ? elapsed / (Nanos)MAX(reached - pace->reached, 1) : 0;
    pace->pipe_time = is_known ? elapsed * USUAL_PIPE_BYTES / (Nanos)MAX(bytes, 1) : 0;
    if (is_known && pace->pipe_time / PAUSE_DIVISOR < SHORTEST_PAUSE)
        pace->wide_until = now + WIDE_PIPE_LIFE;
    pace->bytes_read = pace->bytes_written = 0;
    pace->reached = reached;
    pace->counted_since = now;
    return true;
}

Nanos pace_pause(const Pace *pace, uint32_t backlog, bool has_wide_pipes)
{
    if (backlog < BUSY_BACKLOG)
        return 0;
    Nanos slack = MIN(pace->tuple_time * ((int64_t)backlog - WINDOW_MOST_UNMARKED),
                      pace->pipe_time * (has_wide_pipes ? PACE_WIDE_PIPE : 1));
    return CLAMP(slack / PAUSE_DIVISOR, SHORTEST_PAUSE, FLOW_LATENCY);
}
