/* Counts the keys of the tuples that are on their way to each task of one bolt. One thread at a time. */
#pragma once

#include "base/conf.h"
#include "engine/engine.h"

typedef struct Census Census;

/* Borrows the bolt. */
Census *census_new(const Component *bolt);
void census_free(Census *census);

/* Returns whether the emit was for the bolt. */
bool census_take(Census *census, const Sighting *sighting);

/* Counts a sample of what is queued already, since a sender that is held back may emit nothing for long. What
 * one Java task has sent to another cannot be read, and is left out. */
void census_take_queued(Census *census, const Engine *engine);

/* The "tasks" and the "commonest" of a tap on keys, as in query.h. The caller owns the lists. */
json_object *census_describe(const Census *census);
json_object *census_describe_commonest(const Census *census);
