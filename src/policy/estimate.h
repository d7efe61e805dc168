/* An executor's load, from what it did in a run of short windows. It follows a real change at once, and
 * smooths over chance. */
#pragma once

#include "base/clock.h"
#include "policy/grants.h"

typedef struct {
    Nanos served; /* by lanes, in the window */
    uint64_t taken;
    uint64_t queued; /* at its end; 0 if a slower consumer holds the shard back */
    uint64_t arrived;
} ShardSample;

typedef struct {
    Nanos window;
    const ShardSample *shards;
    uint32_t n_shards;
    uint32_t lanes;
    bool is_strained; /* at its end, all lanes had been busy for a while */
    Nanos cpu;        /* that its lanes used */
    Nanos delayed;    /* how long they waited for a core */
} Sample;

/* Of all an executor's shards, in some stretch of time. */
typedef struct {
    double secs;
    double served_secs;
    double taken;
    double arrived;
} Activity;

/* A zeroed one knows nothing. */
typedef struct {
    double bearable_secs; /* given: a wait this short is no backlog */

    double load; /* these two as in a Claim */
    double backlog;
    Activity surge; /* since the backlog was first seen */
    uint64_t queued;
    double *costs; /* by shard, smoothed for longer than the load */
    uint32_t n_shards;
    uint32_t useful_lanes; /* at most one for each shard that has lately had work */
    bool has_full_shard;   /* one is behind though it has had a lane to itself */

    /* Fading sums. */
    double served_secs;
    double taken;
    double cpu_secs;
    double occupied_secs; /* on a core, or waiting for anything else */
} Estimate;

void estimate_clear(Estimate *estimate);
void estimate_update(Estimate *estimate, const Sample *sample);

/* Whether its backlog has lasted, and so is no passing burst. */
bool estimate_is_behind(const Estimate *estimate);

/* Sets the claim's measured members. */
void estimate_claim(const Estimate *estimate, Claim *claim);
