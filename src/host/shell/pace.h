/* How long a busy child is left to write before its output is read, and how wide its pipes should be.
 *
 * Children write each message on its own. Reading each at once would cost both sides a context switch, and
 * a lane that wakes often tends to stay on its child's core. So the pause is as long as it can be while the
 * child has most of its backlog left, and room in its pipes. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* How many pipes of the usual size a wide one holds. */
#define PACE_WIDE_PIPE 4

/* A zeroed Pace is that of a new child. The caller adds to the counts. */
typedef struct {
    size_t bytes_read;
    size_t bytes_written;
    uint64_t reached; /* when counting began */
    Nanos counted_since;
    Nanos tuple_time; /* how long the child took for a tuple, */
    Nanos pipe_time;  /* and to fill or empty a pipe of the usual size */
    Nanos wide_until;
} Pace;

/* Takes new rates from the counts, and returns true, if they cover long enough. `reached` is how many
 * tuples the child has got to in its life. */
bool pace_update(Pace *pace, uint64_t reached, Nanos now);

/* After a read that left the pipe empty. 0 means to read whatever comes at once. */
Nanos pace_pause(const Pace *pace, uint32_t backlog, bool has_wide_pipes);

/* Only while the usual ones would hold it up, because all of a user's pipes share one allowance of memory. */
static inline bool pace_wants_wide_pipes(const Pace *pace, Nanos now)
{
    return now < pace->wide_until;
}
