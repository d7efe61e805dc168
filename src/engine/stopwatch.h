/* Adds up stretches of time. One thread starts and stops it, and any may read it, in mid-stretch too: the
 * thread that is being timed may be asleep. A zeroed Stopwatch stands at 0. */
#pragma once

#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    /* Twice the total. While it runs: twice (the total less its start), plus 1. */
    _Atomic int64_t state;
} Stopwatch;

static inline void stopwatch_set(Stopwatch *watch, bool runs, Nanos now)
{
    int64_t state = atomic_load_explicit(&watch->state, memory_order_relaxed);
    if (runs != (state % 2 != 0))
        atomic_store_explicit(&watch->state, runs ? state - 2 * now + 1 : state + 2 * now - 1,
                              memory_order_relaxed);
}

static inline Nanos stopwatch_read(const Stopwatch *watch, Nanos now)
{
    int64_t state = atomic_load_explicit(&watch->state, memory_order_relaxed);
    return state % 2 != 0 ? (state - 1) / 2 + now : state / 2;
}
