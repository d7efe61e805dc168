#include "nimbus/solver.h"

#include "base/error.h"
#include "base/files.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define PROGRAM "glpsol"
#define LONGEST_SECS 2

/* Between fork and exec. The alarm outlasts the exec, and this process. */
static void prepare_child(void *input)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(LONGEST_SECS);
    dup2(*(const int *)input, STDIN_FILENO);
}

static bool run(int input, char **output, GError **error)
{
    g_autofree char *path = g_find_program_in_path(PROGRAM);
    if (path == NULL)
        return error_set(error, ERROR_NOT_FOUND, "GLPK's " PROGRAM " is not on the PATH: install glpk-utils");
    char *words[] = {path, "--lp", "/dev/stdin", "--write", "/dev/stdout", NULL};
    return g_spawn_sync(NULL, words, NULL, G_SPAWN_STDERR_TO_DEV_NULL, prepare_child, &input, output, NULL,
                        NULL, error);
}

/* Among its chatter, "s bas ROWS COLUMNS f f OBJECTIVE" says that it has found the best, and each
 * "j COLUMN STATUS VALUE DUAL" gives a column. */
static bool read_solution(const char *output, double *values, size_t count, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    bool is_best = false;
    size_t n_read = 0;
    for (GStrv line = lines; *line != NULL && n_read < count; line++) {
        is_best |= g_str_has_prefix(*line, "s bas ") && strstr(*line, " f f ") != NULL;
        g_auto(GStrv) words = is_best && g_str_has_prefix(*line, "j ") ? g_strsplit(*line, " ", -1) : NULL;
        if (words != NULL && g_strv_length(words) == 5 && g_ascii_strtoull(words[1], NULL, 10) == n_read + 1)
            values[n_read++] = g_ascii_strtod(words[3], NULL);
    }
    return n_read == count ||
           error_set(error, ERROR_SYSTEM, PROGRAM " found no solution within %d s", LONGEST_SECS);
}

bool solver_solve(const char *program, double *values, size_t count, GError **error)
{
    int input = memfd_create("program", MFD_CLOEXEC);
    if (input < 0)
        return error_from_errno(error, "cannot create a file in memory");
    g_autofree char *output = NULL;
    bool has_run = ((files_write_all(input, program, strlen(program)) && lseek(input, 0, SEEK_SET) == 0) ||
                    error_from_errno(error, "cannot write to a file in memory")) &&
                   run(input, &output, error);
    close(input);
    return has_run && read_solution(output, values, count, error);
}
