#include "engine/latencies.h"

#include <glib.h>
#include <math.h>

/* In hundredths of a decade's start. No step is more than 8/7 of the last. */
static const Nanos steps[BUCKETS_PER_DECADE] = {100, 110, 125, 140, 160, 180, 200, 220, 250, 280,
                                                320, 360, 400, 450, 500, 560, 630, 700, 800, 900};
static const Nanos decades[LATENCY_DECADES + 1] = {10,
                                                   100,
                                                   MICROSECOND,
                                                   10 * MICROSECOND,
                                                   100 * MICROSECOND,
                                                   MILLISECOND,
                                                   10 * MILLISECOND,
                                                   100 * MILLISECOND,
                                                   SECOND,
                                                   10 * SECOND,
                                                   100 * SECOND,
                                                   1000 * SECOND};

Nanos latency_edge(unsigned bucket)
{
    return decades[bucket / BUCKETS_PER_DECADE] * steps[bucket % BUCKETS_PER_DECADE] / 100;
}

unsigned latency_bucket(Nanos latency)
{
    unsigned decade = 0, step = 0;
    while (decade + 1 < LATENCY_DECADES && latency > decades[decade + 1])
        decade++;
    Nanos scaled = 100 * CLAMP(latency, 0, decades[LATENCY_DECADES]);
    while (step + 1 < BUCKETS_PER_DECADE && scaled > decades[decade] * steps[step + 1])
        step++;
    return decade * BUCKETS_PER_DECADE + step;
}

bool latencies_percentile(const Latencies *latencies, double share, double *nanos)
{
    double total = 0, passed = 0;
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
        total += (double)latencies->counts[i];
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
        passed += (double)latencies->counts[i];
        if (passed > 0 && passed >= share * total) {
            /* The geometric middle is equally far, as a ratio, from both edges. */
            *nanos = sqrt((double)latency_edge(i) * (double)latency_edge(i + 1));
            return true;
        }
    }
    return false;
}

void latencies_subtract(Latencies *latencies, const Latencies *earlier)
{
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
        latencies->counts[i] -= MIN(earlier->counts[i], latencies->counts[i]);
}

char *latencies_text(const Latencies *latencies)
{
    unsigned first = 0, end = LATENCY_BUCKETS;
    while (end > 0 && latencies->counts[end - 1] == 0)
        end--;
    while (first < end && latencies->counts[first] == 0)
        first++;
    GString *text = g_string_new(NULL);
    if (first < end)
        g_string_printf(text, "%u", first);
    for (unsigned i = first; i < end; i++) {
        /* By hand, since printf would be the largest part of a worker's answer. */
        char digits[24], *start = digits + sizeof digits;
        uint64_t left = latencies->counts[i];
        do
            *--start = (char)('0' + left % 10);
        while ((left /= 10) > 0);
        *--start = ' ';
        g_string_append_len(text, start, digits + sizeof digits - start);
    }
    return g_string_free(text, false);
}

void latencies_add_text(Latencies *latencies, const char *text)
{
    char *rest;
    for (uint64_t i = strtoull(text, &rest, 10); i < G_N_ELEMENTS(latencies->counts) && *rest == ' '; i++)
        latencies->counts[i] += strtoull(rest, &rest, 10);
}
