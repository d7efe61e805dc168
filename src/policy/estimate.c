#include "policy/estimate.h"

#include <float.h>
#include <glib.h>
#include <math.h>

/* The seconds in which a measurement fades to 1/e. */
#define LOAD_MEMORY 0.3
#define CPU_MEMORY 1.0
#define COST_MEMORY 2.0
/* A window's load is a real change if it is off by this many deviations of a random count, and this part. */
#define CHANGE_DEVIATIONS 4
#define CHANGE_PART 0.1
/* Calls that take this many times as long do other work, of which the past says nothing. */
#define OTHER_WORK 5
/* Quick tuples come in batches, so their number overstates the evidence. */
#define LEAST_GRAIN_SECS 200e-6
/* A queue is a backlog once each lane has this long a wait before it, or this many tuples. */
#define LEAST_BACKLOG_SECS 2e-3
#define LEAST_BACKLOG_TUPLES 4
/* A backlog asks for the lanes that would clear it in this time, or in this many calls or bearable waits. */
#define CLEARING_SECS 10e-3
#define CLEARING_CALLS 4
/* As a backlog lasts: its arrivals are believed if they clearly exceed the load; then its busy lanes are; and
 * at last the executor is behind. */
#define EVIDENCE_SECS 0.008
#define CLEAR_EXCESS 1.7
#define BURST_SECS 0.03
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

static void follow_cpu(Estimate *estimate, const Sample *sample, double served, double latest_service)
{
    double kept = served > 0 ? exp(-seconds_of(sample->window) / CPU_MEMORY) : 1;
    if (latest_service > OTHER_WORK * service_secs(estimate))
        kept = estimate->served_secs = estimate->taken = 0;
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

/* Full lanes show only a part of the load. What arrives, at what each call now takes, shows all of it, until
 * back-pressure sets in. */
static void see_past_the_lanes(Estimate *estimate, const Activity *window, uint32_t lanes)
{
    const Activity *surge = &estimate->surge;
    double demand = estimate->backlog + lanes;
    if (surge->secs >= BURST_SECS)
        estimate->load = fmax(estimate->load, window->served_secs / window->secs);
    double offered =
        surge->secs > 0 ? surge->arrived / surge->secs * surge->served_secs / fmax(surge->taken, lanes) : 0;
    if (surge->secs >= LASTING_SECS)
        estimate->load = fmin(estimate->load, lanes);
    if (surge->secs >= EVIDENCE_SECS && surge->secs < LASTING_SECS &&
        offered > CLEAR_EXCESS * estimate->load) {
        estimate->load = offered;
        estimate->served_secs = surge->served_secs;
        estimate->taken = fmax(surge->taken, lanes);
    }
    estimate->load = fmin(estimate->load, demand);
    estimate->backlog = fmax(demand - estimate->load, DBL_MIN);
}

static Activity add_up(Activity one, Activity other)
{
    return (Activity){one.secs + other.secs, one.served_secs + other.served_secs, one.taken + other.taken,
                      one.arrived + other.arrived};
}

void estimate_update(Estimate *estimate, const Sample *sample)
{
    Activity window = {.secs = seconds_of(sample->window)};
    estimate->queued = 0;
    for (const ShardSample *shard = sample->shards; shard < sample->shards + sample->n_shards; shard++) {
        window = add_up(
            window, (Activity){0, seconds_of(shard->served), (double)shard->taken, (double)shard->arrived});
        estimate->queued += shard->queued;
    }
    double latest_service = window.served_secs / fmax(window.taken, sample->lanes);
    follow_cpu(estimate, sample, window.served_secs, latest_service);
    follow_load(estimate, window.secs, window.served_secs, window.taken);
    follow_costs(estimate, sample);

    bool is_pressed = sample->is_strained || window.served_secs >= PRESSED * window.secs * sample->lanes;
    double backlog =
        is_pressed ? measure_backlog(estimate, sample, fmax(service_secs(estimate), latest_service)) : 0;
    estimate->surge = backlog > 0 && estimate->backlog > 0 ? add_up(estimate->surge, window) : (Activity){0};
    estimate->backlog = backlog;
    if (backlog > 0)
        see_past_the_lanes(estimate, &window, sample->lanes);
}

bool estimate_is_behind(const Estimate *estimate)
{
    return estimate->surge.secs >= LASTING_SECS;
}

void estimate_claim(const Estimate *estimate, Claim *claim)
{
    claim->load = estimate->load;
    claim->backlog = estimate->backlog;
    claim->is_behind = estimate_is_behind(estimate);
    claim->service_secs = service_secs(estimate);
    claim->cpu_share = (estimate->cpu_secs + PRESUMED_CPU_SECS) /
                       (fmax(estimate->occupied_secs, estimate->cpu_secs) + PRESUMED_CPU_SECS);
    claim->most_lanes = MAX(estimate->useful_lanes, 1);
}
