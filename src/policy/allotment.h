/* Which machines' cores each elastic executor has, after the Elasticutor paper. It does no I/O and reads no
 * clock. A "core" is whatever unit the caller counts in.
 *
 * State follows cores, so a core costs the state that must move when it is gained or lost. Executors that are
 * short are served in order of falling data intensity, a core at a time, from the cheapest donor: the idle
 * cores, which are free, or an executor that has more than it wants. One whose intensity reaches a threshold
 * takes only its home's cores, and keeps those. The threshold doubles until all can be served. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An executor. */
typedef struct {
    uint32_t home;     /* a machine's number */
    const bool *reach; /* by machine: whether it may gain cores there */
    double state_bytes;
    double bytes_per_sec; /* in and out */
    uint32_t wanted;
    uint32_t *cores; /* by machine: what it holds, and afterwards what it is allotted */
} Applicant;

typedef struct {
    const uint32_t *capacities; /* by machine. More than this may be held at the start */
    uint32_t n_machines;
    Applicant *applicants;
    uint32_t n_applicants;
    double threshold; /* bytes a second for each core, above 0; afterwards, the one that was used */
} Allotment;

/* The bytes that move when an executor with `total` cores, `here` of them on one machine, gains or loses one
 * on that machine. */
double allotment_gain_cost(double state_bytes, uint32_t here, uint32_t total);
double allotment_loss_cost(double state_bytes, uint32_t here, uint32_t total);

/* Leaves no machine over its capacity. Returns false if some executor is still short. */
bool allotment_decide(Allotment *allotment);
