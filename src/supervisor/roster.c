#include "supervisor/roster.h"

#include "base/clock.h"
#include "base/error.h"
#include "worker/query.h"

#define FAILURES_IN_A_LOOP 2

struct Roster {
    GMutex lock;
    GHashTable *reports; /* by topology id */
};

void worker_report_free(WorkerReport *report)
{
    g_free(report->dir);
    g_free(report->failed_component);
    g_free(report->failure);
    g_free(report);
}

bool worker_report_is_looping(const WorkerReport *report)
{
    return report->failures_in_a_row >= FAILURES_IN_A_LOOP;
}

Roster *roster_new(void)
{
    Roster *roster = g_new(Roster, 1);
    g_mutex_init(&roster->lock);
    roster->reports =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)worker_report_free);
    return roster;
}

void roster_free(Roster *roster)
{
    g_hash_table_unref(roster->reports);
    g_mutex_clear(&roster->lock);
    g_free(roster);
}

WorkerReport *roster_find(Roster *roster, const char *topology_id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    const WorkerReport *report = g_hash_table_lookup(roster->reports, topology_id);
    if (report == NULL)
        return g_new0(WorkerReport, 1);
    WorkerReport *copy = g_memdup2(report, sizeof *report);
    copy->dir = g_strdup(report->dir);
    copy->failed_component = g_strdup(report->failed_component);
    copy->failure = g_strdup(report->failure);
    return copy;
}

json_object *roster_ask(Roster *roster, const char *topology_id, json_object *question, GError **error)
{
    g_autoptr(WorkerReport) report = roster_find(roster, topology_id);
    if (report->dir != NULL)
        return query_ask(report->dir, question, error);
    error_set(error, ERROR_NOT_FOUND, "%s has no worker at the moment", topology_id);
    return NULL;
}

/* With the lock held. */
static WorkerReport *entry(Roster *roster, const char *topology_id)
{
    WorkerReport *report = g_hash_table_lookup(roster->reports, topology_id);
    if (report == NULL)
        g_hash_table_insert(roster->reports, g_strdup(topology_id), report = g_new0(WorkerReport, 1));
    return report;
}

static void replace(char **text, const char *replacement)
{
    g_free(*text);
    *text = g_strdup(replacement);
}

void roster_worker_started(Roster *roster, const char *topology_id, const char *dir, pid_t pid,
                           int64_t started_ms)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    WorkerReport *report = entry(roster, topology_id);
    replace(&report->dir, dir);
    report->pid = pid;
    report->started_ms = started_ms;
}

void roster_worker_ended(Roster *roster, const char *topology_id, const char *component, const char *failure)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    WorkerReport *report = entry(roster, topology_id);
    replace(&report->dir, NULL);
    report->pid = 0;
    if (failure == NULL)
        return;
    report->failures++;
    report->failures_in_a_row++;
    report->failed_ms = wall_clock_ms();
    replace(&report->failed_component, component);
    replace(&report->failure, failure);
}

void roster_worker_settled(Roster *roster, const char *topology_id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    entry(roster, topology_id)->failures_in_a_row = 0;
}

void roster_remove(Roster *roster, const char *topology_id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    g_hash_table_remove(roster->reports, topology_id);
}
