/* A supervisor's ephemeral znode, by which masters know that it is alive and what it offers. */
#pragma once

#include "store/store.h"
#include "store/zoo.h"

/* Belongs to one thread at a time. */
typedef struct {
    const NodeRecord *node;
    json_object *labels; /* supervisor.scheduler.meta; may be NULL */
    int64_t session;     /* in which it was last written */
} Registration;

/* Makes sure that the znode exists, is up to date and belongs to this session. One that an earlier session
 * left is replaced in a single step, so that no master sees the node leave. `used_ports` holds ints. */
bool registration_write(Registration *registration, Zoo *zoo, const GArray *used_ports, GError **error);
