#include "supervisor/tenant.h"

#include "base/error.h"
#include "base/files.h"
#include "base/gist.h"
#include "base/log.h"
#include "store/blobs.h"
#include "supervisor/depot.h"
#include "supervisor/localizer.h"
#include "supervisor/slot.h"
#include "supervisor/watch.h"

#include <errno.h>

#define SOURCE "supervisor"

struct Tenant {
    const Premises *premises;
    char *topology_id;
    int port;
    int64_t revision;
    char *code_dir;
    Slot slot;
    guint timer;
    json_object *conf; /* the topology's; NULL until it is fetched */

    bool active;
    char *directives_text; /* NULL before the first assignment */
    json_object *directives;

    json_object *blobs; /* the versions that were last fetched, or that are being */
    bool is_updating_blobs;
    guint blob_retry;

    Container *container; /* these two are NULL between workers */
    Watch *watch;  /* and this until the first assignment, without which no successor could be launched */
    char *cause;   /* of the failure under way, in one line; NULL until it is known */
    char *culprit; /* the component to blame for it, if any */
};

static void step(Tenant *tenant, SlotEvent event);

static Nanos seconds_of(json_object *conf, const char *key)
{
    return conf_int(conf, key, 0) * SECOND;
}

/* ---- Saying what went wrong ---- */

static void report(void *pointer, const char *component, const char *message)
{
    const Tenant *tenant = pointer;
    const Premises *premises = tenant->premises;
    premises->upstream.report_error(premises->upstream.master, tenant->topology_id, component, message,
                                    premises->node.hostname, tenant->port);
}

/* The first cause counts: what follows is its consequence. */
static void blame(void *pointer, const char *component, const char *cause)
{
    Tenant *tenant = pointer;
    if (tenant->cause != NULL)
        return;
    tenant->cause = gist_of(cause);
    tenant->culprit = g_strdup(component);
}

/* Returns the message, for the caller to free. */
static char *complain(Tenant *tenant, const char *what, const char *why)
{
    /* GLib's own errors name no remedy. */
    char *message = g_strdup_printf("%s: %s%s", what, why,
                                    g_str_has_suffix(why, g_strerror(ENOSPC)) ? ERROR_FULL_DISK_REMEDY : "");
    log_error(SOURCE, "%s: %s", tenant->topology_id, message);
    report(tenant, NULL, message);
    return message;
}

static void fail(Tenant *tenant, const char *what, const char *why)
{
    g_autofree char *message = complain(tenant, what, why);
    blame(tenant, NULL, message);
}

static bool was_asked_to_stop(const Tenant *tenant)
{
    return tenant->slot.unassigned || tenant->slot.restarting;
}

/* A worker has ended, or an attempt at one. */
static void record_end(Tenant *tenant)
{
    roster_worker_ended(tenant->premises->roster, tenant->topology_id, tenant->port, tenant->culprit,
                        was_asked_to_stop(tenant) ? NULL : tenant->cause);
    g_clear_pointer(&tenant->cause, g_free);
    g_clear_pointer(&tenant->culprit, g_free);
}

/* ---- Telling the worker ---- */

static void send_activity(const Tenant *tenant)
{
    if (tenant->watch != NULL)
        watch_send(tenant->watch, &(Message){.type = tenant->active ? MESSAGE_ACTIVATE : MESSAGE_DEACTIVATE});
}

static void send_directives(const Tenant *tenant)
{
    if (tenant->watch == NULL)
        return;
    g_autoptr(json_object) directives = conf_copy(tenant->directives);
    json_object_object_add(directives, "blobs", localizer_versions(tenant->code_dir, tenant->conf));
    watch_send(tenant->watch, &(Message){.type = MESSAGE_DIRECTIVES, .directives = directives});
}

/* ---- Fetching ---- */

static void start_fetch(Tenant *tenant, void (*done)(void *tenant, json_object *conf, const GError *error))
{
    json_object_put(tenant->blobs);
    tenant->blobs = conf_copy(json_object_object_get(tenant->directives, "blobs"));
    depot_fetch(&(Fetch){.upstream = &tenant->premises->upstream,
                         .topology_id = tenant->topology_id,
                         .code_dir = tenant->code_dir,
                         .conf = tenant->conf,
                         .blobs = tenant->blobs,
                         .done = done,
                         .caller = tenant});
}

static void follow_blobs(Tenant *tenant);

static gboolean on_blob_retry(void *pointer)
{
    Tenant *tenant = pointer;
    tenant->blob_retry = 0;
    g_clear_pointer(&tenant->blobs, json_object_put);
    follow_blobs(tenant);
    return G_SOURCE_REMOVE;
}

/* The code directory is in use while blobs are being updated. */
static void finish_if_idle(Tenant *tenant)
{
    if (tenant->slot.state != SLOT_FINISHED || tenant->is_updating_blobs)
        return;
    roster_remove(tenant->premises->roster, tenant->port);
    files_remove(tenant->code_dir);
    tenant->premises->on_finished(tenant->premises->owner, tenant);
}

