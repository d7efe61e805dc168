#include "worker/gauge.h"

#include "base/cores.h"
#include "base/files.h"
#include "engine/engine.h"

#include <unistd.h>

typedef struct {
    pid_t thread; /* 0 for none */
    int statistics;
    Nanos cpu;
    Nanos delayed;
} LaneTotals;

static void forget_thread(void *pointer)
{
    LaneTotals *totals = pointer;
    if (totals->thread != 0 && totals->statistics >= 0)
        close(totals->statistics);
    *totals = (LaneTotals){0};
}

/* Moves the total on, which a stopwatch that was read a moment early may be ahead of. */
static Nanos advance(Nanos *total, Nanos reading)
{
    Nanos growth = MAX(reading - *total, 0);
    *total += growth;
    return growth;
}

static ShardSample read_shard(Task *task, ShardSample *totals, Nanos now)
{
    /* A part's tuples count as its whole's. */
    uint64_t taken = task->whole == task ? atomic_load(&task->shard.taken) : 0;
    ShardSample sample = {.served = advance(&totals->served, stopwatch_read(&task->shard.served, now)),
                          .taken = taken - totals->taken};
    totals->taken = taken;
    sample.arrived = atomic_load(&task->shard.arrived) - totals->arrived;
    totals->arrived += sample.arrived;
    /* More lanes would not help a task that waits for its consumer, whether between calls or inside an emit.
     */
    if (atomic_load(&task->whole->has_opened) && atomic_load(&task->whole->overdrawn) == 0)
        sample.queued = task_queued(task);
    if (task_is_swamped(task->whole))
        sample.served = 0;
    return sample;
}

static void read_lanes(Gauge *gauge, Sample *sample)
{
    g_array_set_size(gauge->lanes, MAX(gauge->lanes->len, sample->lanes));
    for (uint32_t i = 0; i < gauge->lanes->len; i++) {
        const Lane *lane = gauge->executor->lanes[i];
        LaneTotals *totals = &g_array_index(gauge->lanes, LaneTotals, i);
        pid_t thread = atomic_load(&lane->thread);
        if (thread != totals->thread)
            forget_thread(totals);
        if (thread == 0)
            continue;
        if (totals->thread == 0)
            *totals = (LaneTotals){.thread = thread,
                                   .statistics =
                                       files_are_descriptors_scarce() ? -1 : cores_open_statistics(thread)};
        Nanos cpu = advance(&totals->cpu, cores_time_used(atomic_load(&lane->cpu_clock)));
        Nanos delayed = cpu > 0 ? advance(&totals->delayed, cores_time_delayed(totals->statistics)) : 0;
        sample->cpu += cpu;
        sample->delayed += delayed;
    }
}

/* A lane that is held to its topology's share is short of a core, not of work. So that time counts as a wait
 * for a core does: as part of serving its shards, and as a delay. */
static void count_holds(Gauge *gauge, Sample *sample, ShardSample *shards)
{
    Nanos total = 0;
    const Lane *lane;
    for (uint32_t i = 0; (lane = executor_lane_ever(gauge->executor, i)) != NULL; i++)
        total += atomic_load(&lane->tab.held);
    if (total == gauge->held)
        return;
    double served = 0, weights = 0;
    for (uint32_t i = 0; i < sample->n_shards; i++) {
        served += (double)shards[i].served;
        weights += (double)shards[i].served + (shards[i].queued > 0);
    }
    /* A hold is counted as it begins, so some of it may belong to later windows. */
    double held = CLAMP((double)sample->window * sample->lanes - served, 0, (double)(total - gauge->held));
    gauge->held = atomic_load(&gauge->executor->engine->pacer.is_on) ? gauge->held + (Nanos)held : total;
    for (uint32_t i = 0; weights > 0 && i < sample->n_shards; i++) {
        Nanos part = (Nanos)(held * ((double)shards[i].served + (shards[i].queued > 0)) / weights);
        shards[i].served += part;
        sample->delayed += part;
    }
}

Nanos gauge_read(Gauge *gauge, bool is_strained, Nanos now)
{
    const Executor *executor = gauge->executor;
    g_autofree ShardSample *shards = g_new0(ShardSample, executor->n_shards);
    Sample sample = {.window = MAX(now - gauge->read_at, 1),
                     .shards = shards,
                     .n_shards = executor->n_shards,
                     .lanes = atomic_load(&executor->n_lanes),
                     .is_strained = is_strained};
    gauge->read_at = now;
    g_array_set_size(gauge->shards, executor->n_shards);
    bool has_served = false;
    for (uint32_t i = 0; i < sample.n_shards; i++) {
        shards[i] = read_shard(executor->shards[i], &g_array_index(gauge->shards, ShardSample, i), now);
        has_served |= shards[i].served > 0;
    }
    if (executor_is_elastic(executor))
        read_lanes(gauge, &sample);
    /* An executor whose tasks are starting uses its lane, but serves nobody. */
    Nanos cpu = sample.cpu;
    if (!has_served)
        sample.cpu = sample.delayed = 0;
    count_holds(gauge, &sample, shards);
    estimate_update(&gauge->estimate, &sample);
    return cpu;
}

void gauge_init(Gauge *gauge, Executor *executor, Nanos now)
{
    *gauge = (Gauge){.executor = executor,
                     .read_at = now,
                     .shards = g_array_new(false, true, sizeof(ShardSample)),
                     .lanes = g_array_new(false, true, sizeof(LaneTotals))};
    g_array_set_clear_func(gauge->lanes, forget_thread);
    g_array_set_size(gauge->shards, executor->n_shards);
    for (uint32_t i = 0; i < executor->n_shards; i++)
        read_shard(executor->shards[i], &g_array_index(gauge->shards, ShardSample, i), now);
    if (executor_is_elastic(executor))
        read_lanes(gauge, &(Sample){.lanes = atomic_load(&executor->n_lanes)});
}

void gauge_clear(Gauge *gauge)
{
    estimate_clear(&gauge->estimate);
    g_array_unref(gauge->shards);
    g_array_unref(gauge->lanes);
}
