#include "supervisor/processes.h"

#include "base/error.h"
#include "base/files.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RECHECK_AFTER_US 5000
#define KILL_PATIENCE (10 * SECOND)

/* A process is wanted if it is in one of the sessions, or has the mark. */
typedef struct {
    GHashTable *sessions; /* gains the session of each marked process that leads it or has lost its leader */
    const char *mark;     /* how the mark's value starts; may be NULL */
    Spared spared;        /* needed with a mark */
} Wanted;

Spared spared_new(void)
{
    return (Spared){g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(NULL, NULL)};
}

void spared_add(Spared spared, const char *worker_dir, pid_t worker)
{
    g_hash_table_add(spared.dirs, (char *)worker_dir);
    g_hash_table_add(spared.sessions, GINT_TO_POINTER(worker));
}

void spared_clear(Spared *spared)
{
    g_hash_table_unref(spared->dirs);
    g_hash_table_unref(spared->sessions);
}

static char *read_proc(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

/* A zombie has ended, though an init that does not reap may keep it for ever. */
bool processes_is_running(pid_t pid)
{
    g_autofree char *status = read_proc(pid, "status", NULL);
    return status != NULL &&
           (strstr(status, "\nState:\tZ") == NULL || strstr(status, "\nThreads:\t1\n") == NULL);
}

/* NULL if it has none. */
static char *mark_of(pid_t pid)
{
    size_t size;
    g_autofree char *environment = read_proc(pid, "environ", &size);
    for (size_t at = 0; environment != NULL && at < size; at += strlen(environment + at) + 1)
        if (g_str_has_prefix(environment + at, PROCESSES_MARK "="))
            return g_strdup(environment + at + strlen(PROCESSES_MARK "="));
    return NULL;
}

/* The descriptor comes first, so that what is then checked cannot be an earlier holder of the pid. */
int processes_open_worker(pid_t pid, const char *worker_dir)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    g_autofree char *mark = mark_of(pid);
    if (pidfd < 0 || (getsid(pid) == pid && g_strcmp0(mark, worker_dir) == 0))
        return pidfd;
    close(pidfd);
    return -1;
}

static bool is_wanted(const Wanted *wanted, pid_t pid)
{
    pid_t session = getsid(pid);
    if (g_hash_table_contains(wanted->sessions, GINT_TO_POINTER(session)))
        return true;
    if (wanted->mark == NULL || g_hash_table_contains(wanted->spared.sessions, GINT_TO_POINTER(session)))
        return false;
    g_autofree char *mark = mark_of(pid);
    if (mark == NULL || !g_str_has_prefix(mark, wanted->mark) ||
        g_hash_table_contains(wanted->spared.dirs, mark))
        return false;
    if (session > 0 && session != getsid(0) && (session == pid || !processes_is_running(session)))
        g_hash_table_add(wanted->sessions, GINT_TO_POINTER(session));
    return true;
}

static GArray *find(const Wanted *wanted)
{
    GArray *found = g_array_new(false, false, sizeof(pid_t));
    g_auto(GStrv) names = files_list("/proc");
    for (GStrv name = names; *name != NULL; name++) {
        pid_t pid = (pid_t)g_ascii_strtoll(*name, NULL, 10);
        if (pid > 0 && pid != getpid() && is_wanted(wanted, pid) && processes_is_running(pid))
            g_array_append_val(found, pid);
    }
    return found;
}

/* Looks again until it finds no one new, since a process may fork while the list is read. Returns how many
 * it killed. */
static unsigned kill_all(const Wanted *wanted)
{
    g_autoptr(GHashTable) killed = g_hash_table_new(NULL, NULL);
    unsigned n_before;
    do {
        n_before = g_hash_table_size(killed);
        g_autoptr(GArray) found = find(wanted);
        for (unsigned i = 0; i < found->len; i++)
            if (kill(g_array_index(found, pid_t, i), SIGKILL) == 0)
                g_hash_table_add(killed, GINT_TO_POINTER(g_array_index(found, pid_t, i)));
    } while (g_hash_table_size(killed) > n_before);
    return n_before;
}

unsigned processes_kill_session(pid_t session)
{
    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    g_hash_table_add(sessions, GINT_TO_POINTER(session));
    return kill_all(&(Wanted){.sessions = sessions});
}

/* They are not our children, so there is nothing to wait on. Returns one that is still running, or 0. */
static pid_t await_end(const GArray *pids, Nanos patience)
{
    Nanos deadline = clock_now() + patience;
    for (unsigned i = 0; i < pids->len; i++) {
        while (processes_is_running(g_array_index(pids, pid_t, i))) {
            if (clock_now() >= deadline)
                return g_array_index(pids, pid_t, i);
            g_usleep(RECHECK_AFTER_US);
        }
    }
    return 0;
}

unsigned processes_kill_strays(const char *workers_dir, Spared spared)
{
    g_autofree char *mark = g_strconcat(workers_dir, "/", NULL);
    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    return kill_all(&(Wanted){sessions, mark, spared});
}

bool processes_end_leftovers(const char *workers_dir, Spared spared, Nanos grace, unsigned *n_found,
                             GError **error)
{
    g_autofree char *mark = g_strconcat(workers_dir, "/", NULL);
    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    const Wanted wanted = {sessions, mark, spared};
    g_autoptr(GArray) found = find(&wanted);
    *n_found = found->len;
    if (found->len == 0)
        return true;

    g_autoptr(GArray) leaders = g_array_new(false, false, sizeof(pid_t));
    for (unsigned i = 0; i < found->len; i++) {
        pid_t pid = g_array_index(found, pid_t, i);
        if (getsid(pid) == pid && kill(pid, SIGTERM) == 0)
            g_array_append_val(leaders, pid);
    }
    await_end(leaders, grace);

    g_autoptr(GArray) stubborn = find(&wanted);
    kill_all(&wanted);
    pid_t survivor = await_end(stubborn, KILL_PATIENCE);
    return survivor == 0 ||
           error_set(error, ERROR_SYSTEM,
                     "process %d, left by an earlier worker, will not end: it may be waiting on a disk",
                     survivor);
}
