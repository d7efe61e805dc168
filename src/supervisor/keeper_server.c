#include "supervisor/keeper_server.h"

#include "base/error.h"
#include "base/files.h"
#include "base/installation.h"
#include "base/log.h"
#include "host/jvm/locate.h"
#include "supervisor/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOURCE "zookeeper"
#define LOG_NAME "zookeeper.log"
#define READ_SIZE 4096

/* EmbeddedZooKeeper.java prints these two kinds of line. All others are its log. */
#define HEARTBEAT_LINE "bora: serving"
#define FATAL_PREFIX "bora: fatal: "
/* The JVM's own, for -XX:+ExitOnOutOfMemoryError. */
#define HEAP_FULL_LINE "Terminating due to java.lang.OutOfMemoryError: Java heap space"

struct KeeperServer {
    const KeeperServerEvents *events;
    void *owner;
    pid_t pid; /* 0 once it is reaped */
    int output;
    guint watch;
    GString *unread;
    char *log_path;
    LogFile *log;
};

/* ---- Its output ---- */

static void append_to_log(const KeeperServer *server, LogLevel level, const char *text)
{
    g_autoptr(GString) entry = log_format(level, SOURCE, text);
    log_file_append(server->log, entry->str, entry->len);
}

static void take_line(KeeperServer *server, const char *line)
{
    if (g_str_equal(line, HEARTBEAT_LINE)) {
        server->events->heartbeat(server->owner);
    } else if (g_str_has_prefix(line, FATAL_PREFIX)) {
        server->events->fatal(server->owner, line + strlen(FATAL_PREFIX));
    } else if (g_str_equal(line, HEAP_FULL_LINE)) {
        server->events->fatal(server->owner, "its heap is full: raise -Xmx in bora.zookeeper.childopts");
    } else if (server->log == NULL) {
        log_put(LOG_WARN, SOURCE, line);
    } else {
        append_to_log(server, LOG_WARN, line);
    }
}

static int reap(KeeperServer *server)
{
    int status = 0;
    keeper_server_kill(server);
    while (server->pid != 0 && waitpid(server->pid, &status, 0) < 0 && errno == EINTR) {
    }
    server->pid = 0;
    return status;
}

/* The server has no children, so the end of its output is its own. */
static gboolean on_output(int output, G_GNUC_UNUSED GIOCondition condition, void *pointer)
{
    KeeperServer *server = pointer;
    char bytes[READ_SIZE];
    ssize_t size = read(output, bytes, sizeof bytes);
    if (size < 0 && errno == EINTR)
        return G_SOURCE_CONTINUE;
    if (size > 0) {
        GString *unread = g_string_append_len(server->unread, bytes, size);
        for (char *end; (end = memchr(unread->str, '\n', unread->len)) != NULL;) {
            *end = '\0';
            take_line(server, unread->str);
            g_string_erase(unread, 0, end + 1 - unread->str);
        }
        return G_SOURCE_CONTINUE;
    }
    server->watch = 0;
    int status = reap(server);
    g_autofree char *how = WIFEXITED(status)
                               ? g_strdup_printf("Java exited with status %d", WEXITSTATUS(status))
                               : g_strdup_printf("Java was ended by signal %d (%s)", WTERMSIG(status),
                                                 g_strsignal(WTERMSIG(status)));
    server->events->exited(server->owner, how);
    return G_SOURCE_REMOVE;
}

/* ---- Its launch ---- */

/* The paths are absolute, since the server has another current directory. */
static char *class_path(GError **error)
{
    g_autofree char *program_dir = installation_program_dir();
    g_autofree char *storm_home = locate_storm_home(program_dir);
    g_autofree char *tools = locate_own_file(program_dir, TOOLS_JAR, error);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    if (tools == NULL || !locate_add_storm(entries, storm_home, error))
        return NULL;
    GString *path = g_string_new(tools);
    for (unsigned i = 0; i < entries->len; i++) {
        g_autofree char *entry = g_canonicalize_filename(entries->pdata[i], NULL);
        g_string_append_printf(path, ":%s", entry);
    }
    return g_string_free(path, false);
}

