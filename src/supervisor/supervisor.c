#include "supervisor/supervisor.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "supervisor/janitor.h"
#include "supervisor/recovery.h"

#define STRAY_SEARCH_DELAY_MS 250
#define DEFAULT_CLEANUP_INTERVAL_S 60

struct Supervisor {
    Premises premises;
    GHashTable *assignments; /* by topology id, each owning its texts */
    GHashTable *tenants;     /* by topology id */
    GPtrArray *bereaved;     /* the ids that recovery put in the roster, until the first assignment */
    guint stray_search;
    guint log_cleanup;
};

/* ---- Assignments ---- */

static Assignment *assignment_copy(const Assignment *assignment)
{
    Assignment *copy = g_memdup2(assignment, sizeof *assignment);
    copy->topology_id = g_strdup(assignment->topology_id);
    copy->directives = g_strdup(assignment->directives);
    return copy;
}

static void assignment_free(void *pointer)
{
    Assignment *assignment = pointer;
    g_free((char *)assignment->topology_id);
    g_free((char *)assignment->directives);
    g_free(assignment);
}

/* A newcomer waits until its slot's last worker, and its topology's, have gone. */
static void admit_tenants(Supervisor *supervisor)
{
    g_autoptr(GHashTable) ports = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, supervisor->tenants);
    for (void *tenant; g_hash_table_iter_next(&each, NULL, &tenant);)
        g_hash_table_add(ports, GINT_TO_POINTER(tenant_port(tenant)));

    g_hash_table_iter_init(&each, supervisor->assignments);
    for (void *id, *value; g_hash_table_iter_next(&each, &id, &value);) {
        const Assignment *assignment = value;
        if (g_hash_table_contains(supervisor->tenants, id) ||
            !g_hash_table_add(ports, GINT_TO_POINTER(assignment->port)))
            continue;
        Tenant *tenant = tenant_new(&supervisor->premises, assignment);
        g_hash_table_insert(supervisor->tenants, (char *)tenant_topology_id(tenant), tenant);
        tenant_follow(tenant, assignment);
    }
}

static void on_tenant_finished(void *pointer, Tenant *tenant)
{
    Supervisor *supervisor = pointer;
    g_hash_table_remove(supervisor->tenants, tenant_topology_id(tenant));
    tenant_free(tenant);
    admit_tenants(supervisor);
}

static void forget_bereaved(Supervisor *supervisor)
{
    for (unsigned i = 0; i < supervisor->bereaved->len; i++)
        if (!g_hash_table_contains(supervisor->assignments, supervisor->bereaved->pdata[i])) {
            g_autoptr(WorkerReport) report =
                roster_find(supervisor->premises.roster, supervisor->bereaved->pdata[i]);
            roster_remove(supervisor->premises.roster, report->port);
        }
    g_ptr_array_set_size(supervisor->bereaved, 0);
}

void supervisor_assign(Supervisor *supervisor, const Assignment *assignments, size_t count)
{
    g_hash_table_remove_all(supervisor->assignments);
    for (size_t i = 0; i < count; i++) {
        Assignment *copy = assignment_copy(&assignments[i]);
        g_hash_table_replace(supervisor->assignments, (char *)copy->topology_id, copy);
    }
    forget_bereaved(supervisor);
    /* A list, since a tenant may leave the table and others join it. */
    g_autoptr(GList) tenants = g_hash_table_get_values(supervisor->tenants);
    for (const GList *node = tenants; node != NULL; node = node->next)
        tenant_follow(node->data,
                      g_hash_table_lookup(supervisor->assignments, tenant_topology_id(node->data)));
    admit_tenants(supervisor);
}

/* ---- Housekeeping ---- */

static gboolean kill_strays(void *pointer)
{
    Supervisor *supervisor = pointer;
    supervisor->stray_search = 0;
    g_auto(Spared) spared = recovery_spared(supervisor->tenants);
    unsigned n_killed = processes_kill_strays(supervisor->premises.node.workers_dir, spared);
    if (n_killed > 0)
        log_info("supervisor", "killed what ended workers left in sessions of their own: %u in all",
                 n_killed);
    return G_SOURCE_REMOVE;
}

/* The search reads much of /proc, so workers that end together share one. */
static void on_worker_ended(void *pointer)
{
    Supervisor *supervisor = pointer;
    if (supervisor->stray_search == 0)
        supervisor->stray_search = g_timeout_add(STRAY_SEARCH_DELAY_MS, kill_strays, supervisor);
}

