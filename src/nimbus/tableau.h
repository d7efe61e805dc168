/* Turns what a master knows, and what its workers have measured, into a policy/scene.h, and keeps the names
 * that go with its numbers. It does no I/O and reads no clock. */
#pragma once

#include "nimbus/recollection.h"
#include "nimbus/sitting.h"
#include "policy/scene.h"

/* All borrowed, for as long as the tableau lives. */
typedef struct {
    const GPtrArray *nodes;    /* NodeRecord, by id: the scene's machines */
    const GPtrArray *postings; /* of all topologies, as they are now */
    const GArray *sittings;    /* of the active ones, from a moment before */
    json_object *ledgers;      /* {node id: its answer to "cores"}, for those where no worker has told */
    json_object *settings;
    Recollection *recollection;
    Nanos now;
    int64_t wall_ms;
} Circumstances;

/* One topology. In the scene its workers are its layout's sites, and the rest is as in its picture. */
typedef struct {
    const Posting *posting;
    const Picture *picture; /* NULL if it is not in the scene */
    uint32_t index;         /* there */
    char *hold;             /* why nothing of it can move, as text that can follow "since"; or NULL */
} Portrait;

typedef struct {
    Circumstances given;
    Scene scene;
    Portrait *portraits;  /* as the postings */
    GPtrArray *sitters;   /* those in the scene, by their index */
    char **doubts;        /* by machine: why it is not open, like a hold; or NULL */
    GPtrArray *resources; /* their names, borrowed */
    GPtrArray *blocks;    /* all that the scene points to */
} Tableau;

Tableau *tableau_new(const Circumstances *given);
void tableau_free(Tableau *tableau);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tableau, tableau_free)

static inline const NodeRecord *tableau_node(const Tableau *tableau, uint32_t machine)
{
    return tableau->given.nodes->pdata[machine];
}

/* The component of one of a portrait's executors. */
static inline const Part *portrait_part(const Portrait *portrait, uint32_t executor)
{
    return &g_array_index(portrait->posting->shape->parts, Part,
                          portrait->picture->executors[executor].component);
}

/* Puts what the scene now remembers into the recollection. */
void tableau_remember(const Tableau *tableau);
