#include "worker/state_dir.h"

#include "base/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define RUNNING "running"
#define FAILURES ".failures"
/* Failures count for this long, and a machine is taken to have one more than it has had. */
#define MEMORY_MS ((int64_t)24 * 60 * 60 * 1000)

static bool is_orphaned(const char *name, const Atlas *atlas)
{
    uint64_t task;
    if (!g_ascii_string_to_unsigned(name, 10, 0, TOPOLOGY_MAX_TASKS, &task, NULL))
        return false;
    for (uint32_t rank = 0; atlas != NULL && rank < atlas->n_stations; rank++) {
        if (atlas->stations[rank].first_task == task)
            return false;
    }
    return true;
}

/* Files are named for what they hold, so two of one name are equal. */
static void take_files(const char *from, const char *dir)
{
    g_auto(GStrv) names = files_list(from);
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *old_path = g_build_filename(from, *name, NULL);
        g_autofree char *new_path = g_build_filename(dir, *name, NULL);
        (void)renameat2(AT_FDCWD, old_path, AT_FDCWD, new_path, RENAME_NOREPLACE);
    }
    rmdir(from);
}

char *state_dir_open(const char *root, const char *topology_id, const Atlas *atlas, GError **error)
{
    g_autofree char *parent = g_build_filename(root, topology_id, NULL);
    g_autofree char *own = g_strdup_printf("%u", atlas != NULL ? atlas->stations[atlas->self].first_task : 0);
    g_autofree char *dir = g_build_filename(parent, own, NULL);
    if (!files_make_lasting_dir(dir, error))
        return NULL;
    g_auto(GStrv) names = files_list(parent);
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *other = g_build_filename(parent, *name, NULL);
        if (!g_str_equal(*name, own) && is_orphaned(*name, atlas))
            take_files(other, dir);
    }
    return g_steal_pointer(&dir);
}

Nanos state_dir_enter(const char *root, const char *dir, int64_t now_ms)
{
    g_autofree char *running = g_build_filename(dir, RUNNING, NULL);
    g_autofree char *failures = g_build_filename(root, FAILURES, NULL);
    g_autofree char *failure = g_strdup_printf("%s/%" G_GINT64_FORMAT, failures, now_ms);
    if (access(running, F_OK) == 0 && files_make_dir(failures, NULL))
        (void)rename(running, failure);
    files_write_text(running, "", 0600, NULL);

    int64_t count = 1;
    g_auto(GStrv) names = files_list(failures);
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *path = g_build_filename(failures, *name, NULL);
        if (now_ms - g_ascii_strtoll(*name, NULL, 10) < MEMORY_MS)
            count++;
        else
            unlink(path);
    }
    return MEMORY_MS * MILLISECOND / count;
}

void state_dir_leave(const char *dir)
{
    g_autofree char *running = g_build_filename(dir, RUNNING, NULL);
    unlink(running);
}
