/* When to restart a process that died: at once the first time, then ever later while it keeps dying young. */
#pragma once

#include "base/clock.h"

#define BACKOFF_HEALTHY_LIFE (30 * SECOND)

typedef struct {
    unsigned deaths; /* in a row, none after a healthy life */
} Backoff;

/* Records a death after `lifetime`, and returns the wait: 0, then 100 ms, doubling up to 10 s. A healthy
 * life starts the series again. */
Nanos backoff_after_death(Backoff *backoff, Nanos lifetime);
