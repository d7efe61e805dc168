#include "nimbus/master.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "nimbus/demand.h"
#include "nimbus/schedule.h"
#include "store/blobs.h"

#define SOURCE "nimbus"
#define RETRY_AFTER_STORE_FAILURE (5 * SECOND)

struct Master {
    char *blobs_dir;
    GArray *ports; /* int */
    Inbox *inbox;
    void (*changed)(void *listener);
    void *listener;

    GMutex lock; /* for the rest */
    Store *store;
    GPtrArray *topologies; /* TopologyRecord, oldest first */
};

static int64_t wall_clock_ms(void)
{
    return g_get_real_time() / 1000;
}

/* ---- With the lock held ---- */

static TopologyRecord *find(const Master *master, Lookup lookup, const char *key, GError **error)
{
    for (unsigned i = 0; i < master->topologies->len; i++) {
        TopologyRecord *topology = master->topologies->pdata[i];
        if (g_str_equal(lookup == BY_ID ? topology->id : topology->name, key))
            return topology;
    }
    error_set(error, ERROR_NOT_FOUND, "%s is not alive", key);
    return NULL;
}

/* `wanted` is a shallow copy of `topology`, with another status or slot. */
static bool update(Master *master, TopologyRecord *topology, const TopologyRecord *wanted, GError **error)
{
    if (!master->store->put_topology(master->store, wanted, error))
        return false;
    *topology = *wanted;
    return true;
}

static bool carry_out(Master *master, const Decision *decision, GError **error)
{
    TopologyRecord *topology = decision->topology;
    if (decision->kind == DECISION_MOVE) {
        TopologyRecord moved = *topology;
        moved.port = decision->port;
        if (!update(master, topology, &moved, error))
            return false;
        if (topology->port != 0)
            log_info(SOURCE, "assigned %s to slot %d", topology->id, topology->port);
        return true;
    }
    if (!master->store->remove_topology(master->store, topology->id, error))
        return false;
    log_info(SOURCE, "removed %s", topology->id);
    blobs_remove(master->blobs_dir, topology->id);
    g_ptr_array_remove(master->topologies, topology);
    return true;
}

static bool schedule(Master *master)
{
    g_autoptr(GArray) decisions = schedule_decide(master->topologies, master->ports, wall_clock_ms());
    for (unsigned i = 0; i < decisions->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!carry_out(master, &g_array_index(decisions, Decision, i), &error)) {
            log_error(SOURCE, "scheduling will be tried again: %s", error->message);
            return false;
        }
    }
    return true;
}

static void warn_if_waiting(const Master *master, const TopologyRecord *topology)
{
    if (topology->port == 0 && topology->status != STATUS_KILLED)
        log_warn(SOURCE,
                 "%s waits for a free slot, since all %u are taken: kill a topology, or add to "
                 "supervisor.slots.ports",
                 topology->id, master->ports->len);
}

static json_object *read_conf(const Master *master, const char *id, GError **error)
{
    g_autofree char *path = blobs_path(master->blobs_dir, id, BLOB_CONF);
    return blobs_read_conf(path, error);
}

/* ---- Opening and closing ---- */

static GArray *read_ports(json_object *conf)
{
    GArray *ports = g_array_new(false, false, sizeof(int));
    json_object *list = json_object_object_get(conf, "supervisor.slots.ports");
    for (size_t i = 0; i < json_object_array_length(list); i++)
        g_array_append_vals(ports, &(int){json_object_get_int(json_object_array_get_idx(list, i))}, 1);
    return ports;
}

static void resume(Master *master)
{
    g_autofree const char **ids = g_new0(const char *, master->topologies->len + 1);
    for (unsigned i = 0; i < master->topologies->len; i++)
        ids[i] = ((const TopologyRecord *)master->topologies->pdata[i])->id;
    blobs_sweep(master->blobs_dir, ids);

    schedule(master);
    for (unsigned i = 0; i < master->topologies->len; i++)
        warn_if_waiting(master, master->topologies->pdata[i]);
}