static gboolean clean_logs(void *pointer)
{
    const Supervisor *supervisor = pointer;
    const Settings *settings = supervisor->premises.node.settings;
    g_autofree const char **assigned =
        (const char **)g_hash_table_get_keys_as_array(supervisor->assignments, NULL);
    janitor_start_sweep(settings->artifacts_dir, retention_of(settings->conf), assigned);
    return G_SOURCE_CONTINUE;
}

/* ---- Opening and closing ---- */

/* The id outlasts restarts, as a Storm supervisor's does. */
static char *load_node_id(const char *local_dir, GError **error)
{
    g_autofree char *path = g_build_filename(local_dir, "supervisor", "id", NULL);
    g_autofree char *stored = NULL;
    if (g_file_get_contents(path, &stored, NULL, NULL) && g_uuid_string_is_valid(g_strstrip(stored)))
        return g_steal_pointer(&stored);
    g_autofree char *id = g_uuid_string_random();
    return g_file_set_contents(path, id, -1, error) ? g_steal_pointer(&id) : NULL;
}

static bool prepare_premises(Premises *premises, GError **error)
{
    Node *node = &premises->node;
    g_autofree char *workers_dir = g_build_filename(node->settings->local_dir, "workers", NULL);
    if (!files_make_dir(workers_dir, error) || !files_make_dir(premises->dist_dir, error))
        return false;
    node->workers_dir = realpath(workers_dir, NULL);
    if (node->workers_dir == NULL)
        return error_from_errno(error, "cannot resolve %s", workers_dir);
    node->program = g_file_read_link("/proc/self/exe", error);
    node->id = node->program != NULL ? load_node_id(node->settings->local_dir, error) : NULL;
    return node->id != NULL;
}

Supervisor *supervisor_open(const Settings *settings, const Upstream *upstream, GError **error)
{
    g_autoptr(Supervisor) supervisor = g_new0(Supervisor, 1);
    supervisor->premises = (Premises){
        .node.settings = settings,
        .node.console = -1,
        .node.hostname = g_strdup(conf_string(settings->conf, "storm.local.hostname", g_get_host_name())),
        .upstream = *upstream,
        .roster = roster_new(),
        .dist_dir = g_build_filename(settings->local_dir, "supervisor", "stormdist", NULL),
        .on_worker_ended = on_worker_ended,
        .on_finished = on_tenant_finished,
        .owner = supervisor,
    };
    supervisor->assignments = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, assignment_free);
    supervisor->tenants = g_hash_table_new(g_str_hash, g_str_equal);
    supervisor->bereaved = g_ptr_array_new_with_free_func(g_free);
    if (!prepare_premises(&supervisor->premises, error))
        return NULL;

    files_raise_descriptor_limit(); /* each worker takes three */
    recovery_run(&supervisor->premises, supervisor->tenants, supervisor->bereaved);
    int interval = conf_int(settings->conf, "logviewer.cleanup.interval.secs", DEFAULT_CLEANUP_INTERVAL_S);
    supervisor->log_cleanup = g_timeout_add_seconds((guint)MAX(interval, 1), clean_logs, supervisor);
    return g_steal_pointer(&supervisor);
}

void supervisor_use_console(Supervisor *supervisor, int console)
{
    supervisor->premises.node.console = console;
    g_clear_handle_id(&supervisor->log_cleanup, g_source_remove);
}

const Node *supervisor_node(const Supervisor *supervisor)
{
    return &supervisor->premises.node;
}

Roster *supervisor_roster(Supervisor *supervisor)
{
    return supervisor->premises.roster;
}

void supervisor_close(Supervisor *supervisor)
{
    g_clear_handle_id(&supervisor->log_cleanup, g_source_remove);
    supervisor_assign(supervisor, NULL, 0);
    while (g_hash_table_size(supervisor->tenants) > 0)
        g_main_context_iteration(NULL, true);
    if (supervisor->stray_search != 0) {
        g_source_remove(supervisor->stray_search);
        kill_strays(supervisor);
    }

    Premises *premises = &supervisor->premises;
    g_hash_table_unref(supervisor->tenants);
    g_hash_table_unref(supervisor->assignments);
    g_ptr_array_unref(supervisor->bereaved);
    roster_free(premises->roster);
    g_free(premises->dist_dir);
    g_free(premises->node.id);
    g_free(premises->node.hostname);
    g_free(premises->node.program);
    g_free(premises->node.workers_dir);
    g_free(supervisor);
}
