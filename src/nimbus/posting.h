/* Where a topology runs, and what it takes there. It is read from the record alone, so it stays cheap among
 * hundreds of topologies. */
#pragma once

#include "policy/shape.h"
#include "store/store.h"

typedef struct {
    TopologyRecord *record;
    Layout *layout;
    Shape *shape;
} Posting;

/* Copies the record. */
Posting *posting_new(const TopologyRecord *record);
void posting_free(Posting *posting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Posting, posting_free)

/* A Posting for each TopologyRecord. It takes `records`, and the caller owns the result. */
GPtrArray *postings_new(GPtrArray *records);

/* {component: how many of its tasks run at the site}, in task order. The caller owns it. */
json_object *posting_tasks_at(const Posting *posting, const Site *site, bool with_system);

/* The node's slots in which none of the postings has a worker: ints, for the caller to own. */
GArray *postings_free_ports(const GPtrArray *postings, const NodeRecord *node);

/* What some workers take together. */
typedef struct {
    int n_workers;
    int n_executors;
    int n_tasks;
    json_object *amounts; /* as in store/demand.h; NULL while there are no workers */
} Usage;

void usage_add_site(Usage *usage, const Posting *posting, const Site *site);
void usage_add_topology(Usage *usage, const Posting *posting);
void usage_clear(Usage *usage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Usage, usage_clear)
