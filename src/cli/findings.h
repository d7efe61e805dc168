/* Topologies, with all that the master can say of their workers: what `bora list` and `bora status` show. */
#pragma once

#include "cli/remote.h"
#include "insight/health.h"

typedef struct {
    WireTopologySummary *summary;
    Health health;
    char *remark;         /* see health_judge */
    json_object *state;   /* its entry in the answer of boraWorkers; NULL if it has none */
    json_object *earlier; /* the same a moment before; may be NULL */
} Finding;

typedef struct {
    GPtrArray *each; /* Finding, by name */
    bool is_bora;
} Findings;

/* Of one topology, or with a NULL `name` of all. `with_rates` takes a moment longer, to get `earlier`. */
Findings *findings_take(const Remote *remote, const char *name, bool with_rates, GError **error);
void findings_free(Findings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* The caller frees what these return. */

/* Storm's word, and the health too if that is bad: "ACTIVE (crash loop)". */
char *finding_status(const Finding *finding);

/* An element of `bora list --json`. */
json_object *finding_json(const Finding *finding);

/* To follow a table: the remark of each topology in bad health, after a blank line. It may be empty. */
char *findings_problems(const Findings *findings);
