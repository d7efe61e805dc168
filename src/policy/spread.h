/* Shares a draft's executors among its workers, one at a time, opening workers as it goes. Private to
 * policy/. */
#pragma once

#include "policy/draft.h"

typedef enum {
    SPREAD_EVENLY,
    SPREAD_TIGHTLY, /* opens a worker only when the others are full, which fits more where room is scarce */
} SpreadStyle;

/* Places the executors that have no place. With `levels`, it also moves others until no worker has two more
 * than another, of one component or of all the user's. Returns the part that found no room, or NULL. */
const Part *spread_executors(Draft *draft, SpreadStyle style, bool levels);
