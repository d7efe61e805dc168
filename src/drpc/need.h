/* Whether a topology that runs by itself needs a DRPC server beside it. */
#pragma once

#include "base/conf.h"
#include "rpc/code.h"

/* True if it has a DRPCSpout, and its drpc.servers names no other machine. */
bool drpc_is_needed(const WireTopology *code, json_object *conf);
