/* What a process uses, by /proc. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    double started_secs; /* since the epoch */
    double cpu_secs;
    double resident_bytes;
    double n_threads;
} Footprint;

/* Returns false if there is no such process. */
bool footprint_read(pid_t pid, Footprint *footprint);

/* Of this process. */
unsigned footprint_count_descriptors(void);
