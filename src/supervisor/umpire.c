#include "supervisor/umpire.h"

#include "base/cores.h"
#include "base/log.h"

#include <math.h>
#include <unistd.h>

#define SOURCE "fairness"
/* A container's limit can change while it runs. */
#define MEANS_LIFE (5 * SECOND)
/* The kernel counts idle time in hundredths of a second. */
#define IDLE_PERIOD (150 * MILLISECOND)
#define IDLE_MEMORY (300 * MILLISECOND)
/* A topology's limit is logged again once it has changed by this factor, and this time has passed. */
#define NOTABLE_CHANGE 1.25
#define LOG_PERIOD (5 * SECOND)

typedef struct {
    double limit;
    Nanos logged_at;
    Nanos seen_at;
} Entry;

struct Umpire {
    Means means;
    Nanos means_end;
    Nanos idle; /* the machine's total at the next time */
    Nanos idle_read_at;
    Nanos decided_at;
    GHashTable *logged; /* an Entry for each topology that has been paced, by its id */
};

Umpire *umpire_new(void)
{
    Umpire *umpire = g_new0(Umpire, 1);
    umpire->logged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return umpire;
}

void umpire_free(Umpire *umpire)
{
    g_hash_table_unref(umpire->logged);
    g_free(umpire);
}

/* Where the kernel does not tell, the machine is taken to be the topologies' alone. */
static void measure_idleness(Umpire *umpire, Nanos now)
{
    Means *means = &umpire->means;
    if (now - umpire->idle_read_at < IDLE_PERIOD)
        return;
    Nanos idle = cores_time_idle();
    double span = (double)(now - umpire->idle_read_at);
    double latest = idle > 0 && umpire->idle > 0 ? (double)MAX(idle - umpire->idle, 0) / span : means->cores;
    double kept = exp(-span / IDLE_MEMORY);
    means->idle_cores = means->idle_cores * kept + latest * (1 - kept);
    umpire->idle = idle;
    umpire->idle_read_at = now;
}

static void report(Umpire *umpire, const Party *party, Nanos now)
{
    const char *topology = party->petition.topology;
    const Portion *portion = &party->portion;
    Entry *entry = g_hash_table_lookup(umpire->logged, topology);
    if (entry == NULL && portion->limit == 0)
        return;
    if (entry == NULL)
        g_hash_table_insert(umpire->logged, g_strdup(topology),
                            entry = g_memdup2(&(Entry){.logged_at = now - LOG_PERIOD}, sizeof *entry));
    entry->seen_at = now;
    if (now - entry->logged_at < LOG_PERIOD ||
        fmax(entry->limit, portion->limit) <= NOTABLE_CHANGE * fmin(entry->limit, portion->limit))
        return;
    if (portion->limit > 0)
        log_info(SOURCE,
                 "%s: paced to %.2f of %.3g cores, since others want theirs; at weight %g its share is %.2f",
                 topology, portion->limit, portion->machine, party->usage.weight, portion->due);
    else
        log_info(SOURCE, "%s: no longer paced", topology);
    entry->limit = portion->limit;
    entry->logged_at = now;
}

static gboolean has_left(G_GNUC_UNUSED void *topology, void *entry, void *now)
{
    return ((const Entry *)entry)->seen_at != *(const Nanos *)now;
}

void umpire_decide(Umpire *umpire, Party *const *parties, size_t count, Budget budget, Nanos now)
{
    Means *means = &umpire->means;
    if (now >= umpire->means_end) {
        means->cores = cores_available(NULL);
        means->memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
        umpire->means_end = now + MEANS_LIFE;
    }
    means->lane_cores = budget.cores;
    if (count > 1)
        measure_idleness(umpire, now);
    fairness_decide(parties, count, *means, (double)(now - umpire->decided_at) / SECOND);
    umpire->decided_at = now;
    for (size_t i = 0; i < count; i++)
        report(umpire, parties[i], now);
    g_hash_table_foreach_remove(umpire->logged, has_left, &now);
}
