/* The linear program of load shedding: the most weighted output that all the machines together allow. Where
 * several are short, shed_graph_fit can miss that by much. This only states the program, and reads its
 * solution. */
#pragma once

#include "policy/shed_graph.h"

/* In the CPLEX LP format, for the caller to free. Its first columns are the points' rates, in order. It
 * always has a solution, since a ceiling or a machine may be exceeded at a price that no output repays. */
char *shed_program_write(const ShedGraph *graph);

/* From a value for each point's column to a plan, in place. */
void shed_program_read(const ShedGraph *graph, double *values);
