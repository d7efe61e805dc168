#include "config.h"

#include "cli/commands.h"
#include "worker/worker.h"

#include <glib.h>
#include <stdio.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
} commands[] = {
    {"run", command_run, "Run one topology in the foreground, with no daemon"},
    {"up", command_up, "Run a master and a supervisor on this machine, in the foreground"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: bora COMMAND [OPTION]...\n"
          "Runs Apache Storm topologies.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-12s%s\n", commands[i].name, commands[i].purpose);
    fputs("\n"
          "Options:\n"
          "  -h, --help  Show this help; `bora COMMAND --help` shows that command's\n"
          "  --version   Show the version\n"
          "\n"
          "Exit status: 0 on success, 1 on a failure, 2 for a wrong command line or setting.\n",
          out);
}

int main(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(command, commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    }
    /* Only a supervisor runs this one. */
    if (g_str_equal(command, "worker") && argc == 3 && argv[2][0] != '-')
        worker_run(argv[2]);

    if (g_str_equal(command, "--version") || g_str_equal(command, "version")) {
        puts("bora " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(command, "--help") || g_str_equal(command, "-h") || g_str_equal(command, "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1 && !g_str_equal(command, "worker"))
        fprintf(stderr, "bora: '%s' is not a command: see `bora --help`\n", command);
    else
        print_usage(stderr);
    return EXIT_USAGE;
}
