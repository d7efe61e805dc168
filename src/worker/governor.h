/* Keeps a worker's elastic executors in step with their load: it measures them, petitions the supervisor for
 * lanes, and carries out the grants. While no supervisor answers, it decides by the same rules as if the
 * machine were its own. The worker's main thread makes every call. */
#pragma once

#include "engine/engine.h"
#include "worker/chronicle.h"
#include "worker/ration.h"

typedef struct Governor Governor;

typedef struct {
    json_object *conf;     /* the topology's; borrowed, as is the next */
    json_object *settings; /* the supervisor's */
    /* Gives a vacant lane a thread. */
    bool (*serve)(void *context, Lane *lane, GError **error);
    /* Sends the body of a MESSAGE_CLAIMS, which it borrows. Returns false if there is no supervisor. */
    bool (*petition)(void *context, json_object *body);
    void *context;
    Chronicle *chronicle; /* borrowed; may be NULL */
    Ration *ration;       /* the same. Its usage goes with the petitions, and it is given the answers */
} GovernorOptions;

/* Once the engine's lanes are served. */
Governor *governor_new(Engine *engine, const GovernorOptions *options, Nanos now);
void governor_free(Governor *governor);

/* Returns when to call it next. Call it sooner after the engine's on_strain, or a regrouping. */
Nanos governor_advance(Governor *governor, Nanos now);

/* Takes the body of a MESSAGE_GRANTS, which it borrows. */
void governor_obey(Governor *governor, json_object *body, Nanos now);
