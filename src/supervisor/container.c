#include "supervisor/container.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "supervisor/processes.h"
#include "worker/manifest.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/utsname.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Container, container_free)

/* Storm's order: the jar's libraries for this platform, its other ones, then the machine's. */
static char *library_path(const Node *node, const char *code_dir)
{
    struct utsname system;
    uname(&system);
    const char *java_arch = g_str_equal(system.machine, "x86_64") ? "amd64" : system.machine;
    g_auto(GStrv) dirs = conf_strings(node->settings->conf, "java.library.path");
    g_autofree char *configured = g_strjoinv(":", dirs);
    return g_strdup_printf("%s/resources/Linux-%s:%s/resources%s%s", code_dir, java_arch, code_dir,
                           configured[0] != '\0' ? ":" : "", configured);
}

static char *encode_options(GStrv options)
{
    GString *encoded = g_string_new(NULL);
    for (GStrv option = options; *option != NULL; option++) {
        g_string_append(encoded, option != options ? "," : "");
        g_string_append_uri_escaped(encoded, *option, NULL, false);
    }
    return g_string_free(encoded, false);
}

/* A worker has another current directory, from which a relative path would lead elsewhere. */
static GStrv inherited_environment(void)
{
    static const char *const dirs[] = {"JAVA_HOME", "STORM_HOME", "STORM_CONF_DIR", "STORM_LOG_DIR"};
    g_autofree char *current = g_get_current_dir();
    GStrv environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++) {
        const char *dir = g_getenv(dirs[i]);
        if (dir == NULL || dir[0] == '\0' || g_path_is_absolute(dir))
            continue;
        g_autofree char *absolute = g_canonicalize_filename(dir, current);
        environment = g_environ_setenv(environment, dirs[i], absolute, true);
    }
    return environment;
}

static GStrv environment_of(const Container *container, const char *libraries, json_object *conf)
{
    GStrv environment = inherited_environment();
    json_object *own = json_object_object_get(conf, "topology.environment");
    json_object_iter entry;
    if (json_object_is_type(own, json_type_object))
        json_object_object_foreachC (own, entry)
            environment = g_environ_setenv(environment, entry.key, conf_string(own, entry.key, ""), true);

    /* An empty entry would mean the current directory. */
    g_autoptr(GString) search = g_string_new(libraries);
    const char *const more[] = {conf_string(own, "LD_LIBRARY_PATH", NULL), g_getenv("LD_LIBRARY_PATH")};
    for (size_t i = 0; i < G_N_ELEMENTS(more); i++)
        if (more[i] != NULL && more[i][0] != '\0')
            g_string_append_printf(search, ":%s", more[i]);
    environment = g_environ_setenv(environment, "LD_LIBRARY_PATH", search->str, true);
    return g_environ_setenv(environment, PROCESSES_MARK, container->dir, true);
}

static bool lay_out(const Container *container, const Manifest *manifest, GError **error)
{
    g_autofree char *logs = g_path_get_dirname(container->log_file);
    g_autofree char *pids = g_build_filename(container->dir, "pids", NULL);
    g_autofree char *tmp = g_build_filename(container->dir, "tmp", NULL);
    g_autofree char *artifacts = g_build_filename(container->dir, "artifacts", NULL);
    g_autofree char *resources = g_build_filename(container->dir, "resources", NULL);
    g_autofree char *unpacked = g_build_filename(manifest->code_dir, "resources", NULL);
    if (!files_make_dir(logs, error) || !files_make_dir(pids, error) || !files_make_dir(tmp, error))
        return false;
    if (symlink(logs, artifacts) != 0 || symlink(unpacked, resources) != 0)
        return error_from_errno(error, "cannot make links in %s", container->dir);
    return manifest_write(container->dir, manifest, error);
}

static bool spawn(Container *container, const Node *node, int listener, GStrv environment, GError **error)
{
    const char *program = node->program;
    int log = node->console >= 0 ? fcntl(node->console, F_DUPFD_CLOEXEC, 0)
                                 : open(container->log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log < 0)
        return error_from_errno(error, "cannot open %s", container->log_file);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, listener, LINK_LISTENER_FD);
    posix_spawn_file_actions_addclosefrom_np(&files, LINK_LISTENER_FD + 1);
    posix_spawn_file_actions_addchdir_np(&files, container->dir);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *const arguments[] = {(char *)program, "worker", container->dir, NULL};
    int problem = posix_spawn(&container->pid, program, &files, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(log);
    return problem == 0 || error_set(error, ERROR_SYSTEM, "cannot run %s: %s", program, g_strerror(problem));
}

/* Where Storm keeps them, for operators' scripts. The supervisor itself does not rely on them. */
static void write_pid_files(const Container *container)
{
    g_autofree char *pid = g_strdup_printf("%d", container->pid);
    g_autofree char *in_pids = g_build_filename(container->dir, "pids", pid, NULL);
    g_autofree char *in_logs = g_build_filename(container->dir, "artifacts", "worker.pid", NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(in_pids, "", 0, G_FILE_SET_CONTENTS_NONE, 0644, &error) ||
        !g_file_set_contents_full(in_logs, pid, -1, G_FILE_SET_CONTENTS_NONE, 0644, &error))
        log_warn("supervisor", "%s", error->message);
}

Container *container_launch(const Node *node, const char *topology_id, int port, const char *code_dir,
                            json_object *conf, GError **error)
{
    const Settings *settings = node->settings;
    g_autofree char *worker_id = g_uuid_string_random();
    g_autofree char *libraries = library_path(node, code_dir);
    g_autofree char *options = encode_options(settings->options);
    const Manifest manifest = {
        .topology_id = topology_id,
        .worker_id = worker_id,
        .node_id = node->id,
        .hostname = node->hostname,
        .code_dir = code_dir,
        .local_dir = settings->local_dir,
        .log_dir = settings->log_dir,
        .artifacts_dir = settings->artifacts_dir,
        .conf_dir = settings->conf_dir,
        .conf_file = settings->file != NULL ? settings->file : "",
        .options = options,
        .library_path = libraries,
        .port = port,
        .foreground = node->console >= 0,
        .settings = settings->conf,
    };
    g_autoptr(Container) container = g_new0(Container, 1);
    container->dir = g_build_filename(node->workers_dir, worker_id, NULL);
    container->log_file = g_strdup_printf("%s/%s/%d/worker.log", settings->artifacts_dir, topology_id, port);
    int listener = lay_out(container, &manifest, error) ? link_listen(container->dir, error) : -1;
    if (listener < 0)
        return NULL;

    g_auto(GStrv) environment = environment_of(container, libraries, conf);
    container->link = link_connect(container->dir, error);
    bool started = container->link != NULL && spawn(container, node, listener, environment, error);
    close(listener);
    if (!started)
        return NULL;
    write_pid_files(container);
    return g_steal_pointer(&container);
}

void container_free(Container *container)
{
    unsigned n_left = container->pid > 0 ? processes_kill_session(container->pid) : 0;
    if (n_left > 0)
        log_info("supervisor", "killed what pid %d left running: %u in all", container->pid, n_left);
    g_clear_pointer(&container->link, link_free);
    files_remove(container->dir);
    g_free(container->dir);
    g_free(container->log_file);
    g_free(container);
}
