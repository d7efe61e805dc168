/* A task's latencies, as they are counted. It has one writer at a time, as a meter's counts do, and any
 * thread may read it. A zeroed Histogram is empty.
 *
 * Only the decades in use take memory. Latencies come in runs of nearly the same, so the latest bucket is
 * kept at hand. */
#pragma once

#include "engine/latencies.h"

#include <stdatomic.h>

typedef struct {
    /* The writer's: `latest` counts the `width` latencies from `least` up. */
    Nanos least;
    uint64_t width;
    _Atomic uint64_t *latest;

    _Atomic uint64_t *_Atomic decades[LATENCY_DECADES];
} Histogram;

void histogram_clear(Histogram *histogram);

/* Makes this latency's bucket the latest. */
void histogram_seek(Histogram *histogram, Nanos latency);

static inline void histogram_add(Histogram *histogram, Nanos latency, uint64_t count)
{
    if ((uint64_t)latency - (uint64_t)histogram->least >= histogram->width)
        histogram_seek(histogram, latency);
    uint64_t before = atomic_load_explicit(histogram->latest, memory_order_relaxed);
    atomic_store_explicit(histogram->latest, before + count, memory_order_relaxed);
}

/* Adds its counts to `sum`. */
void histogram_read(const Histogram *histogram, Latencies *sum);
