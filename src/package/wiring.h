/* Checks every input of a package's topology, where sealing would stop at the first fault and name no line.
 */
#pragma once

#include "package/package.h"

#include <wire_storm_types.h>

typedef struct {
    const char *id;
    const WireComponent *wire;
    bool is_spout;
    const char *place; /* in the Flux file, else the file or jar */
} Vertex;

/* The spouts, then the bolts, each by id. The caller owns the array of Vertex, which borrows from the
 * package. */
GArray *wiring_vertices(const Package *package);

/* The stream's fields, borrowed, in a list that ends with NULL and that the caller frees. */
const char **wiring_fields(const WireStream *stream);

void wiring_check(const Package *package, Problems *problems);

/* Warns of streams that nothing subscribes to. */
void wiring_warn_of_unused(const Package *package, Problems *problems);
