/* Tells the user how a sealed topology's components recover. Of one without recovery modes it says nothing.
 */
#pragma once

#include "topology/topology.h"

/* A line for each component: its mode and why. */
void modes_print(const Topology *graph, void (*print_line)(const char *format, ...));

/* The same as [{"id", "mode", "precision", "reason"}], for the caller to own; or NULL. */
json_object *modes_json(const Topology *graph);

/* One line if standbys would have no other worker to be on, for the caller to free; or NULL. */
char *modes_warning(const Topology *graph, int n_workers);

/* Those lines and that warning, on standard error. */
void modes_note(const Topology *graph, int n_workers);

/* Warns, on standard error, of each component that has something which a savepoint does not hold. */
void modes_warn_of_unsaved(const Topology *graph);
