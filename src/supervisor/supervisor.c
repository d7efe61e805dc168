#include "supervisor/supervisor.h"

#include "base/error.h"
#include "base/files.h"
#include "base/gist.h"
#include "base/log.h"
#include "store/blobs.h"
#include "supervisor/processes.h"
#include "supervisor/resources.h"
#include "supervisor/slot.h"

#include <gio/gio.h>
#include <glib-unix.h>
#include <sys/wait.h>

#define SOURCE "supervisor"

struct Supervisor {
    Node node;
    Upstream upstream;
    char *dist_dir;
    GArray *assignments; /* Assignment, each owning its id */
    GPtrArray *tenants;
    Roster *roster;
};

/* A topology on a slot, from the first fetch until its last worker has gone. This does what Slot decides. */
typedef struct {
    Supervisor *supervisor;
    char *topology_id;
    int port;
    char *code_dir;
    bool active;
    Slot slot;
    json_object *conf;    /* the topology's; NULL until it is fetched */
    Container *container; /* NULL between workers */
    char *cause;          /* of the failure under way, in one line; NULL until it is known */
    char *culprit;        /* the component to blame for it, if any */
    guint timer;
    guint link_watch;
} Tenant;

static void step(Tenant *tenant, SlotEvent event);
static void admit_tenants(Supervisor *supervisor);

static Nanos seconds_of(json_object *conf, const char *key)
{
    return conf_int(conf, key, 0) * SECOND;
}

static void report(const Tenant *tenant, const char *component, const char *message)
{
    const Supervisor *supervisor = tenant->supervisor;
    supervisor->upstream.report_error(supervisor->upstream.master, tenant->topology_id, component, message,
                                      supervisor->node.hostname, tenant->port);
}

/* The first cause counts: what follows is its consequence. */
static void blame(Tenant *tenant, const char *component, const char *cause)
{
    if (tenant->cause != NULL)
        return;
    tenant->cause = gist_of(cause);
    tenant->culprit = g_strdup(component);
}

static void record_end(Tenant *tenant)
{
    roster_worker_ended(tenant->supervisor->roster, tenant->topology_id, tenant->culprit,
                        tenant->slot.unassigned ? NULL : tenant->cause);
    g_clear_pointer(&tenant->cause, g_free);
    g_clear_pointer(&tenant->culprit, g_free);
}

static void complain(Tenant *tenant, const char *what, const char *why)
{
    g_autofree char *message = g_strdup_printf("%s: %s", what, why);
    log_error(SOURCE, "%s: %s", tenant->topology_id, message);
    report(tenant, NULL, message);
    blame(tenant, NULL, message);
}

/* ---- Fetching, on a thread of its own: a large jar must not hold up other slots ---- */

static json_object *fetch_code(const Tenant *tenant, GError **error)
{
    const Upstream *upstream = &tenant->supervisor->upstream;
    g_autofree char *jar = g_build_filename(tenant->code_dir, BLOB_JAR, NULL);
    g_autofree char *conf = g_build_filename(tenant->code_dir, BLOB_CONF, NULL);
    g_autofree char *resources = g_build_filename(tenant->code_dir, "resources", NULL);
    files_remove(tenant->code_dir);
    if (!files_make_dir(tenant->code_dir, error) ||
        !upstream->fetch(upstream->master, tenant->topology_id, tenant->code_dir, error) ||
        (!g_file_test(resources, G_FILE_TEST_EXISTS) &&
         !resources_unpack(jar, resources, RESOURCE_LIMITS, error)))
        return NULL;
    return blobs_read_conf(conf, error);
}

static void run_fetch(GTask *task, G_GNUC_UNUSED void *source, void *tenant,
                      G_GNUC_UNUSED GCancellable *cancellable)
{
    GError *error = NULL;
    json_object *conf = fetch_code(tenant, &error);
    if (conf != NULL)
        g_task_return_pointer(task, conf, NULL);
    else
        g_task_return_error(task, error);
}

static void on_fetched(G_GNUC_UNUSED GObject *source, GAsyncResult *result, void *pointer)
{
    Tenant *tenant = pointer;
    g_autoptr(GError) error = NULL;
    tenant->conf = g_task_propagate_pointer(G_TASK(result), &error);
    if (tenant->conf == NULL && !tenant->slot.unassigned)
        complain(tenant, "cannot unpack the topology", error->message);
    record_end(tenant);
    /* A topology may only lengthen its worker's time-out. */
    tenant->slot.silence_limit =
        MAX(tenant->slot.silence_limit, seconds_of(tenant->conf, "topology.worker.timeout.secs"));
    step(tenant, tenant->conf != NULL ? SLOT_FETCHED : SLOT_FETCH_FAILED);
}

