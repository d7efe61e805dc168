#include "cli/daemon.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "cli/command_line.h"
#include "host/jvm/locate.h"
#include "rpc/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define SOURCE "bora"
#define BIND_KEY "bora.bind.address"
#define MAX_CONNECTIONS 256
#define MAX_CLUSTER_CONNECTIONS 4096 /* each supervisor keeps a few open to its master */

struct Daemon {
    Settings *settings;
    DaemonRoles roles;
    int master_lock;
    int supervisor_lock;
    GArray *listeners;
    Server *server;
};

/* Signals belong to the process, and may come after the daemon has closed. */
static bool is_stopping;

static gboolean on_signal(G_GNUC_UNUSED void *nothing)
{
    is_stopping = true;
    return G_SOURCE_CONTINUE;
}

static bool advise(GError **error, const char *remedy, const char *key)
{
    g_autoptr(GError) cause = g_steal_pointer(error);
    return error_set(error, ERROR_SYSTEM, "%s: %s%s", cause->message, remedy, key);
}

/* ---- The local directory ---- */

/* The kernel releases the lock however the daemon ends. */
static bool take_lock(const char *dir, const char *name, int *lock, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (*lock >= 0 && flock(*lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return error_set(error, ERROR_EXISTS,
                         "another Bora is using %s: stop it, or choose another storm.local.dir", dir);
    return error_from_errno(error, "cannot lock %s", path);
}

static bool claim_for_supervisor(Daemon *daemon, GError **error)
{
    const Settings *settings = daemon->settings;
    /* Bora clears out the directories that it shares with Storm's layout. */
    g_autofree char *storms_state = g_build_filename(settings->local_dir, "supervisor", "localstate", NULL);
    if (g_file_test(storms_state, G_FILE_TEST_EXISTS))
        return error_set(
            error, ERROR_EXISTS,
            "%s holds the state of an Apache Storm supervisor: give Bora a storm.local.dir of its own",
            settings->local_dir);
    if (!take_lock(settings->local_dir, "supervisor.lock", &daemon->supervisor_lock, error))
        return false;
    return files_make_dir(settings->artifacts_dir, error) ||
           advise(error, "set storm.log.dir to a directory that you can write to", "");
}

static bool claim_local_dir(Daemon *daemon, GError **error)
{
    const char *dir = daemon->settings->local_dir;
    if (!files_make_dir(dir, error))
        return advise(error, "set storm.local.dir to a directory that you can write to", "");
    return (!(daemon->roles & DAEMON_SUPERVISOR) || claim_for_supervisor(daemon, error)) &&
           (!(daemon->roles & DAEMON_MASTER) || take_lock(dir, "master.lock", &daemon->master_lock, error));
}

/* ---- The port ---- */

static bool open_port(Daemon *daemon, GError **error)
{
    json_object *conf = daemon->settings->conf;
    const char *key = daemon->roles & DAEMON_MASTER ? "nimbus.thrift.port" : "supervisor.thrift.port";
    int port = conf_int(conf, key, 0);
    bool is_unset = g_str_equal(settings_origin(daemon->settings, BIND_KEY), "default");
    if (is_unset && daemon->roles != DAEMON_BOTH) {
        const char *host;
        daemon->listeners = listen_everywhere(port, &host, error);
        conf_set_string(conf, BIND_KEY, host);
    } else {
        daemon->listeners = listen_on(conf_string(conf, BIND_KEY, NULL), port, error);
    }
    return daemon->listeners != NULL ||
           advise(error,
                  (*error)->code == ERROR_EXISTS ? "stop the program that uses it, or set "
                                                 : "check " BIND_KEY " and ",
                  key);
}

Daemon *daemon_open(Settings *settings, DaemonRoles roles, GError **error)
{
    command_catch_signals(on_signal, NULL);
    g_autoptr(Daemon) daemon = g_new(Daemon, 1);
    settings_drop_misplaced(settings, settings->conf);
    *daemon = (Daemon){.settings = settings, .roles = roles, .master_lock = -1, .supervisor_lock = -1};
    return claim_local_dir(daemon, error) && open_port(daemon, error) ? g_steal_pointer(&daemon) : NULL;
}

/* ---- Running ---- */

static void announce(const Daemon *daemon)
{
    const Settings *settings = daemon->settings;
    bool has_workers = daemon->roles & DAEMON_SUPERVISOR;
    log_info(SOURCE, "settings from %s; state in %s%s%s",
             settings->file != NULL ? settings->file : "the defaults", settings->local_dir,
             has_workers ? "; workers' logs in " : "", has_workers ? settings->artifacts_dir : "");
    if (has_workers)
        locate_review_storm(settings->conf, settings->warnings);
    for (unsigned i = 0; i < settings->warnings->len; i++)
        log_warn(SOURCE, "%s", (const char *)settings->warnings->pdata[i]);

    g_autofree char *addresses = listen_describe(daemon->listeners);
    if (!listen_is_private(daemon->listeners))
        log_warn(SOURCE, "there is no authentication: whoever can reach the port can run programs as %s",
                 g_get_user_name());
    log_info(SOURCE, "listening on %s", addresses);
}

bool daemon_serve(Daemon *daemon, bool (*answer)(void *service, const Request *request, GByteArray *reply),
                  void *service, GError **error)
{
    const char *limit_key =
        daemon->roles & DAEMON_MASTER ? "nimbus.thrift.max_buffer_size" : "supervisor.thrift.max_buffer_size";
    const ServerOptions options = {
        .max_frame_size = (size_t)conf_int(daemon->settings->conf, limit_key, 0),
        .max_connections = daemon->roles == DAEMON_MASTER ? MAX_CLUSTER_CONNECTIONS : MAX_CONNECTIONS,
        .answer = answer,
        .service = service,
    };
    if (daemon->roles == DAEMON_MASTER)
        files_raise_descriptor_limit();
    daemon->server = server_start(daemon->listeners, &options, error);
    if (daemon->server != NULL)
        announce(daemon);
    return daemon->server != NULL;
}

void daemon_run(Daemon *daemon)
{
    while (!is_stopping)
        g_main_context_iteration(NULL, true);
    g_clear_pointer(&daemon->server, server_stop);
}

void daemon_close(Daemon *daemon)
{
    g_clear_pointer(&daemon->server, server_stop);
    g_clear_pointer(&daemon->listeners, g_array_unref);
    if (daemon->master_lock >= 0)
        close(daemon->master_lock);
    if (daemon->supervisor_lock >= 0)
        close(daemon->supervisor_lock);
    g_free(daemon);
}
