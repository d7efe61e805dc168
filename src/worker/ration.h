/* A worker's side of fairness: it measures what the worker uses and wants, for the supervisor, and has the
 * engine's pacer keep to the limit that comes back. A limit that the supervisor does not renew lapses. The
 * worker's main thread makes every call but ration_describe. */
#pragma once

#include "base/conf.h"
#include "policy/portion.h"
#include "worker/exertion.h"

#define RATION_LEASE (3 * SECOND)

typedef struct Ration Ration;

/* It borrows the first two. `conf` is the topology's. */
Ration *ration_new(Engine *engine, Exertions *exertions, json_object *conf, Nanos now);
void ration_free(Ration *ration);

/* When ration_advance next has something to do. */
Nanos ration_due_at(const Ration *ration);

/* Returns whether it has measured anew. */
bool ration_advance(Ration *ration, Nanos now);
Consumption ration_usage(const Ration *ration);

void ration_obey(Ration *ration, Portion portion, Nanos now);

/* The "fairness" of query.h, for the caller to own. Any thread. */
json_object *ration_describe(Ration *ration);
