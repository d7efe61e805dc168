/* The global level of load shedding. The master takes each overloaded topology's graph from one of its
 * workers, solves its linear program, and offers the plan to them all. */
#pragma once

#include "base/log.h"
#include "nimbus/canvass.h"

#define SHED_ADVICE_PERIOD SECOND

/* One round, for these Postings. It blocks for seconds if nodes are silent. */
void shed_advice_give(const Fleet *fleet, const GPtrArray *nodes, const GPtrArray *postings,
                      Throttle *complaints);
