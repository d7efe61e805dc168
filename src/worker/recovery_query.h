/* The question "recovery" of query.h. A worker whose topology has no recovery modes refuses it. An epoch is a
 * number that only grows, and 0 for none.
 *
 * {"ask": "recovery"} is answered with:
 *
 *   {"view": how many times the workers have agreed on who runs what,
 *    "settled": bool,     this worker is part of the present agreement
 *    "leads": bool, "members": how many workers are, "workers": how many there are in all,
 *    "epoch", "epoch_ms": the latest checkpoint of the whole topology, and when it began,
 *    "fresh": bool,       one has been completed in this view, so every task has started and is running
 *    "checkpoints", "failed_checkpoints",   that this worker has taken part in
 *    "trouble",           why checkpoints fail or tasks wait; absent if they do not
 *    "log_bytes",         kept in memory for replays
 *    "vacated": bool,     its node is being drained, and nothing depends on this worker any more
 *    "components": [{"id", "mode", "precision", "reason", "interval_ms", "remote": bool, "durable": bool}],
 *    "tasks": [{"task", "component", "index": among its component's,
 *       "role": "primary" or "twin", "running": bool, "at_home": bool,
 *       "standby",        "node:port" of the worker with its copy or its twin; absent if there is none
 *       "starts",         how often it has been started in this worker
 *       "restored_from",  the epoch of its latest start
 *       "state_bytes", "saved_bytes",   of its last whole snapshot, and of all its checkpoints so far
 *       "apart": bool,    it is a child process, and "served_ns" is that one's time and not its lanes'
 *       "bytes_in", "bytes_out", "executed", "served_ns"}]}   since the worker started
 *
 * With "savepoint": TEXT, the workers take a whole checkpoint, and keep its files until nobody has asked
 * about it or read them for a minute. Ask every worker, and again with the same text until it is done. With
 * "quiet": true it waits for the spouts to be inactive. The answer also has:
 *
 *   "savepoint": {"state": "pending", "done" or "failed", "trouble", "epoch",
 *       "files": [{"component", "index", "name", "size", "in_flight": how many batches of a cycle it holds}]}
 *
 * Each worker lists its own primaries' files, and leaves out those with no state and nothing in flight. Once
 * the workers agree anew, a pending savepoint is taken again and a finished one stays.
 *
 * With "durable": true, the answer also has the segments of the durable logs on this worker, oldest first:
 *
 *   "segments": [{"component", "index", "name", "size"}]
 *
 * {"ask": "recovery", "read": NAME, "offset"} is answered with {"bytes": base64}: up to 512 KiB
 * of one of those files, and none beyond its end. */
#pragma once

#include "base/conf.h"

/* In a worker's directives: where the master wants tasks to run, as {"TASK": {"node", "port"}}. Any other
 * task belongs where the layout has it. */
#define DIRECTIVE_LODGINGS "lodgings"
/* Likewise: the ids of the nodes that no task should run on, as a list. */
#define DIRECTIVE_DRAINING "draining"
