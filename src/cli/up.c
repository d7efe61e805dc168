/* `bora up`: a master, its Thrift service and a supervisor, wired together in one process.
 *
 * Clients' threads change the master. The main thread then carries its assignments to the supervisor. */
#include "cli/commands.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "cli/command_line.h"
#include "nimbus/master_blobs.h"
#include "nimbus/service.h"
#include "rpc/listen.h"
#include "store/sqlite.h"
#include "supervisor/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/eventfd.h>
#include <sys/file.h>

#define SOURCE "bora"
#define MAX_CONNECTIONS 256

typedef struct {
    const Settings *settings;
    int lock;
    int changed; /* an eventfd that the master raises */
    GArray *listeners;
    Store *store;
    Master *master;
    Supervisor *supervisor;
    Service service;
    Server *server;
    guint timer;
    bool stopping;
} Daemon;

/* ---- Between the master and the supervisor ---- */

static bool fetch(void *master, const char *topology_id, const char *dir, GError **error)
{
    return master_export(master, topology_id, dir, error);
}

static bool fetch_blob(void *master, const char *key, const char *path, int64_t *version, GError **error)
{
    return master_export_blob(master, key, path, version, error);
}

static void report_error(void *master, const char *topology_id, const char *component, const char *message,
                         const char *host, int port)
{
    master_report_error(master, topology_id, component, message, host, port);
}

static void raise_changed(void *daemon)
{
    eventfd_write(((Daemon *)daemon)->changed, 1);
}

static gboolean on_timer(void *pointer)
{
    Daemon *daemon = pointer;
    daemon->timer = 0;
    raise_changed(daemon);
    return G_SOURCE_REMOVE;
}

static gboolean on_changed(int changed, G_GNUC_UNUSED GIOCondition condition, void *pointer)
{
    Daemon *daemon = pointer;
    eventfd_read(changed, &(eventfd_t){0});
    Nanos wait = master_advance(daemon->master);
    g_clear_handle_id(&daemon->timer, g_source_remove);
    daemon->timer = g_timeout_add((guint)MIN(wait / MILLISECOND, INT_MAX), on_timer, daemon);

    g_autoptr(GPtrArray) placements =
        master_placements(daemon->master, supervisor_node(daemon->supervisor)->id);
    g_autofree Assignment *assignments = g_new(Assignment, placements->len);
    for (unsigned i = 0; i < placements->len; i++) {
        const Placement *placement = placements->pdata[i];
        assignments[i] = (Assignment){.topology_id = placement->topology_id,
                                      .port = placement->port,
                                      .active = placement->active,
                                      .revision = placement->revision,
                                      .directives = placement->directives};
    }
    supervisor_assign(daemon->supervisor, assignments, placements->len);
    return G_SOURCE_CONTINUE;
}

/* ---- Starting ---- */

static bool advise(GError **error, const char *remedy)
{
    g_autoptr(GError) cause = g_steal_pointer(error);
    return error_set(error, ERROR_SYSTEM, "%s: %s", cause->message, remedy);
}

