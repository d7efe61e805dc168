#include "supervisor/roster.h"

#include "base/clock.h"
#include "base/error.h"
#include "topology/topology.h"
#include "worker/query.h"

#define FAILURES_IN_A_LOOP 2

struct Roster {
    GMutex lock;
    GHashTable *reports; /* by port */
};

void worker_report_free(WorkerReport *report)
{
    g_clear_pointer(&report->executors, g_array_unref);
    g_free(report->topology_id);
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
    roster->reports = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)worker_report_free);
    return roster;
}

void roster_free(Roster *roster)
{
    g_hash_table_unref(roster->reports);
    g_mutex_clear(&roster->lock);
    g_free(roster);
}

/* ---- Reading ---- */

static WorkerReport *copy_report(const WorkerReport *report)
{
    WorkerReport *copy = g_memdup2(report, sizeof *report);
    copy->topology_id = g_strdup(report->topology_id);
    copy->executors = g_array_copy(report->executors);
    copy->dir = g_strdup(report->dir);
    copy->failed_component = g_strdup(report->failed_component);
    copy->failure = g_strdup(report->failure);
    return copy;
}

static int by_port(const void *one, const void *other)
{
    return (*(WorkerReport *const *)one)->port - (*(WorkerReport *const *)other)->port;
}

GPtrArray *roster_list(Roster *roster, const char *topology_id)
{
    GPtrArray *reports = g_ptr_array_new_with_free_func((GDestroyNotify)worker_report_free);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, roster->reports);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const WorkerReport *report = value;
        if (topology_id == NULL || g_str_equal(report->topology_id, topology_id))
            g_ptr_array_add(reports, copy_report(report));
    }
    g_ptr_array_sort(reports, by_port);
    return reports;
}

WorkerReport *roster_find(Roster *roster, const char *topology_id)
{
    g_autoptr(GPtrArray) reports = roster_list(roster, topology_id);
    return reports->len > 0 ? g_ptr_array_steal_index(reports, 0) : g_new0(WorkerReport, 1);
}

json_object *roster_ask(Roster *roster, const char *topology_id, json_object *question, GError **error)
{
    g_autoptr(WorkerReport) report = roster_find(roster, topology_id);
    if (report->dir != NULL)
        return query_ask(report->dir, question, error);
    error_set(error, ERROR_NOT_FOUND, "%s has no worker at the moment", topology_id);
    return NULL;
}

/* ---- Writing ---- */

/* With the lock held. */
static WorkerReport *entry(Roster *roster, const char *topology_id, int port)
{
    WorkerReport *report = g_hash_table_lookup(roster->reports, GINT_TO_POINTER(port));
    if (report != NULL && g_str_equal(report->topology_id, topology_id))
        return report;
    report = g_new(WorkerReport, 1);
    *report = (WorkerReport){.topology_id = g_strdup(topology_id),
                             .port = port,
                             .executors = g_array_new(false, false, sizeof(TaskRange))};
    g_hash_table_insert(roster->reports, GINT_TO_POINTER(port), report);
    return report;
}

static void replace(char **text, const char *replacement)
{
    g_free(*text);
    *text = g_strdup(replacement);
}

void roster_worker_assigned(Roster *roster, const char *topology_id, int port, const GArray *executors)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    GArray *own = g_array_set_size(entry(roster, topology_id, port)->executors, 0);
    if (executors != NULL)
        g_array_append_vals(own, executors->data, executors->len);
}

void roster_worker_started(Roster *roster, const char *topology_id, int port, const char *dir, pid_t pid,
                           int64_t started_ms)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    WorkerReport *report = entry(roster, topology_id, port);
    replace(&report->dir, dir);
    report->pid = pid;
    report->started_ms = started_ms;
}

void roster_set_revision(Roster *roster, const char *topology_id, int port, int64_t revision)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    entry(roster, topology_id, port)->revision = revision;
}

void roster_worker_beat(Roster *roster, const char *topology_id, int port, bool is_settled)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    WorkerReport *report = entry(roster, topology_id, port);
    report->heartbeat_ms = wall_clock_ms();
    if (is_settled)
        report->failures_in_a_row = 0;
}

void roster_worker_ended(Roster *roster, const char *topology_id, int port, const char *component,
                         const char *failure)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    WorkerReport *report = entry(roster, topology_id, port);
    replace(&report->dir, NULL);
    report->pid = 0;
    report->heartbeat_ms = 0;
    if (failure == NULL)
        return;
    report->failures++;
    report->failures_in_a_row++;
    report->failed_ms = wall_clock_ms();
    replace(&report->failed_component, component);
    replace(&report->failure, failure);
}

void roster_remove(Roster *roster, int port)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&roster->lock);
    g_hash_table_remove(roster->reports, GINT_TO_POINTER(port));
}
