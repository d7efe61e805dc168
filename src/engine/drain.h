/* Whether a topology whose input has ended has nothing left to do. */
#pragma once

#include "engine/engine.h"

/* Any thread. True once every spout is spent and no tuple waits or is being worked on. It is never true of a
 * worker that has only some of the tasks. Ticks and timers to come do not count as work. */
bool drain_is_complete(const Engine *engine);
