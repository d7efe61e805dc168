/* The CPU time that a worker's executors have used, with their multilang children, and how long they have
 * waited for a core. Any thread may call. Each call reads files, so make a few a second, and not more. */
#pragma once

#include "engine/engine.h"

/* The time in which a measured rate fades to 1/e. */
#define EXERTION_MEMORY (250 * MILLISECOND)

/* Both only grow. A thread or child that has ended counts as far as it was last read. */
typedef struct {
    Nanos cpu;
    /* It could have run, but had no core, or was held to its topology's share. The first is left out where
     * the kernel keeps no such statistics. */
    Nanos delayed;
} Exertion;

typedef struct Exertions Exertions;

Exertions *exertions_new(void);
void exertions_free(Exertions *exertions);

/* Since it was made. After a regrouping its successors start from 0, but for its tasks' children. */
Exertion exertions_of(Exertions *exertions, const Executor *executor);

/* Of the whole worker: all its threads, and its tasks' children. */
Nanos exertions_total_cpu(Exertions *exertions, const Engine *engine);

/* How many more cores they would lately have used, had they never been delayed. For one caller alone, on the
 * thread that changes executors. */
double exertions_unmet(Exertions *exertions, const Engine *engine, Nanos now);

/* The bytes that the worker and its tasks' children have in memory. */
double exertions_memory(const Engine *engine);
