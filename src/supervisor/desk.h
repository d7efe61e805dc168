/* Answers a master's questions about this node's workers. Any thread may call. A question takes about a
 * second at most, however many workers hang. Members that do not apply at the moment are absent.
 *
 * {"ask": "workers", "topology", "queries": {NAME: query}, "taps": {port: tap}} is answered with an entry for
 * each slot of the topology with that id, or without one for every slot. Each query is put to each worker, as
 * worker/query.h describes, with the worker's own "tap" if there is one. Its answer goes under its NAME, and
 * an objection under "refusal". With a "port", only that slot's worker gets the queries.
 *
 *   {"workers": [{"topology", "port", "pid", "uptime_secs", NAME, "refusal",
 *       "failures", "failures_in_a_row",
 *       "looping",    whether those make a crash loop
 *       "failure", "failed_component", "failed_secs_ago"}]}
 *
 * {"ask": "cores"} is answered with the cores that the node may grant, and its workers' latest petitions:
 *
 *   {"cores", "petitions": [one as in worker/petition.h, with the "topology" that it is of]}
 *
 * {"ask": "logs", "topology"} takes an id, or a name for the latest of that name that has left logs here. The
 * answer is empty if there is none. Each slot's files are oldest first.
 *
 *   {"topology": the id, "running": whether it has a worker here, "files": [{"port", "key", "size"}],
 *    "utc_offset_secs": of the times in them}
 *
 * {"ask": "log", "topology": an id, "key", "offset", "size"} is answered with {"bytes": base64}: no more than
 * DESK_LARGEST_PIECE, and none if the file has gone. */
#pragma once

#include "base/conf.h"
#include "rpc/dispatch.h"
#include "supervisor/roster.h"

#define DESK_VERSION 1
#define DESK_LARGEST_PIECE 262144

/* All borrowed. */
typedef struct {
    Roster *roster;
    const char *artifacts_dir; /* the root of the workers' logs */
    struct Scheduler *scheduler;
} Desk;

/* The caller owns the answer. The error is ERROR_INVALID for a wrong question, and otherwise the disk's. */
json_object *desk_answer(const Desk *desk, json_object *question, GError **error);

/* thrift/desk.thrift. The context given to dispatch_call must be a Desk, or a struct that starts with one. */
extern const ServicePart desk_service;
