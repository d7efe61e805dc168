/* The engine's meters, as the answers that query.h describes. Any thread may call. */
#pragma once

#include "base/conf.h"
#include "engine/engine.h"

typedef struct Figures Figures;

/* Borrows the engine, which has yet to count anything. */
Figures *figures_new(Engine *engine, Nanos now);
void figures_free(Figures *figures);

/* Moves the windows on. Call it every few seconds. */
void figures_advance(Figures *figures, Nanos now);

/* The caller owns the results. */
json_object *figures_of_components(Figures *figures, Nanos now);
json_object *figures_of_streams(Figures *figures, Nanos now);
