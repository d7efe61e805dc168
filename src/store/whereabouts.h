/* Where the master wants a recovering topology's tasks, if not where its layout has them. A record's field
 * holds the two directives of worker/recovery_query.h, and the revision that they are for:
 *
 *   {"revision", "lodgings": {TASK: {"node", "port"}}, "draining": [node id]}
 *
 * It is NULL where both would be empty. Nothing here does I/O, and the caller owns each result. */
#pragma once

#include "store/store.h"
#include "topology/layout.h"

/* Adds those of the two that the field has. */
void whereabouts_direct(const char *field, json_object *directives);

/* An object, which may be empty. */
json_object *whereabouts_lodgings(const char *field);

/* The site that `lodgings` give the task, borrowed from the layout; NULL if there is none such. */
const Site *whereabouts_find(json_object *lodgings, uint32_t task, const Layout *layout);
/* A NULL site sends it home. */
void whereabouts_lodge(json_object *lodgings, uint32_t task, const Site *site);

/* The record's field with other lodgings. */
char *whereabouts_with_lodgings(const TopologyRecord *record, json_object *lodgings);

/* The field that the record should have with this layout. Its lodgings remain if they are of its revision,
 * and name a site that is neither their task's own nor on one of the `closed` nodes, a set of ids. With
 * `vacates`, the closed nodes in the layout are draining. */
char *whereabouts_follow(const TopologyRecord *record, const Layout *layout, GHashTable *closed,
                         bool vacates);