static void start_fetch(Tenant *tenant)
{
    g_autoptr(GTask) task = g_task_new(NULL, NULL, on_fetched, tenant);
    g_task_set_task_data(task, tenant, NULL);
    g_task_run_in_thread(task, run_fetch);
}

/* ---- A worker's life ---- */

static void order(const Tenant *tenant, MessageType type)
{
    link_send(tenant->container->link, &(Message){.type = type});
}

static void on_message(void *pointer, const Message *message)
{
    Tenant *tenant = pointer;
    if (message->type == MESSAGE_HEARTBEAT) {
        step(tenant, SLOT_HEARTBEAT);
        if (clock_now() - tenant->slot.launched >= BACKOFF_HEALTHY_LIFE)
            roster_worker_settled(tenant->supervisor->roster, tenant->topology_id);
    } else if (message->type == MESSAGE_ERROR) {
        report(tenant, message->component, message->text);
    } else if (message->type == MESSAGE_FATAL) {
        blame(tenant, message->component, message->text);
    }
}

static gboolean on_readable(G_GNUC_UNUSED int socket, G_GNUC_UNUSED GIOCondition condition, void *pointer)
{
    Tenant *tenant = pointer;
    if (link_receive(tenant->container->link, on_message, tenant))
        return G_SOURCE_CONTINUE;
    tenant->link_watch = 0;
    return G_SOURCE_REMOVE;
}

static void explain_exit(Tenant *tenant, int status)
{
    g_autofree char *how =
        WIFSIGNALED(status)
            ? g_strdup_printf("was ended by signal %d (%s)", WTERMSIG(status), g_strsignal(WTERMSIG(status)))
            : g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    g_autofree char *message = g_strdup_printf("the worker, pid %d, %s", tenant->container->pid, how);
    if (tenant->slot.unassigned) {
        log_info(SOURCE, "%s: %s", tenant->topology_id, message);
        return;
    }
    if (tenant->supervisor->node.console < 0)
        log_warn(SOURCE, "%s: %s, and will be restarted; its log is %s", tenant->topology_id, message,
                 tenant->container->log_file);
    /* This must not hide what the worker said itself. */
    if (tenant->cause == NULL)
        report(tenant, NULL, message);
    blame(tenant, NULL, message);
}

static void on_exited(G_GNUC_UNUSED GPid pid, int status, void *pointer)
{
    Tenant *tenant = pointer;
    link_receive(tenant->container->link, on_message, tenant);
    g_clear_handle_id(&tenant->link_watch, g_source_remove);
    explain_exit(tenant, status);
    record_end(tenant);
    g_clear_pointer(&tenant->container, container_free);
    step(tenant, SLOT_EXITED);
}

static bool launch(Tenant *tenant)
{
    g_autoptr(GError) error = NULL;
    tenant->container = container_launch(&tenant->supervisor->node, tenant->topology_id, tenant->port,
                                         tenant->code_dir, tenant->conf, &error);
    if (tenant->container == NULL) {
        complain(tenant, "cannot launch a worker", error->message);
        record_end(tenant);
        return false;
    }
    log_info(SOURCE, "%s: launched a worker on slot %d, pid %d", tenant->topology_id, tenant->port,
             tenant->container->pid);
    roster_worker_started(tenant->supervisor->roster, tenant->topology_id, tenant->container->dir,
                          tenant->container->pid, g_get_real_time() / 1000);
    g_child_watch_add(tenant->container->pid, on_exited, tenant);
    /* Above timers: after the daemon has been held up, waiting heartbeats count before time-outs do. */
    tenant->link_watch = g_unix_fd_add_full(G_PRIORITY_HIGH, link_socket(tenant->container->link), G_IO_IN,
                                            on_readable, tenant, NULL);
    order(tenant, tenant->active ? MESSAGE_ACTIVATE : MESSAGE_DEACTIVATE);
    return true;
}

