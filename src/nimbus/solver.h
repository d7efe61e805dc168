/* Solves a linear program with GLPK. Its `glpsol` runs as a child: the library ends its process on an error,
 * and is under the GPL. Any thread may call. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `program` is in the CPLEX LP format. Fills in the best values of its first `count` columns. It takes two
 * seconds at most. The error is ERROR_NOT_FOUND if GLPK is not installed. */
bool solver_solve(const char *program, double *values, size_t count, GError **error);
