#include "config.h"

#include "cli/commands.h"
#include "worker/worker.h"

#include <glib.h>
#include <stdio.h>

static const char usage[] =
    "Usage: bora COMMAND [OPTION]...\n"
    "Runs Apache Storm topologies.\n"
    "\n"
    "Commands:\n"
    "  up          Run a master and a supervisor on this machine, in the foreground\n"
    "  worker DIR  Run one topology; the supervisor starts this\n"
    "\n"
    "Options:\n"
    "  -h, --help  Show this help; `bora up --help` shows that command's\n"
    "  --version   Show the version\n"
    "\n"
    "Exit status: 0 on success, 1 on a failure, 2 for a wrong command line or setting.\n";

int main(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "";
    if (g_str_equal(command, "up"))
        return command_up(argc - 1, argv + 1);
    if (g_str_equal(command, "worker") && argc == 3 && argv[2][0] != '-')
        worker_run(argv[2]);

    if (g_str_equal(command, "--version") || g_str_equal(command, "version")) {
        puts("bora " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(command, "--help") || g_str_equal(command, "-h") || g_str_equal(command, "help")) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1 && !g_str_equal(command, "worker"))
        fprintf(stderr, "bora: '%s' is not a command: see `bora --help`\n", command);
    else
        fputs(usage, stderr);
    return EXIT_USAGE;
}
