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
    {"submit", command_submit, "Submit a topology to a master"},
    {"list", command_list, "List the topologies"},
    {"status", command_status, "Show counts, rates and crash loops"},
    {"logs", command_logs, "Print or follow a topology's log"},
    {"errors", command_errors, "Show the errors that components have reported"},
    {"tap", command_tap, "Print a component's tuples as they pass"},
    {"activate", command_activate, "Let a topology's spouts emit again"},
    {"deactivate", command_deactivate, "Pause a topology's spouts"},
    {"rebalance", command_rebalance, "Change a topology's executors or settings"},
    {"kill", command_kill, "Remove topologies"},
    {"config", command_config, "Show the settings in effect"},
    {"check", command_check, "Check a topology without running it"},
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
          "Exit status:\n"
          "  0  success\n"
          "  1  a faulty topology, or a failure on this machine\n"
          "  2  a wrong command line or setting\n"
          "  3  the master cannot be reached\n"
          "  4  no such topology, component or key\n"
          "  5  the master refused\n"
          "  6  `bora status` found a topology unhealthy\n",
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