static void kill_worker(Tenant *tenant, SlotState overdue_in)
{
    const Slot *slot = &tenant->slot;
    g_autofree char *what = g_strdup_printf("killing the worker, pid %d", tenant->container->pid);
    g_autofree char *why =
        overdue_in == SLOT_STARTING
            ? g_strdup_printf("it did not start within %d s (supervisor.worker.start.timeout.secs)",
                              (int)(slot->start_limit / SECOND))
        : overdue_in == SLOT_RUNNING
            ? g_strdup_printf("it sent no heartbeat for %d s (supervisor.worker.timeout.secs)",
                              (int)(slot->silence_limit / SECOND))
            : g_strdup_printf("it did not stop within %d s (supervisor.worker.shutdown.sleep.secs)",
                              (int)(slot->stop_limit / SECOND));
    complain(tenant, what, why);
    kill(tenant->container->pid, SIGKILL);
}

/* ---- Driving the slot ---- */

static void remove_tenant(Tenant *tenant)
{
    Supervisor *supervisor = tenant->supervisor;
    g_ptr_array_remove(supervisor->tenants, tenant);
    roster_remove(supervisor->roster, tenant->topology_id);
    files_remove(tenant->code_dir);
    json_object_put(tenant->conf);
    g_free(tenant->topology_id);
    g_free(tenant->code_dir);
    g_free(tenant);
    admit_tenants(supervisor);
}

static gboolean on_deadline(void *pointer)
{
    Tenant *tenant = pointer;
    tenant->timer = 0;
    step(tenant, SLOT_DEADLINE);
    return G_SOURCE_REMOVE;
}

/* May free the tenant, though never on a heartbeat. */
static void step(Tenant *tenant, SlotEvent event)
{
    Nanos now = clock_now();
    SlotState before = tenant->slot.state;
    SlotAction action = slot_step(&tenant->slot, event, now);

    g_clear_handle_id(&tenant->timer, g_source_remove);
    if (tenant->slot.deadline != NEVER)
        tenant->timer = g_timeout_add(
            (guint)CLAMP((tenant->slot.deadline - now) / MILLISECOND + 1, 0, INT_MAX), on_deadline, tenant);

    switch (action) {
    case SLOT_NOTHING:
        break;
    case SLOT_FETCH:
        start_fetch(tenant);
        break;
    case SLOT_LAUNCH:
        if (!launch(tenant))
            step(tenant, SLOT_EXITED);
        break;
    case SLOT_ASK_TO_STOP:
        order(tenant, MESSAGE_STOP);
        break;
    case SLOT_KILL:
        kill_worker(tenant, before);
        break;
    case SLOT_REMOVE:
        remove_tenant(tenant);
        break;
    }
}

/* ---- Assignments ---- */

/* A newcomer waits until its slot's last worker, and its topology's, have gone. */
static bool is_blocked(const Supervisor *supervisor, const Assignment *assignment)
{
    for (unsigned i = 0; i < supervisor->tenants->len; i++) {
        const Tenant *tenant = supervisor->tenants->pdata[i];
        if (tenant->port == assignment->port || g_str_equal(tenant->topology_id, assignment->topology_id))
            return true;
    }
    return false;
}

static void admit_tenants(Supervisor *supervisor)
{
    json_object *settings = supervisor->node.settings->conf;
    for (unsigned i = 0; i < supervisor->assignments->len; i++) {
        const Assignment *assignment = &g_array_index(supervisor->assignments, Assignment, i);
        if (is_blocked(supervisor, assignment))
            continue;
        Tenant *tenant = g_new(Tenant, 1);
        *tenant = (Tenant){
            .supervisor = supervisor,
            .topology_id = g_strdup(assignment->topology_id),
            .port = assignment->port,
            .code_dir = g_build_filename(supervisor->dist_dir, assignment->topology_id, NULL),
            .active = assignment->active,
            .slot.start_limit = seconds_of(settings, "supervisor.worker.start.timeout.secs"),
            .slot.silence_limit = seconds_of(settings, "supervisor.worker.timeout.secs"),
            .slot.stop_limit = seconds_of(settings, "supervisor.worker.shutdown.sleep.secs"),
        };
        g_ptr_array_add(supervisor->tenants, tenant);
        step(tenant, SLOT_DEADLINE);
    }
}

