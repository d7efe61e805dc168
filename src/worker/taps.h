/* Shows emits to whoever asks through `bora tap`, and their keys to `bora status`. Any thread may call.
 *
 * A task is marked `observed` only while something has room for its tuples. So a tap slows a fast stream for
 * a moment after each question, and one that is off or abandoned costs nothing. */
#pragma once

#include "base/conf.h"
#include "engine/engine.h"

#define TAP_LEASE (2 * SECOND)
#define TAP_MOST_TUPLES 256 /* in an answer */
#define TAP_MOST_KEYS 4096  /* counted between two answers */

typedef struct Taps Taps;

/* Borrows the engine. */
Taps *taps_new(Engine *engine);
void taps_free(Taps *taps);

/* For the engine's on_emit. */
void taps_observe(Taps *taps, const Sighting *sighting, Nanos now);

/* Answers the "tap" question of query.h. The caller owns the result. */
json_object *taps_answer(Taps *taps, json_object *question, Nanos now, GError **error);
