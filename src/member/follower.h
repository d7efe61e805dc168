/* Decides what a supervisor believes that it should run, and when it speaks to ZooKeeper and to the master:
 * events and the time in, moves out. It does no I/O and reads no clock.
 *
 * - ZooKeeper is the authority on each assignment that it holds. The leader's answer to a poll is the
 *   authority on the rest, and on all while ZooKeeper is out of reach. A push only prompts a poll, so its
 *   order and its contents do not matter.
 * - A topology leaves only on evidence: an assignment without this node, a kill followed by the assignment's
 *   removal, or the leader's word. Silence, and an emptied ZooKeeper, change nothing.
 * - Heartbeats need a lease. Hearing from either authority grants it, and an unbroken run of heartbeats keeps
 *   it. So a node that was cut off learns what has moved before it vouches for anything.
 * - A worker that is starting, restarting or crashing is vouched for until the follower's patience ends. */
#pragma once

#include "base/clock.h"
#include "store/store.h"
#include "topology/layout.h"

#define FOLLOWER_BEAT_PERIOD SECOND /* and the pause before whatever failed is tried again */
#define FOLLOWER_POLL_PERIOD (10 * SECOND)
#define FOLLOWER_LEASE (10 * SECOND)

typedef struct Follower Follower;

/* `refresh_period` is how often the registration is written. */
Follower *follower_new(const char *node, Nanos refresh_period, Nanos patience);
void follower_free(Follower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)

/* ---- Moves ---- */

/* One visit and one call may be under way at a time. Each must be answered with its event below. */
typedef struct {
    bool visits;    /* read ZooKeeper, and watch it */
    bool registers; /* first write the registration, which also brings the server up to date */
    bool polls;     /* call getSupervisorAssignments */
    bool beats;     /* call sendSupervisorWorkerHeartbeats with follower_vouched, even if that is empty */
    bool assigns;   /* follower_duties has changed. Never true until all of it is known */
    Nanos deadline; /* for the next advance, if no event comes first */
} Moves;

/* Call it after every event. */
Moves follower_advance(Follower *follower, Nanos now);

/* ---- Events ---- */

/* One topology's assignment. It is borrowed. */
typedef struct {
    const char *topology_id;
    const char *layout;    /* as text; may be NULL if this node has no part in it */
    TopologyStatus status; /* 0 if it is not known, as in a poll */
} Sighting;

/* At the start: an earlier supervisor left a worker of this topology. */
void follower_adopt(Follower *follower, const char *topology_id);

/* A watch has fired, or the connection to ZooKeeper has been made or lost. */
void follower_on_watch(Follower *follower);
void follower_on_connection(Follower *follower, bool is_connected);

/* `all` is every assignment that ZooKeeper holds. */
void follower_on_visit(Follower *follower, const Sighting *all, size_t count);
void follower_on_visit_failed(Follower *follower);

/* A push has come, or the leader may have changed. */
void follower_on_hint(Follower *follower);

void follower_on_poll(Follower *follower, const Sighting *own, size_t count);
void follower_on_beat(Follower *follower);

/* Of a poll or a beat. An answer with no result is a failure. */
void follower_on_call_failed(Follower *follower);

/* Whether a slot lacks a worker that is running and has settled. Until this is called, it has one. */
void follower_set_ailing(Follower *follower, const char *topology_id, int port, bool is_ailing, Nanos now);

/* ---- What is believed ---- */

/* One worker that should run here. It is borrowed until the next event. */
typedef struct {
    const char *topology_id;
    const char *layout;
    const Site *site;
    bool is_active;
} Duty;

/* Arrays of Duty, which the caller owns. */
GArray *follower_duties(const Follower *follower);
GArray *follower_vouched(const Follower *follower, Nanos now);
