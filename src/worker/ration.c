#include "worker/ration.h"

#include "base/cores.h"
#include "base/log.h"

#include <math.h>

/* Between measurements: while it is at work beside other topologies, and otherwise. */
#define CONTEST_PERIOD (200 * MILLISECOND)
#define QUIET_PERIOD SECOND
#define MEMORY_PERIOD (5 * SECOND)
/* With less use than this, in cores, reading every thread's statistics would be most of it. */
#define LEAST_WORK 0.01
/* Its limit holds it back if its threads together are held for this part of the time. It then wants more,
 * though threads that wait for each other cannot show how much. */
#define NOTABLE_HOLD 0.1
#define HELD_WANT_FACTOR 1.5
/* Threads that are not lanes, such as a JVM's own, cannot be held back. The lanes pay off what those take
 * over this time, but keep this part of the limit. */
#define REPAYMENT_SECS 0.5
#define LEAST_PART_FOR_LANES 0.25

struct Ration {
    Engine *engine;
    Exertions *exertions;
    Nanos sampled_at; /* the next two are of then */
    Nanos cpu;
    Nanos held;
    Nanos memory_due_at;
    Nanos lease_ends;
    double debt_secs; /* the CPU time that it has used beyond its limit */

    GMutex lock; /* the main thread holds it to change the rest, and any other to read it */
    Consumption usage;
    Portion portion;
};

static Nanos read_clock(const Task *task)
{
    return task->runs_apart ? cores_time_of_process(atomic_load(&task->child))
                            : cores_time_used(CLOCK_THREAD_CPUTIME_ID);
}

Ration *ration_new(Engine *engine, Exertions *exertions, json_object *conf, Nanos now)
{
    Ration *ration = g_new(Ration, 1);
    *ration = (Ration){engine, exertions, now, exertions_total_cpu(exertions, engine), .usage.weight = 1};
    conf_as_number(json_object_object_get(conf, "bora.fairness.weight"), &ration->usage.weight);
    g_mutex_init(&ration->lock);
    engine->pacer.read_clock = read_clock;
    return ration;
}

void ration_free(Ration *ration)
{
    g_mutex_clear(&ration->lock);
    g_free(ration);
}

static bool is_in_contest(const Ration *ration)
{
    return ration->portion.limit > 0 || (ration->portion.rivals > 0 && ration->usage.used >= LEAST_WORK);
}

Nanos ration_due_at(const Ration *ration)
{
    return ration->sampled_at + (is_in_contest(ration) ? CONTEST_PERIOD : QUIET_PERIOD);
}

static void set_pace(Ration *ration)
{
    double limit = ration->portion.own_limit;
    ration->debt_secs = CLAMP(ration->debt_secs, 0, limit * (1 - LEAST_PART_FOR_LANES) * REPAYMENT_SECS);
    pacer_set(&ration->engine->pacer, limit - ration->debt_secs / REPAYMENT_SECS);
}

static void measure(Ration *ration, Nanos now)
{
    Consumption *usage = &ration->usage;
    double span = (double)(now - ration->sampled_at);
    Nanos cpu = exertions_total_cpu(ration->exertions, ration->engine);
    Nanos held = atomic_load(&ration->engine->pacer.held);
    double used = (double)(cpu - ration->cpu) / span;
    double kept = exp(-span / EXERTION_MEMORY);
    usage->used = usage->used * kept + used * (1 - kept);
    usage->is_held = (double)(held - ration->held) >= NOTABLE_HOLD * span;
    usage->wanted = usage->used;
    if (is_in_contest(ration))
        usage->wanted += exertions_unmet(ration->exertions, ration->engine, now);
    if (usage->is_held)
        usage->wanted = fmax(usage->wanted, HELD_WANT_FACTOR * ration->portion.own_limit);
    if (ration->portion.rivals > 0 && now >= ration->memory_due_at) {
        usage->memory_bytes = exertions_memory(ration->engine);
        ration->memory_due_at = now + MEMORY_PERIOD;
    }
    ration->debt_secs += (used - ration->portion.own_limit) * span / SECOND;
    ration->sampled_at = now;
    ration->cpu = cpu;
    ration->held = held;
}

bool ration_advance(Ration *ration, Nanos now)
{
    if (now < ration_due_at(ration))
        return false;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&ration->lock);
    measure(ration, now);
    if (ration->portion.limit > 0 && now >= ration->lease_ends) {
        log_info("fairness", "no supervisor answers, so this worker is no longer held to its share");
        ration->portion = (Portion){0};
        ration->usage.is_held = false;
    }
    set_pace(ration);
    return true;
}

Consumption ration_usage(const Ration *ration)
{
    return ration->usage;
}

void ration_obey(Ration *ration, Portion portion, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&ration->lock);
    ration->portion = portion;
    ration->lease_ends = now + RATION_LEASE;
    set_pace(ration);
}

json_object *ration_describe(Ration *ration)
{
    json_object *object = json_object_new_object();
    conf_set_int(object, "cpu_ns", exertions_total_cpu(ration->exertions, ration->engine));
    conf_set_int(object, "paced_ns", atomic_load(&ration->engine->pacer.held));
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&ration->lock);
    const Portion *portion = &ration->portion;
    conf_add_number(object, "weight", ration->usage.weight);
    conf_add_number(object, "used", ration->usage.used);
    conf_add_number(object, "wanted", ration->usage.wanted);
    if (portion->machine > 0) {
        conf_add_number(object, "cores", portion->machine);
        conf_add_number(object, "share", portion->due);
        conf_set_int(object, "rivals", portion->rivals);
        conf_set_bool(object, "short", portion->is_short);
    }
    if (portion->limit > 0) {
        conf_add_number(object, "limit", portion->limit);
        conf_add_number(object, "own_limit", portion->own_limit);
    }
    return object;
}
