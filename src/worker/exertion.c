#include "worker/exertion.h"

#include "base/cores.h"

/* The threads that have served a lane, or the children that a task has had, one after another. */
typedef struct {
    pid_t latest;
    Exertion read; /* of that one */
    Exertion total;
} Succession;

struct Exertions {
    GMutex lock;
    GHashTable *successions; /* by Lane or Task, which outlive their threads and children */
};

Exertions *exertions_new(void)
{
    Exertions *exertions = g_new(Exertions, 1);
    g_mutex_init(&exertions->lock);
    exertions->successions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return exertions;
}

void exertions_free(Exertions *exertions)
{
    g_hash_table_unref(exertions->successions);
    g_mutex_clear(&exertions->lock);
    g_free(exertions);
}

static Succession *find_succession(Exertions *exertions, const void *owner, pid_t present)
{
    Succession *succession = g_hash_table_lookup(exertions->successions, owner);
    if (succession == NULL)
        g_hash_table_insert(exertions->successions, (void *)owner, succession = g_new0(Succession, 1));
    if (present != 0 && present != succession->latest)
        *succession = (Succession){present, .total = succession->total};
    return succession;
}

/* A reading is 0 if its thread has just ended. */
static void advance(Nanos *total, Nanos *read, Nanos reading)
{
    *total += MAX(reading - *read, 0);
    *read = MAX(*read, reading);
}

static Exertion read_lane(Exertions *exertions, const Lane *lane)
{
    pid_t thread = atomic_load(&lane->thread);
    Succession *its = find_succession(exertions, lane, thread);
    if (thread != 0) {
        advance(&its->total.cpu, &its->read.cpu, cores_time_used(atomic_load(&lane->cpu_clock)));
        advance(&its->total.delayed, &its->read.delayed, cores_read_delay(thread));
    }
    return its->total;
}

static Exertion read_child(Exertions *exertions, const Task *task, bool with_delay)
{
    if (!task->runs_apart)
        return (Exertion){0};
    pid_t child = atomic_load(&task->child);
    Succession *its = find_succession(exertions, task, child);
    clockid_t clock;
    if (child != 0 && clock_getcpuclockid(child, &clock) == 0)
        advance(&its->total.cpu, &its->read.cpu, cores_time_used(clock));
    if (child != 0 && with_delay)
        advance(&its->total.delayed, &its->read.delayed, cores_read_delay(child));
    return its->total;
}

static Exertion sum_of(Exertion one, Exertion other)
{
    return (Exertion){one.cpu + other.cpu, one.delayed + other.delayed};
}

Exertion exertions_of(Exertions *exertions, const Executor *executor)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&exertions->lock);
    Exertion sum = {0};
    const Lane *lane;
    for (uint32_t i = 0; (lane = executor_lane_ever(executor, i)) != NULL; i++)
        sum = sum_of(sum, read_lane(exertions, lane));
    for (uint32_t i = 0; i < executor->n_tasks; i++)
        sum = sum_of(sum, read_child(exertions, executor->shards[i], true));
    return sum;
}

Nanos exertions_total_cpu(Exertions *exertions, const Engine *engine)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&exertions->lock);
    Nanos cpu = cores_time_used(CLOCK_PROCESS_CPUTIME_ID);
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++)
        cpu += engine->tasks[id] != NULL ? read_child(exertions, engine->tasks[id], false).cpu : 0;
    return cpu;
}
