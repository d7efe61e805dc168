/* One topology under a supervisor of its own, in a private temporary directory. It has a master only if
 * bora.ui.enabled asks for a dashboard. It lives on GLib's default main context. The worker writes to this
 * process's standard error. */
#pragma once

#include "insight/lookout.h"
#include "package/package.h"
#include "supervisor/roster.h"

typedef struct Foreground Foreground;

/* If the topology writes to standard output, returns another descriptor for that, and sends all that this
 * process prints to standard error. Otherwise returns -1. */
int foreground_reserve_output(const Package *package);

/* Validates the topology, and starts its worker. Borrows the arguments, and points the settings' directories
 * at its own. The error is ERROR_INVALID if the topology is at fault. */
Foreground *foreground_start(Settings *settings, Package *package, int data_output, GError **error);

/* The worker's answer to "components"; NULL while there is none. The caller owns the results. */
json_object *foreground_figures(Foreground *foreground);
WorkerReport *foreground_worker(Foreground *foreground);

/* Has the lookout look at two of those answers. `earlier` may be NULL. */
void foreground_look_out(Foreground *foreground, Lookout *lookout, json_object *figures,
                         json_object *earlier);

/* Through the dashboard, and its wait is over. */
bool foreground_is_killed(Foreground *foreground);

void foreground_deactivate(Foreground *foreground);

/* Lets the components clean up, removes the directory, and frees. */
void foreground_stop(Foreground *foreground);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Foreground, foreground_stop)