static void follow_assignment(Tenant *tenant)
{
    const GArray *assignments = tenant->supervisor->assignments;
    for (unsigned i = 0; i < assignments->len; i++) {
        const Assignment *assignment = &g_array_index(assignments, Assignment, i);
        if (assignment->port != tenant->port || !g_str_equal(assignment->topology_id, tenant->topology_id))
            continue;
        if (tenant->container != NULL && tenant->active != assignment->active)
            order(tenant, assignment->active ? MESSAGE_ACTIVATE : MESSAGE_DEACTIVATE);
        tenant->active = assignment->active;
        return;
    }
    step(tenant, SLOT_UNASSIGNED);
}

static void clear_assignment(void *assignment)
{
    g_free((char *)((Assignment *)assignment)->topology_id);
}

void supervisor_assign(Supervisor *supervisor, const Assignment *assignments, size_t count)
{
    g_array_set_size(supervisor->assignments, 0);
    for (size_t i = 0; i < count; i++) {
        Assignment copy = assignments[i];
        copy.topology_id = g_strdup(copy.topology_id);
        g_array_append_val(supervisor->assignments, copy);
    }
    /* Backwards, since a tenant may leave the array and others join its end. */
    for (unsigned i = supervisor->tenants->len; i-- > 0;)
        follow_assignment(supervisor->tenants->pdata[i]);
    admit_tenants(supervisor);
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

/* Only what is named as a worker goes, in case storm.local.dir is a directory with other uses. */
static void remove_worker_dirs(const char *workers_dir)
{
    g_auto(GStrv) names = files_list(workers_dir);
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *path = g_build_filename(workers_dir, *name, NULL);
        if (g_uuid_string_is_valid(*name))
            files_remove(path);
    }
}

static bool clear_earlier_run(Supervisor *supervisor, GError **error)
{
    Node *node = &supervisor->node;
    g_autofree char *workers_dir = g_build_filename(node->settings->local_dir, "workers", NULL);
    if (!files_make_dir(workers_dir, error))
        return false;
    node->workers_dir = realpath(workers_dir, NULL);
    if (node->workers_dir == NULL)
        return error_from_errno(error, "cannot resolve %s", workers_dir);

    unsigned n_found;
    if (!processes_end_leftovers(node->workers_dir,
                                 seconds_of(node->settings->conf, "supervisor.worker.shutdown.sleep.secs"),
                                 &n_found, error))
        return false;
    if (n_found > 0)
        log_warn(SOURCE, "ended the processes that an earlier run left behind: %u in all", n_found);
    remove_worker_dirs(node->workers_dir);
    files_remove(supervisor->dist_dir);
    return files_make_dir(supervisor->dist_dir, error);
}

Supervisor *supervisor_open(const Settings *settings, const Upstream *upstream, GError **error)
{
    g_autoptr(Supervisor) supervisor = g_new0(Supervisor, 1);
    supervisor->upstream = *upstream;
    supervisor->dist_dir = g_build_filename(settings->local_dir, "supervisor", "stormdist", NULL);
    supervisor->assignments = g_array_new(false, false, sizeof(Assignment));
    g_array_set_clear_func(supervisor->assignments, clear_assignment);
    supervisor->tenants = g_ptr_array_new();
    supervisor->roster = roster_new();

    Node *node = &supervisor->node;
    node->settings = settings;
    node->console = -1;
    node->hostname = g_strdup(conf_string(settings->conf, "storm.local.hostname", g_get_host_name()));
    node->program = g_file_read_link("/proc/self/exe", error);
    if (node->program == NULL || !clear_earlier_run(supervisor, error))
        return NULL;
    node->id = load_node_id(settings->local_dir, error);
    return node->id != NULL ? g_steal_pointer(&supervisor) : NULL;
}

void supervisor_use_console(Supervisor *supervisor, int console)
{
    supervisor->node.console = console;
}

const Node *supervisor_node(const Supervisor *supervisor)
{
    return &supervisor->node;
}

Roster *supervisor_roster(Supervisor *supervisor)
{
    return supervisor->roster;
}

void supervisor_close(Supervisor *supervisor)
{
    supervisor_assign(supervisor, NULL, 0);
    while (supervisor->tenants->len > 0)
        g_main_context_iteration(NULL, true);

    g_ptr_array_unref(supervisor->tenants);
    roster_free(supervisor->roster);
    g_array_unref(supervisor->assignments);
    g_free(supervisor->dist_dir);
    g_free(supervisor->node.id);
    g_free(supervisor->node.hostname);
    g_free(supervisor->node.program);
    g_free(supervisor->node.workers_dir);
    g_free(supervisor);
}