/* The kernel releases the lock however the daemon ends. */
static bool claim_local_dir(Daemon *daemon, GError **error)
{
    const char *dir = daemon->settings->local_dir;
    if (!files_make_dir(dir, error))
        return advise(error, "set storm.local.dir to a directory that you can write to");
    /* Bora clears out the directories that it shares with Storm's layout. */
    g_autofree char *storms_state = g_build_filename(dir, "supervisor", "localstate", NULL);
    if (g_file_test(storms_state, G_FILE_TEST_EXISTS))
        return error_set(
            error, ERROR_EXISTS,
            "%s holds the state of an Apache Storm supervisor: give Bora a storm.local.dir of its own", dir);

    g_autofree char *path = g_build_filename(dir, "bora.lock", NULL);
    daemon->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (daemon->lock >= 0 && flock(daemon->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return error_set(error, ERROR_EXISTS,
                         "another Bora is using %s: stop it, or choose another storm.local.dir", dir);
    return error_from_errno(error, "cannot lock %s", path);
}

static bool open_port(Daemon *daemon, GError **error)
{
    json_object *conf = daemon->settings->conf;
    daemon->listeners = listen_on(conf_string(conf, "bora.bind.address", NULL),
                                  conf_int(conf, "nimbus.thrift.port", 0), error);
    if (daemon->listeners != NULL)
        return true;
    return advise(error, (*error)->code == ERROR_EXISTS
                             ? "stop the program that uses it, or set nimbus.thrift.port"
                             : "check bora.bind.address and nimbus.thrift.port");
}

/* What can be refused comes before what changes anything. */
static bool start(Daemon *daemon, GError **error)
{
    const Settings *settings = daemon->settings;
    if (!claim_local_dir(daemon, error) || !open_port(daemon, error))
        return false;
    g_autofree char *database = g_build_filename(settings->local_dir, "bora.db", NULL);
    daemon->store = sqlite_store_open(database, error);
    if (daemon->store == NULL)
        return false;
    if (!files_make_dir(settings->artifacts_dir, error))
        return advise(error, "set storm.log.dir to a directory that you can write to");

    daemon->changed = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (daemon->changed < 0)
        return error_from_errno(error, "cannot create an eventfd");
    daemon->master = master_open(settings, daemon->store, raise_changed, daemon, error);
    if (daemon->master == NULL)
        return false;
    daemon->supervisor = supervisor_open(
        settings,
        &(Upstream){
            .fetch = fetch, .fetch_blob = fetch_blob, .report_error = report_error, .master = daemon->master},
        error);
    if (daemon->supervisor == NULL)
        return false;

    const Node *node = supervisor_node(daemon->supervisor);
    daemon->service = (Service){.master = daemon->master,
                                .roster = supervisor_roster(daemon->supervisor),
                                .artifacts_dir = settings->artifacts_dir,
                                .conf = settings->conf,
                                .node_id = node->id,
                                .hostname = node->hostname,
                                .started = clock_now()};
    const ServerOptions options = {
        .max_frame_size = (size_t)conf_int(settings->conf, "nimbus.thrift.max_buffer_size", 0),
        .max_connections = MAX_CONNECTIONS,
        .answer = service_answer,
        .service = &daemon->service,
    };
    daemon->server = server_start(daemon->listeners, &options, error);
    return daemon->server != NULL;
}

static void announce(const Daemon *daemon)
{
    const Settings *settings = daemon->settings;
    log_info(SOURCE, "settings from %s; state in %s; workers' logs in %s",
             settings->file != NULL ? settings->file : "the defaults", settings->local_dir,
             settings->artifacts_dir);
    for (unsigned i = 0; i < settings->warnings->len; i++)
        log_warn(SOURCE, "%s", (const char *)settings->warnings->pdata[i]);

    g_autoptr(GString) addresses = g_string_new(NULL);
    bool is_private = true;
    for (unsigned i = 0; i < daemon->listeners->len; i++) {
        int port;
        g_autofree char *host = listen_local_address(g_array_index(daemon->listeners, int, i), &port);
        g_string_append_printf(addresses, strchr(host, ':') != NULL ? "%s[%s]:%d" : "%s%s:%d",
                               i > 0 ? " and " : "", host, port);
        is_private = is_private && (g_str_has_prefix(host, "127.") || g_str_equal(host, "::1"));
    }
    if (!is_private)
        log_warn(SOURCE, "there is no authentication: whoever can reach the port can run programs as %s",
                 g_get_user_name());
    log_info(SOURCE, "listening on %s", addresses->str);
}

/* ---- Running and stopping ---- */

static gboolean on_signal(void *daemon)
{
    ((Daemon *)daemon)->stopping = true;
    return G_SOURCE_CONTINUE;
}

static void serve(Daemon *daemon)
{
    announce(daemon);
    guint watch = g_unix_fd_add(daemon->changed, G_IO_IN, on_changed, daemon);
    while (!daemon->stopping)
        g_main_context_iteration(NULL, true);
    log_info(SOURCE, "stopping; the topologies resume at the next start");
    g_source_remove(watch);
    g_clear_handle_id(&daemon->timer, g_source_remove);
}

static void stop(Daemon *daemon)
{
    g_clear_pointer(&daemon->server, server_stop);
    g_clear_pointer(&daemon->listeners, g_array_unref);
    g_clear_pointer(&daemon->supervisor, supervisor_close);
    g_clear_pointer(&daemon->master, master_free);
    g_clear_pointer(&daemon->store, store_close);
    if (daemon->changed >= 0)
        close(daemon->changed);
    if (daemon->lock >= 0)
        close(daemon->lock);
}

int command_up(int argc, char **argv)
{
    const CommandSpec spec = {
        .name = "up",
        .summary = "Runs a master and a supervisor until SIGTERM or SIGINT. Submit to it with `storm jar`.",
        .details = "storm.yaml is read from $STORM_CONF_DIR, else $STORM_HOME/conf, else ~/.storm.",
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;

    g_autoptr(GError) error = NULL;
    Daemon daemon = {.settings = settings, .lock = -1, .changed = -1};
    command_catch_signals(on_signal, &daemon);
    bool started = start(&daemon, &error);
    if (started)
        serve(&daemon);
    else
        command_fail(EXIT_FAILURE, error);
    stop(&daemon);
    return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
