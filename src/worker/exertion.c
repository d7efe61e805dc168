#include "worker/exertion.h"

#include "base/cores.h"

#include <math.h>
#include <unistd.h>

/* The threads that have served a lane, or the children that a task has had, one after another. */
typedef struct {
    pid_t latest;
    Exertion read; /* of that one */
    Exertion total;

    /* For exertions_unmet: what it last saw, and the parts of the time that those have lately grown by. */
    Exertion seen;
    double running;
    double waiting;
} Succession;

struct Exertions {
    GMutex lock;
    GHashTable *successions; /* by Lane or Task, which outlive their threads and children */
    Nanos unmet_at;
};

Exertions *exertions_new(void)
{
    Exertions *exertions = g_new0(Exertions, 1);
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
    if (present != 0 && present != succession->latest) {
        succession->latest = present;
        succession->read = (Exertion){0};
    }
    return succession;
}

/* A reading is 0 if its thread has just ended. */
static void advance(Nanos *total, Nanos *read, Nanos reading)
{
    *total += MAX(reading - *read, 0);
    *read = MAX(*read, reading);
}

static Exertion with_holds(Exertion exertion, const Tab *tab)
{
    return (Exertion){exertion.cpu, exertion.delayed + atomic_load(&tab->held)};
}

static Exertion read_lane(Exertions *exertions, const Lane *lane)
{
    pid_t thread = atomic_load(&lane->thread);
    Succession *its = find_succession(exertions, lane, thread);
    if (thread != 0) {
        advance(&its->total.cpu, &its->read.cpu, cores_time_used(atomic_load(&lane->cpu_clock)));
        advance(&its->total.delayed, &its->read.delayed, cores_read_delay(thread));
    }
    return with_holds(its->total, &lane->tab);
}

static Exertion read_child(Exertions *exertions, const Task *task, bool with_delay)
{
    if (!task->runs_apart)
        return (Exertion){0};
    pid_t child = atomic_load(&task->child);
    Succession *its = find_succession(exertions, task, child);
    advance(&its->total.cpu, &its->read.cpu, cores_time_of_process(child));
    if (child != 0 && with_delay)
        advance(&its->total.delayed, &its->read.delayed, cores_read_delay(child));
    return with_holds(its->total, &task->tab);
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

/* With no delays, it would divide that time between running and sleeping as it does the rest. So a thread
 * that never sleeps wants all of it, and one that only wakes to look for work wants next to none. */
static double find_unmet(Succession *its, Exertion exertion, double span)
{
    double kept = exp(-span / EXERTION_MEMORY);
    its->running = its->running * kept + (double)(exertion.cpu - its->seen.cpu) / span * (1 - kept);
    its->waiting = its->waiting * kept + (double)(exertion.delayed - its->seen.delayed) / span * (1 - kept);
    its->seen = exertion;
    double waiting = fmin(its->waiting, fmax(1 - its->running, 0));
    return its->running > 0 ? waiting * its->running / fmax(1 - waiting, its->running) : 0;
}

double exertions_unmet(Exertions *exertions, const Engine *engine, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&exertions->lock);
    double span = (double)MAX(now - exertions->unmet_at, 1);
    exertions->unmet_at = now;
    double unmet = 0;
    for (unsigned i = 0; i < engine->lanes->len; i++) {
        const Lane *lane = engine->lanes->pdata[i];
        unmet += find_unmet(find_succession(exertions, lane, 0), read_lane(exertions, lane), span);
    }
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        const Task *task = engine->tasks[id];
        if (task != NULL && task->runs_apart)
            unmet += find_unmet(find_succession(exertions, task, 0), read_child(exertions, task, true), span);
    }
    return unmet;
}

static double resident_bytes(pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", process);
    g_autofree char *text = NULL;
    const char *second =
        process != 0 && g_file_get_contents(path, &text, NULL, NULL) ? strchr(text, ' ') : NULL;
    return second != NULL ? g_ascii_strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

double exertions_memory(const Engine *engine)
{
    double bytes = resident_bytes(getpid());
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        const Task *task = engine->tasks[id];
        bytes += task != NULL && task->runs_apart ? resident_bytes(atomic_load(&task->child)) : 0;
    }
    return bytes;
}
