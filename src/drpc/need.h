/* Whether topologies need a DRPC server on their own machine, and can find it. */
#pragma once

#include "base/conf.h"
#include "rpc/code.h"

/* Whether the conf's drpc.servers leads to a server that listens on `host`, as far as the names show. */
bool drpc_is_listed(json_object *conf, const char *host);

/* True if it has a DRPCSpout, and its drpc.servers names no other machine. */
bool drpc_is_needed(const WireTopology *code, json_object *conf);