static void add_user_options(GStrvBuilder *words, json_object *conf)
{
    g_auto(GStrv) lines = conf_strings(conf, "bora.zookeeper.childopts");
    g_autofree char *line = g_strjoinv(" ", lines);
    g_auto(GStrv) options = g_strsplit_set(line, " \t\n", -1);
    for (GStrv option = options; *option != NULL; option++)
        if (**option != '\0')
            g_strv_builder_add(words, *option);
}

static GStrv command_line(json_object *conf, const KeeperHome *home, GError **error)
{
    static const char *const own_options[] = {"-Xms16m",
                                              "-Xmx256m",
                                              "-XX:+ExitOnOutOfMemoryError",
                                              "-XX:-UsePerfData",
                                              "-XX:TieredStopAtLevel=1",
                                              "-XX:+NeverActAsServerClassMachine", /* the serial collector */
                                              "-Djava.net.preferIPv4Stack=true",
                                              NULL};
    g_autofree char *found = locate_check_build(error) ? locate_in_java_home("bin/java", error) : NULL;
    g_autofree char *classes = found != NULL ? class_path(error) : NULL;
    if (classes == NULL)
        return NULL;
    g_autofree char *java = g_canonicalize_filename(found, NULL);
    g_autofree char *port = g_strdup_printf("%d", home->access.port);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, java);
    g_strv_builder_addv(words, (const char **)own_options);
    add_user_options(words, conf);
    g_strv_builder_addv(words, (const char *[]){"-cp", classes, "bora.tools.EmbeddedZooKeeper", home->dir,
                                                MANIFEST_ZOOKEEPER_HOST, port, NULL});
    return g_strv_builder_end(words);
}

/* Between fork and exec. Ctrl-C must not reach it while the workers still finish their batches. */
static void prepare_child(G_GNUC_UNUSED void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

static bool spawn(KeeperServer *server, GStrv words, const KeeperHome *home, GError **error)
{
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), PROCESSES_MARK, home->mark, true);
    g_autofree char *all = g_strjoinv(" ", words);
    if (locate_needs_utf8(all))
        environment = g_environ_setenv(environment, "LC_ALL", "C.UTF-8", true);
    int lifeline = open(home->access.lifeline, O_RDONLY | O_CLOEXEC);
    if (lifeline < 0)
        return error_from_errno(error, "cannot open %s", home->access.lifeline);
    bool started = g_spawn_async_with_pipes_and_fds(
        home->dir, (const char *const *)words, (const char *const *)environment,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child, NULL, lifeline, -1, -1, NULL, NULL,
        0, &server->pid, NULL, &server->output, NULL, error);
    close(lifeline);
    return started;
}

KeeperServer *keeper_server_start(const Node *node, const KeeperHome *home, const KeeperServerEvents *events,
                                  void *owner, GError **error)
{
    const Settings *settings = node->settings;
    KeeperServer server = {.events = events, .owner = owner};
    g_auto(GStrv) words = command_line(settings->conf, home, error);
    if (words == NULL || !files_make_dir(settings->log_dir, error) || !spawn(&server, words, home, error))
        return NULL;
    if (node->console < 0) {
        server.log_path = g_build_filename(settings->log_dir, LOG_NAME, NULL);
        server.log = log_file_new(server.log_path, log_limits_of(settings->conf));
        g_autofree char *heading =
            g_strdup_printf("started as pid %d, on port %d", server.pid, home->access.port);
        append_to_log(&server, LOG_INFO, heading);
    }
    server.unread = g_string_new(NULL);
    KeeperServer *started = g_memdup2(&server, sizeof server);
    started->watch = g_unix_fd_add(server.output, G_IO_IN | G_IO_HUP, on_output, started);
    return started;
}

pid_t keeper_server_pid(const KeeperServer *server)
{
    return server->pid;
}

const char *keeper_server_log(const KeeperServer *server)
{
    return server->log_path;
}

void keeper_server_kill(const KeeperServer *server)
{
    if (server->pid != 0)
        kill(server->pid, SIGKILL);
}

void keeper_server_free(KeeperServer *server)
{
    reap(server);
    g_clear_handle_id(&server->watch, g_source_remove);
    close(server->output);
    g_string_free(server->unread, true);
    g_clear_pointer(&server->log, log_file_free);
    g_free(server->log_path);
    g_free(server);
}
