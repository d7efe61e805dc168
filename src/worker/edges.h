/* The "edges" of query.h: what this worker's bolts have taken from each input. */
#pragma once

#include "base/conf.h"
#include "engine/engine.h"

/* Any thread. The caller owns the list. */
json_object *edges_describe(const Engine *engine);
