/* The subcommands. Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

/* EXIT_FAILURE is for what the machine refused; this is for a wrong command line or setting. */
#define EXIT_USAGE 2

int command_run(int argc, char **argv);
int command_up(int argc, char **argv);
