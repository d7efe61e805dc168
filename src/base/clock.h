/* Time. Code that decides takes the time as an argument; only the code around it reads the clock.
 */
#pragma once

#include <stdint.h>
#include <time.h>

/* An instant on the monotonic clock, or a duration. */
typedef int64_t Nanos;

#define MICROSECOND ((Nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX

static inline Nanos clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Milliseconds since the epoch, for times that are stored or shown. */
static inline int64_t wall_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec * SECOND + now.tv_nsec) / MILLISECOND;
}

static inline struct timespec clock_timespec(Nanos time)
{
    return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND};
}
