/* What every subcommand's command line has in common. */
#pragma once

#include "base/settings.h"
#include "package/package.h"

typedef struct {
    const char *name;
    const char *operands; /* for the usage line; NULL if it takes none */
    const char *summary;
    const char *details;         /* the end of its help; may be NULL */
    const GOptionEntry *entries; /* may be NULL */
    /* To be filled in and checked, if the operands name a topology. It borrows them. What follows a main
     * class is then for that class, but for -c and --config. If it `replaces` one, the first operand is that
     * one's name, and may be the only one. */
    PackageRequest *topology;
} CommandSpec;

/* Parses the options, --config and -c among them, and loads the settings. --help exits. The caller owns the
 * settings and *operands. On failure, says why on standard error and returns NULL: exit with EXIT_USAGE. */
Settings *command_line_read(const CommandSpec *spec, int argc, char **argv, GStrv *operands);

/* A copy of `entries`, which may be NULL, for more to be appended. It always ends with an empty entry. */
GArray *command_line_entries(const GOptionEntry *entries);

/* Says what is wrong with the command line, and where its help is. Returns EXIT_USAGE. */
int command_line_refuse(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error, and returns `status`. */
int command_fail(int status, const GError *error);

/* For a command that supervises workers: the main context calls `on_signal` for each request to stop. */
void command_catch_signals(GSourceFunc on_signal, void *data);
