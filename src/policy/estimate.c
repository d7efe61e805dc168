#include "policy/estimate.h"

#include <glib.h>
#include <math.h>

/* The seconds in which a measurement fades to 1/e. */
#define LOAD_MEMORY 0.3
#define CPU_MEMORY 1.0
#define COST_MEMORY 2.0
/* A window's load is a real change if it is off by this many deviations of a random count, and this part. */
#define CHANGE_DEVIATIONS 4
#define CHANGE_PART 0.1
/* Quick tuples come in batches, so their number overstates the evidence. */
#define LEAST_GRAIN_SECS 200e-6
/* A queue is a backlog once each lane has this long a wait before it, or this many tuples. */
#define LEAST_BACKLOG_SECS 2e-3
#define LEAST_BACKLOG_TUPLES 4
/* A backlog asks for the lanes that would clear it in this time, or in this many calls or bearable waits. */
#define CLEARING_SECS 10e-3
#define CLEARING_CALLS 4
#define LASTING_SECS 0.2
/* Lanes that were idle for longer than this leaves are not what a queue is waiting for. */
#define PRESSED 0.75
#define ACTIVE_COST 1e-4
#define FULL_COST 0.8
#define HOT_MARGIN 1.5
/* The kernel's accounts lag by a tick or so. Until there is more evidence than this, a lane counts as busy.
 */
#define PRESUMED_CPU_SECS 2e-3

static double seconds_of(Nanos time)
{
    return (double)time / SECOND;
}

static double service_secs(const Estimate *estimate)
{
    return estimate->served_secs / fmax(estimate->taken, 1);
}

void estimate_clear(Estimate *estimate)
{
    g_free(estimate->costs);
    *estimate = (Estimate){0};
}

static void follow_load(Estimate *estimate, double window, double served, double taken)
{
    double load = served / window;
    double grain = fmax(service_secs(estimate), LEAST_GRAIN_SECS);
    double level = fmax(load, estimate->load);
    double noise = CHANGE_DEVIATIONS * sqrt(level * grain / window) + CHANGE_PART * level;
    double kept = fabs(load - estimate->load) > noise ? 0 : exp(-window / LOAD_MEMORY);
    estimate->load = estimate->load * kept + load * (1 - kept);
    if (served > 0) {
        estimate->served_secs = estimate->served_secs * kept + served;
        estimate->taken = estimate->taken * kept + taken;
    }
}

static void follow_cpu(Estimate *estimate, const Sample *sample, double served)
{
    double kept = served > 0 ? exp(-seconds_of(sample->window) / CPU_MEMORY) : 1;
    estimate->cpu_secs = estimate->cpu_secs * kept + seconds_of(sample->cpu);
    estimate->occupied_secs = estimate->occupied_secs * kept + served - seconds_of(sample->delayed);
}

static void follow_costs(Estimate *estimate, const Sample *sample)
{
    estimate->costs = g_renew(double, estimate->costs, sample->n_shards);
    for (; estimate->n_shards < sample->n_shards; estimate->n_shards++)
        estimate->costs[estimate->n_shards] = 0;
    estimate->n_shards = sample->n_shards;
    double kept = exp(-seconds_of(sample->window) / COST_MEMORY);
    uint32_t n_active = 0;
    double total = 0;
    bool has_hot_shard = false;
    estimate->has_full_shard = false;
    for (uint32_t i = 0; i < sample->n_shards; i++) {
        const ShardSample *shard = &sample->shards[i];
        double cost = (double)shard->served / (double)sample->window;
        estimate->costs[i] = estimate->costs[i] * kept + cost * (1 - kept);
        total += estimate->costs[i];
        has_hot_shard |= estimate->costs[i] > FULL_COST && shard->queued > LEAST_BACKLOG_TUPLES;
        n_active += estimate->costs[i] > ACTIVE_COST || shard->queued > 0;
        estimate->has_full_shard |= cost > FULL_COST && shard->queued > LEAST_BACKLOG_TUPLES;
    }
    /* A shard that cannot keep up sets its senders' pace, and so how much the others will ever get. Their
     * tuples come in bursts as it lets the senders go on, which no more lanes would make any quicker. */
    uint32_t enough = (uint32_t)ceil(total * HOT_MARGIN);
    enough += enough + 1 == estimate->useful_lanes; /* lest it waver */
    estimate->useful_lanes = has_hot_shard ? MIN(n_active, enough) : n_active;
}

/* The seconds of work that wait. The rest of the queue of a shard that has long had a lane to itself is
 * nothing that another lane could take. */
static double waiting_work(const Estimate *estimate, const Sample *sample, double service, double clearing)
{
    uint64_t queued = 0;
    uint32_t n_hot = 0;
    for (uint32_t i = 0; i < sample->n_shards; i++) {
        if (estimate->costs[i] > FULL_COST && (double)sample->shards[i].queued * service > clearing)
            n_hot++;
        else
            queued += sample->shards[i].queued;
    }
    return (double)queued * service + n_hot * clearing;
}

/* What the senders would have sent shows as a queue before back-pressure slows them, and as a queue that
 * stays afterwards. No shard can use more than one lane, however long its own is. */
static double measure_backlog(const Estimate *estimate, const Sample *sample, double service)
{
    double clearing = fmax(CLEARING_SECS, CLEARING_CALLS * fmax(service, estimate->bearable_secs));
    double bearable = fmax(fmax(LEAST_BACKLOG_SECS, LEAST_BACKLOG_TUPLES * service), estimate->bearable_secs);
    if (waiting_work(estimate, sample, service, clearing) < sample->lanes * bearable)
        return 0;
    double lanes = 0;
    for (uint32_t i = 0; i < sample->n_shards; i++)
        lanes += fmin((double)sample->shards[i].queued * service / clearing, 1);
    return lanes;
}

void estimate_update(Estimate *estimate, const Sample *sample)
{
    double window = seconds_of(sample->window);
    double served = 0;
    double taken = 0;
    estimate->queued = 0;
    for (const ShardSample *shard = sample->shards; shard < sample->shards + sample->n_shards; shard++) {
        served += seconds_of(shard->served);
        taken += (double)shard->taken;
        estimate->queued += shard->queued;
    }
    follow_load(estimate, window, served, taken);
    follow_cpu(estimate, sample, served);
    follow_costs(estimate, sample);
    bool is_pressed = sample->is_strained || served >= PRESSED * window * sample->lanes;
    double service = fmax(service_secs(estimate), served / fmax(taken, sample->lanes));
    estimate->backlog = is_pressed ? measure_backlog(estimate, sample, service) : 0;
    estimate->backlog_secs = estimate->backlog > 0 ? estimate->backlog_secs + window : 0;
    if (estimate->backlog == 0)
        return;
    /* All its lanes are in use, whatever the past says. */
    estimate->load = fmin(fmax(estimate->load, served / window), sample->lanes);
    estimate->backlog += sample->lanes - estimate->load;
}

void estimate_claim(const Estimate *estimate, Claim *claim)
{
    claim->load = estimate->load;
    claim->backlog = estimate->backlog;
    claim->is_behind = estimate->backlog_secs >= LASTING_SECS;
    claim->service_secs = service_secs(estimate);
    claim->cpu_share = (estimate->cpu_secs + PRESUMED_CPU_SECS) /
                       (fmax(estimate->occupied_secs, estimate->cpu_secs) + PRESUMED_CPU_SECS);
    claim->most_lanes = MAX(estimate->useful_lanes, 1);
}
