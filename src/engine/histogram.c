#include "engine/histogram.h"

#include "base/memory.h"

void histogram_clear(Histogram *histogram)
{
    for (unsigned i = 0; i < LATENCY_DECADES; i++)
        free((void *)histogram->decades[i]);
    *histogram = (Histogram){0};
}

void histogram_seek(Histogram *histogram, Nanos latency)
{
    unsigned bucket = latency_bucket(latency), decade = bucket / BUCKETS_PER_DECADE;
    _Atomic uint64_t *counts = atomic_load_explicit(&histogram->decades[decade], memory_order_relaxed);
    if (counts == NULL) {
        counts = memory_apart(BUCKETS_PER_DECADE * sizeof *counts);
        atomic_store_explicit(&histogram->decades[decade], counts, memory_order_release);
    }
    histogram->latest = &counts[bucket % BUCKETS_PER_DECADE];
    histogram->least = bucket > 0 ? latency_edge(bucket) + 1 : 0;
    histogram->width = (uint64_t)(latency_edge(bucket + 1) + 1 - histogram->least);
}

void histogram_read(const Histogram *histogram, Latencies *sum)
{
    for (unsigned i = 0; i < LATENCY_DECADES; i++) {
        const _Atomic uint64_t *counts = atomic_load_explicit(&histogram->decades[i], memory_order_acquire);
        for (unsigned step = 0; counts != NULL && step < BUCKETS_PER_DECADE; step++)
            sum->counts[i * BUCKETS_PER_DECADE + step] +=
                atomic_load_explicit(&counts[step], memory_order_relaxed);
    }
}
