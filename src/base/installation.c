#include "base/installation.h"

#include <glib.h>

char *installation_program_dir(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    return g_path_get_dirname(program != NULL ? program : "");
}

static GStrv split_path(const char *path)
{
    g_autofree char *canonical = g_canonicalize_filename(path, "/");
    return g_strsplit(canonical + 1, "/", -1);
}

char *installation_relocate(const char *bin_dir, const char *program_dir, const char *configured)
{
    g_auto(GStrv) from = split_path(bin_dir);
    g_auto(GStrv) to = split_path(configured);
    size_t n_shared = 0;
    while (from[n_shared] != NULL && g_strcmp0(from[n_shared], to[n_shared]) == 0)
        n_shared++;

    g_autoptr(GString) way = g_string_new(".");
    for (size_t i = n_shared; from[i] != NULL; i++)
        g_string_append(way, "/..");
    for (size_t i = n_shared; to[i] != NULL; i++)
        g_string_append_printf(way, "/%s", to[i]);
    g_autofree char *start = g_canonicalize_filename(program_dir, NULL);
    return g_canonicalize_filename(way->str, start);
}

char *installation_find(const char *program_dir, const char *configured)
{
    g_autofree char *moved = installation_relocate(BINDIR, program_dir, configured);
    if (!g_file_test(moved, G_FILE_TEST_EXISTS) && g_file_test(configured, G_FILE_TEST_EXISTS))
        return g_strdup(configured);
    return g_steal_pointer(&moved);
}
