/* For tests that touch files, and for checking messages. */
#pragma once

#include "base/files.h"

#include <check.h>
#include <unistd.h>

#define ck_assert_contains(text, part) \
    ck_assert_msg(strstr(text, part) != NULL, "'%s' is not in '%s'", part, text)

/* As a checked fixture, these run each test in an empty current directory of its own. */

static inline void scratch_enter(void)
{
    g_autofree char *dir = g_dir_make_tmp("bora-test-XXXXXX", NULL);
    ck_assert(dir != NULL && chdir(dir) == 0);
}

static inline void scratch_leave(void)
{
    g_autofree char *dir = g_get_current_dir();
    ck_assert_contains(dir, "/bora-test-");
    ck_assert_int_eq(chdir("/"), 0);
    files_remove(dir);
}

/* Creates the file's directory too. */
static inline void scratch_write(const char *path, const char *text)
{
    g_autofree char *dir = g_path_get_dirname(path);
    ck_assert(files_make_dir(dir, NULL) && g_file_set_contents(path, text, -1, NULL));
}

static inline unsigned scratch_count(const char *dir)
{
    g_auto(GStrv) names = files_list(dir);
    return g_strv_length(names);
}

static inline void scratch_assert_holds(const char *path, const char *expected)
{
    g_autofree char *text = NULL;
    ck_assert_msg(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    ck_assert_str_eq(text, expected);
}
