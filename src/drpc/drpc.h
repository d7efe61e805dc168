/* The DRPC server: Thrift for callers and for topologies, and HTTP for callers. It has threads of its own. */
#pragma once

#include "base/conf.h"

typedef struct Drpc Drpc;

/* Reads its settings from `conf`, and listens on `host`, or on every address if that is NULL. */
Drpc *drpc_start(json_object *conf, const char *host, GError **error);

/* For the workers of this machine alone: listens on bora.bind.address, and writes that into the conf's
 * drpc.servers unless it names some. *drpc stays NULL if bora.drpc.enabled is false. */
bool drpc_start_embedded(json_object *conf, Drpc **drpc, GError **error);

/* Its addresses and their uses, for the log. It is borrowed. */
const char *drpc_describe(const Drpc *drpc);

/* Fails the calls in flight and all later ones, but keeps the ports open for spouts that are yet to stop. */
void drpc_close(Drpc *drpc);

/* Closes it if need be, tells the callers, hangs up and frees. */
void drpc_stop(Drpc *drpc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drpc, drpc_stop)