Master *master_open(const Settings *settings, Store *store, void (*changed)(void *listener), void *listener,
                    GError **error)
{
    g_autoptr(Master) master = g_new0(Master, 1);
    master->blobs_dir = g_build_filename(settings->local_dir, "nimbus", "blobs", NULL);
    master->ports = read_ports(settings->conf);
    master->changed = changed;
    master->listener = listener;
    g_mutex_init(&master->lock);
    master->store = store;

    g_autofree char *inbox_dir = g_build_filename(settings->local_dir, "nimbus", "inbox", NULL);
    Nanos upload_lifetime = conf_int(settings->conf, "nimbus.inbox.jar.expiration.secs", 0) * SECOND;
    master->inbox = inbox_open(inbox_dir, upload_lifetime, error);
    if (master->inbox == NULL || !files_make_dir(master->blobs_dir, error))
        return NULL;
    master->topologies = store->topologies(store, error);
    if (master->topologies == NULL)
        return NULL;
    resume(master);
    return g_steal_pointer(&master);
}

void master_free(Master *master)
{
    g_clear_pointer(&master->topologies, g_ptr_array_unref);
    g_clear_pointer(&master->inbox, inbox_free);
    g_mutex_clear(&master->lock);
    g_array_unref(master->ports);
    g_free(master->blobs_dir);
    g_free(master);
}

Inbox *master_inbox(Master *master)
{
    return master->inbox;
}

Nanos master_advance(Master *master)
{
    Nanos now = clock_now();
    Nanos wait = inbox_expire(master->inbox, now) - now;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (!schedule(master))
        return RETRY_AFTER_STORE_FAILURE;
    int64_t wait_ms = schedule_deadline_ms(master->topologies) - wall_clock_ms();
    return CLAMP(wait_ms, 0, wait / MILLISECOND + 1) * MILLISECOND;
}

/* ---- Changes ---- */

static TopologyRecord *new_record(const SubmitOptions *options, const Submission *submission, int64_t number)
{
    int64_t now_ms = wall_clock_ms();
    g_autoptr(json_object) demand = demand_of_topology(submission->graph, submission->conf);
    TopologyRecord record = {
        .id = g_strdup_printf("%s-%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, options->name, number,
                              now_ms / 1000),
        .name = g_strdup(options->name),
        .owner = g_strdup(conf_string(submission->conf, "topology.submitter.user", "")),
        .storm_version = g_strdup(options->storm_version),
        .topology_version = g_strdup(conf_string(submission->conf, "topology.version", NULL)),
        .n_tasks = (int)submission->graph->n_tasks,
        .n_executors = (int)submission->graph->n_executors,
        .demand = g_strdup(conf_text(demand)),
        .submitted_ms = now_ms,
        .status = options->active ? STATUS_ACTIVE : STATUS_INACTIVE,
    };
    return g_memdup2(&record, sizeof record);
}

static bool check_name_is_free(const Master *master, const char *name, GError **error)
{
    const TopologyRecord *holder = find(master, BY_NAME, name, NULL);
    return holder == NULL ||
           error_set(error, ERROR_EXISTS, "%s is already alive: %s, or choose another name", name,
                     holder->status == STATUS_KILLED ? "wait until its kill ends" : "kill it first");
}

bool master_submit(Master *master, const SubmitOptions *options, Submission *submission, GError **error)
{
    if (!submission_check_name(options->name, error))
        return false;
    if (!inbox_is_finished(master->inbox, options->jar))
        return error_set(error, ERROR_INVALID, "'%s' is not a finished upload: upload the jar first",
                         options->jar);

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    int64_t number;
    if (!check_name_is_free(master, options->name, error) ||
        !master->store->next_number(master->store, &number, error))
        return false;
    g_autoptr(TopologyRecord) record = new_record(options, submission, number);
    conf_set_string(submission->conf, "storm.id", record->id);
    conf_set_string(submission->conf, "topology.name", record->name);
    if (!blobs_write(master->blobs_dir, record->id, options->jar, submission->code, submission->conf, error))
        return false;
    if (!master->store->put_topology(master->store, record, error)) {
        blobs_remove(master->blobs_dir, record->id);
        return false;
    }

    TopologyRecord *topology = g_steal_pointer(&record);
    g_ptr_array_add(master->topologies, topology);
    log_info(SOURCE, "accepted %s: %d tasks in %d executors", topology->id, topology->n_tasks,
             topology->n_executors);
    int n_workers = conf_int(submission->conf, "topology.workers", 1);
    if (n_workers > 1)
        log_warn(SOURCE, "%s asks for %d in topology.workers, and runs in one worker", topology->id,
                 n_workers);
    if (schedule(master))
        warn_if_waiting(master, topology);
    master->changed(master->listener);
    return true;
}

