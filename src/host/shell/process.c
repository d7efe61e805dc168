#include "host/shell/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define USUAL_PIPE_PAGES 16

static void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* The worker's own, with the component's variables on top. As on Storm, its PATH is added to the worker's. */
static GStrv child_environment(const ShellCommand *command)
{
    GStrv environment = g_get_environ();
    for (GStrv pair = command->environment; pair != NULL && pair[0] != NULL; pair += 2) {
        const char *before = strcmp(pair[0], "PATH") == 0 ? g_environ_getenv(environment, "PATH") : NULL;
        g_autofree char *value = before != NULL ? g_strconcat(before, ":", pair[1], NULL) : g_strdup(pair[1]);
        environment = g_environ_setenv(environment, pair[0], value, true);
    }
    return environment;
}

/* posix_spawn, because a fork would copy the page tables of a whole Java heap. Returns an errno. */
static int spawn(pid_t *pid, const ShellCommand *command, const char *resources_dir, const int child_ends[3])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, child_ends[fd], fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (command->in_resources)
        posix_spawn_file_actions_addchdir_np(&actions, resources_dir);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    g_auto(GStrv) environment = child_environment(command);
    int failure = posix_spawnp(pid, command->argv[0], &actions, &attributes, command->argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool make_pipe(int *own_end, int *child_end, bool child_reads)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *child_end = ends[child_reads ? 0 : 1];
    *own_end = ends[child_reads ? 1 : 0];
    return fcntl(*own_end, F_SETFL, O_NONBLOCK) == 0;
}

bool process_start(Process *process, const ShellCommand *command, const char *resources_dir, GError **error)
{
    *process = PROCESS_NONE;
    int child_ends[3] = {-1, -1, -1};
    bool piped = make_pipe(&process->input, &child_ends[0], true) &&
                 make_pipe(&process->output, &child_ends[1], false) &&
                 make_pipe(&process->errors, &child_ends[2], false);
    int failure = piped ? spawn(&process->pid, command, resources_dir, child_ends) : errno;
    for (int i = 0; i < 3; i++)
        close_descriptor(&child_ends[i]);
    if (failure == 0) {
        process->exited = (int)syscall(SYS_pidfd_open, process->pid, 0);
        return true;
    }

    process_close(process);
    return error_set(error, ERROR_SYSTEM, "could not be started: %s%s", g_strerror(failure),
                     failure == ENOENT
                         ? " (install it on the supervisor's PATH, or put it in the jar's resources/ "
                           "and name it as ./NAME)"
                         : "");
}

bool process_resize_pipes(const Process *process, int width)
{
    int bytes = width * USUAL_PIPE_PAGES * getpagesize();
    return fcntl(process->input, F_SETPIPE_SZ, bytes) >= 0 &&
           fcntl(process->output, F_SETPIPE_SZ, bytes) >= 0;
}

void process_signal(const Process *process, int signal)
{
    /* It may have left its group. */
    if (kill(-process->pid, signal) != 0 || getpgid(process->pid) != process->pid)
        kill(process->pid, signal);
}

char *process_reap(const Process *process)
{
    process_signal(process, SIGKILL);
    int status = 0;
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(status))
        return g_strdup_printf("was ended by signal %d (%s)", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
    return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}

void process_close(Process *process)
{
    close_descriptor(&process->input);
    close_descriptor(&process->output);
    close_descriptor(&process->errors);
    close_descriptor(&process->exited);
    process->pid = 0;
}
