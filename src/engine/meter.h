/* A task's exact counts, for each stream that it emits or takes. Any thread may read them. Each count has one
 * writer at a time, the task's lane or the holder of its outbox, so counting takes no atomic instruction. */
#pragma once

#include "engine/histogram.h"
#include "topology/topology.h"

#include <stdatomic.h>

/* Engine.java repeats these. Times are in nanoseconds. */
typedef enum {
    COUNT_EMITTED,
    COUNT_TRANSFERRED, /* once for each task that an emit reached */
    COUNT_ACKED,
    COUNT_FAILED,
    COUNT_LATENCY, /* the sum of COUNT_LATENCY_SAMPLES times until an ack */
    COUNT_LATENCY_SAMPLES,
    COUNT_EXECUTED,
    COUNT_BUSY,
    COUNT_KINDS,
} Count;

typedef struct {
    _Atomic uint64_t counts[COUNT_KINDS];
    Histogram *latencies; /* its task's; NULL if it meters no stream of the user's */
} Meter;

static inline uint64_t meter_read(const Meter *meter, Count count)
{
    return atomic_load_explicit(&meter->counts[count], memory_order_relaxed);
}

static inline void meter_add(Meter *meter, Count count, uint64_t amount)
{
    atomic_store_explicit(&meter->counts[count], meter_read(meter, count) + amount, memory_order_relaxed);
}

/* Counts acks that each took `latency`. */
static inline void meter_acked(Meter *meter, Nanos latency, uint64_t count)
{
    meter_add(meter, COUNT_ACKED, count);
    meter_add(meter, COUNT_LATENCY, (uint64_t)latency * count);
    meter_add(meter, COUNT_LATENCY_SAMPLES, count);
    if (meter->latencies != NULL)
        histogram_add(meter->latencies, latency, count);
}

/* A task has a meter for each of its component's streams, by their index; then one for each input; and last
 * one for the work that has no stream of the user's, which is a bolt's ticks or a spout's calls. */

static inline uint32_t meter_of_rest(const Component *component)
{
    return component->streams->len + component->inputs->len;
}

static inline uint32_t meter_of_input(const Component *bolt, const Component *source, uint32_t stream)
{
    for (uint32_t i = 0; i < bolt->inputs->len; i++) {
        const Subscription *input = bolt->inputs->pdata[i];
        if (input->source == source && input->stream->index == stream)
            return bolt->streams->len + i;
    }
    g_assert_not_reached();
}
