#include "supervisor/processes.h"

#include "base/error.h"
#include "base/files.h"

#include <signal.h>
#include <unistd.h>

#define RECHECK_AFTER_US 5000
#define KILL_PATIENCE (10 * SECOND)

/* A process is wanted if it is in one of the sessions, or has the mark. */
typedef struct {
    GHashTable *sessions; /* gains the session of each marked leader found */
    const char *mark;     /* the start of an environment entry; may be NULL */
} Wanted;

static char *read_proc(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

/* A zombie has ended, though an init that does not reap may keep it for ever. */
static bool is_running(pid_t pid)
{
    g_autofree char *status = read_proc(pid, "status", NULL);
    return status != NULL &&
           (strstr(status, "\nState:\tZ") == NULL || strstr(status, "\nThreads:\t1\n") == NULL);
}

static bool has_mark(pid_t pid, const char *mark)
{
    size_t size;
    g_autofree char *environment = read_proc(pid, "environ", &size);
    for (size_t at = 0; environment != NULL && at < size; at += strlen(environment + at) + 1)
        if (g_str_has_prefix(environment + at, mark))
            return true;
    return false;
}

static bool is_wanted(const Wanted *wanted, pid_t pid)
{
    pid_t session = getsid(pid);
    if (g_hash_table_contains(wanted->sessions, GINT_TO_POINTER(session)))
        return true;
    if (wanted->mark == NULL || !has_mark(pid, wanted->mark))
        return false;
    if (session == pid)
        g_hash_table_add(wanted->sessions, GINT_TO_POINTER(session));
    return true;
}

static GArray *find(const Wanted *wanted)
{
    GArray *found = g_array_new(false, false, sizeof(pid_t));
    g_auto(GStrv) names = files_list("/proc");
    for (GStrv name = names; *name != NULL; name++) {
        pid_t pid = (pid_t)g_ascii_strtoll(*name, NULL, 10);
        if (pid > 0 && pid != getpid() && is_wanted(wanted, pid) && is_running(pid))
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
        while (is_running(g_array_index(pids, pid_t, i))) {
            if (clock_now() >= deadline)
                return g_array_index(pids, pid_t, i);
            g_usleep(RECHECK_AFTER_US);
        }
    }
    return 0;
}

bool processes_end_leftovers(const char *workers_dir, Nanos grace, unsigned *n_found, GError **error)
{
    g_autofree char *mark = g_strdup_printf(PROCESSES_MARK "=%s/", workers_dir);
    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    const Wanted wanted = {.sessions = sessions, .mark = mark};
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
                     "process %d, left by an earlier worker, will not end: end it, then start again",
                     survivor);
}
