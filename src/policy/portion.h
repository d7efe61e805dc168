/* What a worker and its supervisor tell each other for policy/fairness.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a worker measures, with its children. */
typedef struct {
    double weight; /* its topology's. 0 for a worker that reports none of this, and cannot be paced */
    double used;   /* cores */
    double wanted; /* those that it would use if it never waited for one */
    double memory_bytes;
    bool is_held; /* by its limit, for a notable part of the time */
} Consumption;

/* What a worker is told. All but the last are of its whole topology on this machine, and in cores. */
typedef struct {
    double machine;   /* all that there are */
    uint32_t rivals;  /* how many other topologies it has */
    double due;       /* its share when they all want more */
    bool is_short;    /* it wants more than it can have, and so would a rival if it took them */
    double limit;     /* 0 unless it is paced */
    double own_limit; /* this worker's part of that */
} Portion;
