#include "worker/preflight.h"

#include "base/error.h"
#include "host/native/library.h"

#include <stdio.h>

/* NULL if there is none that can be run. */
static char *find_program(const char *name, const char *dir)
{
    g_autofree char *path =
        strchr(name, '/') != NULL && name[0] != '/' ? g_build_filename(dir, name, NULL) : g_strdup(name);
    return g_find_program_in_path(path);
}

/* The program on the #! line, seen through `env NAME`. NULL if there is no such line. */
static char *interpreter_of(const char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "re");
    bool has_line = file != NULL && fgets(line, sizeof line, file) != NULL && g_str_has_prefix(line, "#!");
    if (file != NULL)
        fclose(file);
    char program[sizeof line], argument[sizeof line];
    int count = has_line ? sscanf(line + 2, "%255s %255s", program, argument) : 0;
    if (count == 2 && g_str_has_suffix(program, "/env") && argument[0] != '-' &&
        strchr(argument, '=') == NULL)
        return g_strdup(argument);
    return count > 0 ? g_strdup(program) : NULL;
}

/* Only these are known to take a file as their first argument. */
static bool is_script_of(const char *program, const char *argument)
{
    g_autofree char *name = g_path_get_basename(program);
    return argument != NULL &&
           g_regex_match_simple("^(python|pypy|node|nodejs|ruby|perl|php)[0-9.]*$", name, 0, 0) &&
           g_regex_match_simple("^[^-].*\\.(py|js|mjs|cjs|rb|pl|php)$", argument, 0, 0);
}

/* `env` would search that. */
static bool has_own_path(const ShellCommand *command)
{
    return command->environment != NULL && g_strv_contains((const char *const *)command->environment, "PATH");
}

bool preflight_command(const ShellCommand *command, const char *resources_dir, GError **error)
{
    GStrv argv = command->argv;
    GStrv word = argv + 1;
    while (*word != NULL && strchr(*word, '=') != NULL)
        word++;
    if (g_str_equal(argv[0], "env") && library_is_named_by(word))
        return error_set(error, ERROR_INVALID, LIBRARY_HAS_NO_ENVIRONMENT);

    const char *dir = command->in_resources ? resources_dir : ".";
    g_autofree char *program = find_program(argv[0], dir);
    if (program == NULL && strchr(argv[0], '/') != NULL)
        return error_set(error, ERROR_NOT_FOUND, "the program '%s' is missing or not executable: %s", argv[0],
                         argv[0][0] == '/'
                             ? "install it"
                             : "put it in the topology's resources/, with a #! line if it is a script");
    if (program == NULL)
        return error_set(error, ERROR_NOT_FOUND,
                         "the program '%s' is not on the PATH: install it, or put it in the topology's "
                         "resources/ and name it ./%s",
                         argv[0], argv[0]);

    g_autofree char *interpreter = interpreter_of(program);
    g_autofree char *found = interpreter != NULL ? find_program(interpreter, dir) : NULL;
    if (interpreter != NULL && found == NULL && (interpreter[0] == '/' || !has_own_path(command)))
        return error_set(error, ERROR_NOT_FOUND,
                         "the interpreter '%s' of '%s' is missing: install it, or change the #! line",
                         interpreter, argv[0]);

    if (!is_script_of(argv[0], argv[1]))
        return true;
    g_autofree char *script = argv[1][0] != '/' ? g_build_filename(dir, argv[1], NULL) : g_strdup(argv[1]);
    return g_file_test(script, G_FILE_TEST_EXISTS) ||
           error_set(error, ERROR_NOT_FOUND,
                     "the script '%s' is missing: put it in the topology's resources/, and submit again",
                     argv[1]);
}
