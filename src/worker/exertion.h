/* The CPU time that a worker's executors have used, with their multilang children, and how long they have
 * waited for a core. Any thread may call. Each call reads files, so make a few a second, and not more. */
#pragma once

#include "engine/engine.h"

/* Both only grow. A thread or child that has ended counts as far as it was last read. */
typedef struct {
    Nanos cpu;
    Nanos delayed; /* it could have run, but had no core. 0 where the kernel keeps no such statistics */
} Exertion;

typedef struct Exertions Exertions;

Exertions *exertions_new(void);
void exertions_free(Exertions *exertions);

/* Since the executor was made. After a regrouping its successors start from 0, but for its tasks' children.
 */
Exertion exertions_of(Exertions *exertions, const Executor *executor);

/* Of the whole worker: all its threads, and its tasks' children. */
Nanos exertions_total_cpu(Exertions *exertions, const Engine *engine);
