/* `bora fetch-storm`: chooses the folder, and hands over to the script that the build uses too. */
#include "cli/commands.h"

#include "base/error.h"
#include "base/installation.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "host/jvm/locate.h"
#include "host/jvm/release.h"

#include <unistd.h>

static bool is_fetchable(const char *release)
{
    return g_regex_match_simple("^\\d+\\.\\d+\\.\\d+\\z", release, G_REGEX_RAW, 0) &&
           release_is_supported(release);
}

static void note_what_hides(const char *program_dir, const char *dir)
{
    g_autofree char *in_use = locate_storm_home(program_dir);
    if (!g_str_equal(in_use, dir) && g_file_test(in_use, G_FILE_TEST_IS_DIR))
        output_note("warning: %s comes first here: remove it or unset STORM_HOME, or set that to %s", in_use,
                    dir);
}

int command_fetch_storm(int argc, char **argv)
{
    g_autofree char *release = NULL;
    const GOptionEntry entries[] = {
        {"release", 0, 0, G_OPTION_ARG_FILENAME, &release, "Fetch this release, such as 2.6.4", "VERSION"},
        {0},
    };
    const CommandSpec spec = {
        .name = "fetch-storm",
        .operands = "[DIR]",
        .summary = "Fetches the jars of Apache Storm, and a `storm` command, with Maven and its settings.",
        .details =
            "Without DIR they go where Bora looks: to ~/.local/share/bora/storm, or for root to a folder\n"
            "that serves every user. For any other folder, set STORM_HOME to it.\n",
        .entries = entries,
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;
    if (operands[0] != NULL && (operands[0][0] == '\0' || operands[1] != NULL))
        return command_line_refuse("give one folder, or none");
    if (release != NULL && !is_fetchable(release))
        return command_line_refuse("--release: expected one of Storm " RELEASES_SUPPORTED
                                   " in full, such as 2.6.4, not '%s'",
                                   release);

    g_autoptr(GError) error = NULL;
    g_autofree char *program_dir = installation_program_dir();
    g_autofree char *script = locate_own_file(program_dir, "fetch-storm", &error);
    if (script == NULL)
        return command_fail(EXIT_FAILURE, error);
    g_autofree char *dir = operands[0] != NULL ? g_canonicalize_filename(operands[0], NULL)
                           : geteuid() == 0    ? locate_machines_storm(program_dir)
                                               : locate_users_storm();
    if (operands[0] == NULL)
        note_what_hides(program_dir, dir);
    execv(script, (char *[]){script, "--report", dir, release, NULL});
    error_store_errno(&error, "cannot run %s", script);
    return command_fail(EXIT_FAILURE, error);
}
