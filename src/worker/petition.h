/* A worker's claims for lanes and its supervisor's grants, as the bodies of their messages on the link:
 *
 *   {"target_secs", "source_rate", "other_tuples", "other_cores", "claims": [{"first_task", "last_task",
 *       "load", "backlog", "service_secs", "cpu_share", "lanes", "most_lanes", "recent", "behind"}]}
 *   {"grants": [[first_task, last_task, lanes, needed, need, limit]]}
 *
 * policy/grants.h says what they mean. A supervisor answers each petition, and speaks again when another
 * worker's has changed the answer.
 *
 * Each body may have one more member, which a peer that knows nothing of fairness neither sends nor reads.
 * policy/portion.h says what they mean:
 *
 *   "usage": {"weight", "used", "wanted", "memory_bytes", "held"}
 *   "portion": {"machine", "rivals", "due", "short", "limit", "own_limit"} */
#pragma once

#include "base/conf.h"
#include "policy/grants.h"
#include "policy/portion.h"

/* The caller owns the results. */
json_object *petition_to_json(const Petition *petition);
json_object *petition_grants_to_json(const Petition *petition);

/* Replaces all but the topology, freeing the claims that were there. A figure that makes no sense is 0. */
void petition_read(Petition *petition, json_object *body);

/* Returns false if the body has no grant for the claim's executor. Otherwise sets its grant. */
bool petition_read_grant(Claim *claim, json_object *body, size_t likely_place);

/* Reading a body that has no such member gives zeroes. */
void petition_add_usage(json_object *body, Consumption usage);
Consumption petition_read_usage(json_object *body);
void petition_add_portion(json_object *body, Portion portion);
Portion petition_read_portion(json_object *body);

/* Whether a worker that has been told the one need not hear the other. */
bool petition_is_like_portion(Portion one, Portion other);

/* Whether a supervisor that knows the one would decide much the same from the other. */
bool petition_is_like(const Petition *one, const Petition *other);

/* What the settings allow on this machine. It reads files. */
Budget petition_budget(json_object *settings);