static void on_blobs_updated(void *pointer, G_GNUC_UNUSED json_object *conf, const GError *error)
{
    Tenant *tenant = pointer;
    tenant->is_updating_blobs = false;
    if (tenant->slot.unassigned) {
        finish_if_idle(tenant);
        return;
    }
    if (error != NULL) {
        g_free(complain(tenant, "cannot update a blob, so its last version stays", error->message));
        Nanos pause = seconds_of(tenant->premises->node.settings->conf,
                                 "supervisor.localizer.update.blob.interval.secs");
        tenant->blob_retry = g_timeout_add_seconds((guint)(pause / SECOND), on_blob_retry, tenant);
    }
    send_directives(tenant);
    g_autofree char *stamp = localizer_stamp(tenant->code_dir, tenant->conf);
    if (tenant->container != NULL && !g_str_equal(stamp, tenant->container->stamp)) {
        log_info(SOURCE, "%s: restarting the worker, since a blob with workerRestart has changed",
                 tenant->topology_id);
        step(tenant, SLOT_RESTART);
    }
    follow_blobs(tenant);
}

static void follow_blobs(Tenant *tenant)
{
    if (tenant->conf == NULL || tenant->is_updating_blobs || tenant->slot.unassigned ||
        json_object_equal(tenant->blobs, json_object_object_get(tenant->directives, "blobs")))
        return;
    g_clear_handle_id(&tenant->blob_retry, g_source_remove);
    tenant->is_updating_blobs = true;
    start_fetch(tenant, on_blobs_updated);
}

/* A topology may only lengthen its worker's time-out. */
static void take_conf(Tenant *tenant, json_object *conf)
{
    tenant->conf = conf;
    tenant->slot.silence_limit =
        MAX(tenant->slot.silence_limit, seconds_of(conf, "topology.worker.timeout.secs"));
}

static void on_fetched(void *pointer, json_object *conf, const GError *error)
{
    Tenant *tenant = pointer;
    if (error != NULL && !tenant->slot.unassigned) {
        fail(tenant, "cannot unpack the topology", error->message);
        record_end(tenant);
    }
    take_conf(tenant, conf);
    follow_blobs(tenant);
    step(tenant, error == NULL ? SLOT_FETCHED : SLOT_FETCH_FAILED);
}

/* ---- A worker's life ---- */

static void on_heartbeat(void *pointer)
{
    Tenant *tenant = pointer;
    step(tenant, SLOT_HEARTBEAT);
    roster_worker_beat(tenant->premises->roster, tenant->topology_id, tenant->port,
                       clock_now() - tenant->slot.launched >= BACKOFF_HEALTHY_LIFE);
}

static void explain_exit(Tenant *tenant, const char *how)
{
    g_autofree char *message = g_strdup_printf("the worker, pid %d, %s", tenant->container->pid, how);
    if (was_asked_to_stop(tenant)) {
        log_info(SOURCE, "%s: %s", tenant->topology_id, message);
        return;
    }
    if (tenant->premises->node.console < 0)
        log_warn(SOURCE, "%s: %s, and will be restarted; its log is %s", tenant->topology_id, message,
                 tenant->container->log_file);
    /* This must not hide what the worker said itself. */
    if (tenant->cause == NULL)
        report(tenant, NULL, message);
    blame(tenant, NULL, message);
}

static void on_exited(void *pointer, const char *how)
{
    Tenant *tenant = pointer;
    explain_exit(tenant, how);
    record_end(tenant);
    g_clear_pointer(&tenant->watch, watch_free);
    g_clear_pointer(&tenant->container, container_free);
    tenant->premises->on_worker_ended(tenant->premises->owner);
    step(tenant, SLOT_EXITED);
}

static void watch_worker(Tenant *tenant)
{
    static const WatchEvents events = {on_heartbeat, report, blame, on_exited};
    if (tenant->container != NULL && tenant->watch == NULL)
        tenant->watch = watch_new(tenant->container, &events, tenant);
}

static void take_container(Tenant *tenant, Container *container, const char *verb)
{
    log_info(SOURCE, "%s: %s a worker on slot %d, pid %d", tenant->topology_id, verb, tenant->port,
             container->pid);
    tenant->container = container;
    roster_worker_started(tenant->premises->roster, tenant->topology_id, tenant->port, container->dir,
                          container->pid, container->started_ms);
}

static bool launch(Tenant *tenant)
{
    g_autoptr(GError) error = NULL;
    const Cargo cargo = {tenant->topology_id, tenant->port, tenant->revision, tenant->code_dir, tenant->conf};
    Container *container = container_launch(&tenant->premises->node, &cargo, &error);
    if (container == NULL) {
        fail(tenant, "cannot launch a worker", error->message);
        record_end(tenant);
        return false;
    }
    take_container(tenant, container, "launched");
    watch_worker(tenant);
    send_activity(tenant);
    send_directives(tenant);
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
    fail(tenant, what, why);
    container_kill(tenant->container);
}