bool master_set_active(Master *master, const char *name, bool active, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    TopologyRecord *topology = find(master, BY_NAME, name, error);
    if (topology == NULL)
        return false;
    if (topology->status == STATUS_KILLED)
        return error_set(error, ERROR_NOT_FOUND, "%s has been killed: submit it again once it is gone", name);

    TopologyRecord wanted = *topology;
    wanted.status = active ? STATUS_ACTIVE : STATUS_INACTIVE;
    if (!update(master, topology, &wanted, error))
        return false;
    log_info(SOURCE, "%s %s", active ? "activated" : "deactivated", topology->id);
    master->changed(master->listener);
    return true;
}

/* A topology whose conf is unreadable must still be killable. */
static int message_timeout_secs(const Master *master, const char *id)
{
    g_autoptr(json_object) conf = read_conf(master, id, NULL);
    return conf_int(conf, "topology.message.timeout.secs", 0);
}

bool master_kill(Master *master, const char *name, const int *wait_secs, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    TopologyRecord *topology = find(master, BY_NAME, name, error);
    if (topology == NULL)
        return false;

    int wait = wait_secs != NULL ? MAX(*wait_secs, 0) : message_timeout_secs(master, topology->id);
    TopologyRecord killed = *topology;
    killed.status = STATUS_KILLED;
    killed.remove_ms = wall_clock_ms() + (int64_t)wait * 1000;
    if (!update(master, topology, &killed, error))
        return false;
    log_info(SOURCE, "killed %s: it goes in %d s", topology->id, wait);
    schedule(master);
    master->changed(master->listener);
    return true;
}

void master_report_error(Master *master, const char *id, const char *component, const char *message,
                         const char *host, int port)
{
    const ErrorRecord record = {
        .component = (char *)(component != NULL ? component : "__system"),
        .message = (char *)message,
        .host = (char *)host,
        .port = port,
        .time_ms = wall_clock_ms(),
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (find(master, BY_ID, id, NULL) != NULL &&
        !master->store->add_error(master->store, id, &record, &error))
        log_error(SOURCE, "lost an error that %s reported: %s", id, error->message);
}

/* ---- Questions ---- */

TopologyRecord *master_find(Master *master, Lookup lookup, const char *key, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    const TopologyRecord *topology = find(master, lookup, key, error);
    return topology != NULL ? topology_record_copy(topology) : NULL;
}

GPtrArray *master_topologies(Master *master)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    GPtrArray *copies = g_ptr_array_new_full(master->topologies->len, (GDestroyNotify)topology_record_free);
    for (unsigned i = 0; i < master->topologies->len; i++)
        g_ptr_array_add(copies, topology_record_copy(master->topologies->pdata[i]));
    return copies;
}

GPtrArray *master_errors(Master *master, const char *id, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    return master->store->errors(master->store, id, error);
}

json_object *master_conf(Master *master, const char *id, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    return find(master, BY_ID, id, error) != NULL ? read_conf(master, id, error) : NULL;
}

/* Sealing a large graph is slow, so it runs unlocked, and the topology may go meanwhile. */
Topology *master_graph(Master *master, const char *id, GError **error)
{
    g_autoptr(json_object) conf = master_conf(master, id, error);
    if (conf == NULL)
        return NULL;
    g_autofree char *path = blobs_path(master->blobs_dir, id, BLOB_CODE);
    g_autoptr(GError) cause = NULL;
    Topology *graph = code_load(path, conf, &cause);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (graph == NULL && find(master, BY_ID, id, error) != NULL)
        g_propagate_error(error, g_steal_pointer(&cause));
    return graph;
}

bool master_export(Master *master, const char *id, const char *dir, GError **error)
{
    return blobs_export(master->blobs_dir, id, dir, error);
}
