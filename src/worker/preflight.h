/* Finds what no restart of a multilang child could cure, so that the worker can fail once and say why. */
#pragma once

#include "host/host.h"

/* Fails if the program is missing, or the interpreter on its #! line, or the script that it is given. The
 * message is one line. */
bool preflight_command(const ShellCommand *command, const char *resources_dir, GError **error);