/* ---- Driving the slot ---- */

static gboolean on_deadline(void *pointer)
{
    Tenant *tenant = pointer;
    tenant->timer = 0;
    step(tenant, SLOT_DEADLINE);
    return G_SOURCE_REMOVE;
}

/* May free the tenant, though never while it has a worker. */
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
        start_fetch(tenant, on_fetched);
        break;
    case SLOT_LAUNCH:
        if (!launch(tenant))
            step(tenant, SLOT_EXITED);
        break;
    case SLOT_ASK_TO_STOP:
        watch_send(tenant->watch, &(Message){.type = MESSAGE_STOP});
        break;
    case SLOT_KILL:
        kill_worker(tenant, before);
        break;
    case SLOT_REMOVE:
        finish_if_idle(tenant);
        break;
    }
}

static void follow_directives(Tenant *tenant, const char *text)
{
    if (g_strcmp0(tenant->directives_text, text) == 0)
        return;
    g_free(tenant->directives_text);
    tenant->directives_text = g_strdup(text);
    json_object_put(tenant->directives);
    tenant->directives = conf_parse(text, NULL);
    if (tenant->directives == NULL) {
        /* The parser's message might quote credentials. */
        log_error(SOURCE, "%s: the master's directives are not a JSON object", tenant->topology_id);
        tenant->directives = json_object_new_object();
    }
    send_directives(tenant);
    follow_blobs(tenant);
}

void tenant_follow(Tenant *tenant, const Assignment *assignment)
{
    if (tenant->slot.unassigned)
        return;
    watch_worker(tenant);
    if (assignment == NULL || assignment->port != tenant->port || assignment->revision != tenant->revision) {
        step(tenant, SLOT_UNASSIGNED);
        return;
    }
    bool is_first = tenant->directives_text == NULL;
    if (is_first || tenant->active != assignment->active) {
        tenant->active = assignment->active;
        send_activity(tenant);
    }
    follow_directives(tenant, assignment->directives != NULL ? assignment->directives : "{}");
    if (is_first)
        step(tenant, SLOT_DEADLINE);
}

/* ---- Coming and going ---- */

Tenant *tenant_new(const Premises *premises, const Assignment *assignment)
{
    json_object *settings = premises->node.settings->conf;
    Tenant *tenant = g_new(Tenant, 1);
    *tenant = (Tenant){
        .premises = premises,
        .topology_id = g_strdup(assignment->topology_id),
        .port = assignment->port,
        .revision = assignment->revision,
        .code_dir = g_build_filename(premises->dist_dir, assignment->topology_id, NULL),
        .slot.start_limit = seconds_of(settings, "supervisor.worker.start.timeout.secs"),
        .slot.silence_limit = seconds_of(settings, "supervisor.worker.timeout.secs"),
        .slot.stop_limit = manifest_stop_limit(settings),
    };
    return tenant;
}

Tenant *tenant_adopt(const Premises *premises, const Manifest *manifest, Container *container)
{
    g_autofree char *conf_file = g_build_filename(premises->dist_dir, manifest->topology_id, BLOB_CONF, NULL);
    json_object *conf = blobs_read_conf(conf_file, NULL);
    if (conf == NULL)
        return NULL;
    Tenant *tenant = tenant_new(premises, &(Assignment){.topology_id = manifest->topology_id,
                                                        .port = manifest->port,
                                                        .revision = manifest->revision});
    take_conf(tenant, conf);
    /* The worker goes by the settings that it was launched with. */
    Slot *slot = &tenant->slot;
    slot->silence_limit =
        MAX(slot->silence_limit, seconds_of(manifest->settings, "supervisor.worker.timeout.secs"));
    slot->stop_limit = MAX(slot->stop_limit, manifest_stop_limit(manifest->settings));
    slot_adopt(slot, MAX(wall_clock_ms() - container->started_ms, 0) * MILLISECOND, clock_now());
    take_container(tenant, container, "adopted");
    return tenant;
}

void tenant_free(Tenant *tenant)
{
    g_clear_handle_id(&tenant->blob_retry, g_source_remove);
    json_object_put(tenant->conf);
    json_object_put(tenant->directives);
    json_object_put(tenant->blobs);
    g_free(tenant->directives_text);
    g_free(tenant->topology_id);
    g_free(tenant->code_dir);
    g_free(tenant);
}

const char *tenant_topology_id(const Tenant *tenant)
{
    return tenant->topology_id;
}

int tenant_port(const Tenant *tenant)
{
    return tenant->port;
}

const Container *tenant_container(const Tenant *tenant)
{
    return tenant->container;
}
