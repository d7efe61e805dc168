/* What every subcommand's command line has in common. */
#pragma once

#include "base/settings.h"

typedef struct {
    const char *name;
    const char *operands; /* for the usage line; NULL if it takes none */
    const char *summary;
    const char *details;         /* the end of its help; may be NULL */
    const GOptionEntry *entries; /* may be NULL */
    GOptionGroup *group;         /* more options; taken, and may be NULL */
    /* What follows a jar is for its main class, but for -c and --config. */
    bool takes_jar;
} CommandSpec;

/* Parses the options, --config and -c among them, and loads the settings. --help exits. The caller owns the
 * settings and *operands. On failure, says why on standard error and returns NULL: exit with EXIT_USAGE. */
Settings *command_line_read(const CommandSpec *spec, int argc, char **argv, GStrv *operands);

/* Says what is wrong with the command line, and where its help is. Returns EXIT_USAGE. */
int command_line_refuse(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error, and returns `status`. */
int command_fail(int status, const GError *error);

/* For a command that supervises workers: the main context calls `on_signal` for each request to stop. */
void command_catch_signals(GSourceFunc on_signal, void *data);
