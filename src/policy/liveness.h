/* Decides which nodes and workers have fallen silent. It does no I/O and reads no clock. */
#pragma once

#include <stdint.h>

/* What a node says of one executor. */
typedef struct {
    const char *topology_id;
    int64_t first_task;
    int64_t time_secs; /* by the node's clock; only a change counts as a sign of life */
} Beat;
