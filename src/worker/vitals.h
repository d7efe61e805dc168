/* The question "vitals" of query.h: what a worker's executors have done in each of the latest seconds. Those
 * are the wall clock's, so that the series of different workers can be laid side by side.
 *
 * {"ask": "vitals", "secs"} is answered for so many seconds, up to VITALS_MOST_SECS. There are fewer if the
 * worker has not been steady for that long: active, with the same executors, and all their tasks open.
 *
 *   {"secs", "span_ns",   how many seconds it covers, and how long they took. With none, no more follows
 *    "last_sec",          when the last of them ended, since the epoch
 *    "glances",           how often its queues were looked at, at random times
 *    "start_ns",          how long the worker took to have all its tasks open
 *    "may_move": bool,    bora.placement.moves
 *    "cpu": [series],     of the whole worker and its children
 *    "components": [{"id", "spout": bool, "cycle": as in topology.h, "mobility", "why": as in mobility.h,
 *       "history_ms",   as in protection.h
 *       "inputs": [{"source", "stream", "grouping"}],
 *       "tuples": [series],   a second: those that a spout emitted here, or a bolt executed
 *       "executors": [{"first": its first task, "tasks": how many of them run here,
 *          "lanes", "most_lanes", "limit": as in query.h,
 *          "cpu": [series], "delay_ns": in which it waited for a core, "busy_ns", "emitted",
 *          "queued",      the sum over the glances of the tuples that waited
 *          "held",        how many of them found it waiting for room downstream
 *          "inputs": [[executed, busy_ns] for each of its component's]}]}],
 *    "cores", "links",    as in query.h
 *    "recovery"}          the answer of recovery_query.h, if the topology recovers
 *
 * A series has a number for each second, oldest first. CPU is in millionths of a core. */
#pragma once

#include "worker/exertion.h"

#define VITALS_MOST_SECS 62
#define VITALS_CORE 1000000

typedef struct Vitals Vitals;

/* Borrows them. `conf` is the topology's, and `launched` is when the worker began to start. */
Vitals *vitals_new(const Engine *engine, Exertions *exertions, json_object *conf, Nanos launched);
void vitals_free(Vitals *vitals);

/* For the thread that changes the executors. Returns when to call again. */
Nanos vitals_advance(Vitals *vitals, Nanos now, int64_t wall_ms);

/* Any thread. All but the last three members, for the caller to own. */
json_object *vitals_describe(Vitals *vitals, int secs);
