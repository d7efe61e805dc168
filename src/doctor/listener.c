#include "doctor/listener.h"

#include "base/files.h"

#define STATE_LISTEN "0A"

enum {
    COLUMN_ADDRESS = 1,
    COLUMN_STATE = 3,
    COLUMN_USER = 7,
    COLUMN_INODE = 9
};

/* What a descriptor of the listening socket links to, or NULL. */
static char *find_socket(const char *table, int port, uid_t *user)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(table, &text, NULL, NULL))
        return NULL;
    g_autofree char *suffix = g_strdup_printf(":%04X", (unsigned)port);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (GStrv line = lines; *line != NULL; line++) {
        if (strstr(*line, suffix) == NULL)
            continue;
        g_auto(GStrv) columns = g_regex_split_simple(" +", g_strstrip(*line), 0, 0);
        if (g_strv_length(columns) > COLUMN_INODE && g_str_has_suffix(columns[COLUMN_ADDRESS], suffix) &&
            g_str_equal(columns[COLUMN_STATE], STATE_LISTEN)) {
            *user = (uid_t)g_ascii_strtoull(columns[COLUMN_USER], NULL, 10);
            return g_strdup_printf("socket:[%s]", columns[COLUMN_INODE]);
        }
    }
    return NULL;
}

static bool holds(const char *pid, const char *socket)
{
    g_autofree char *dir = g_build_filename("/proc", pid, "fd", NULL);
    g_auto(GStrv) descriptors = files_list(dir);
    for (GStrv descriptor = descriptors; *descriptor != NULL; descriptor++) {
        g_autofree char *link = g_build_filename(dir, *descriptor, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (g_strcmp0(target, socket) == 0)
            return true;
    }
    return false;
}

static void find_process(const char *socket, Listener *listener)
{
    g_auto(GStrv) names = files_list("/proc");
    for (GStrv name = names; *name != NULL && listener->pid == 0; name++) {
        g_autofree char *path = g_build_filename("/proc", *name, "comm", NULL);
        g_autofree char *program = NULL;
        if (g_ascii_isdigit(**name) && holds(*name, socket) &&
            g_file_get_contents(path, &program, NULL, NULL)) {
            listener->pid = (pid_t)g_ascii_strtoll(*name, NULL, 10);
            g_strlcpy(listener->program, g_strchomp(program), sizeof listener->program);
        }
    }
}

bool listener_find(int port, Listener *listener)
{
    *listener = (Listener){0};
    g_autofree char *socket = find_socket("/proc/net/tcp", port, &listener->user);
    if (socket == NULL)
        socket = find_socket("/proc/net/tcp6", port, &listener->user);
    if (socket != NULL)
        find_process(socket, listener);
    return socket != NULL;
}
