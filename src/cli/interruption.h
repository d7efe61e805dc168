/* Lets a command clear up after itself when it is told to stop. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

/* From now on the first SIGINT, SIGTERM or SIGHUP is only noted. A second ends the process, should the master
 * hang. */
void interruption_defer(void);

/* Stops deferring, and dies of the signal if one has come, so that a shell sees why. */
void interruption_end(void);

/* The signal's number, or 0. */
const volatile sig_atomic_t *interruption_flag(void);

/* Fails once one has come. */
bool interruption_check(GError **error);

/* The same, after the pause between two looks at something that is awaited. */
bool interruption_pause(GError **error);
