/* What the master would do about its running topologies, and why: the result of boraPlan, which `bora plan
 * --json` prints. It does no I/O and changes nothing. Members that do not apply are absent.
 *
 *   {"window_secs",   that the figures cover
 *    "machines": [{"node", "host", "cores", "load": the cores that its workers keep busy, "free_slots",
 *       "doubt",      why nothing moves to it or from it, as text that can follow "since"
 *       "lacks"}],    the cores that it lacks to be uncrowded, if no move that can be made would relieve it
 *    "topologies": [{"id", "name",
 *       "hold",       why nothing of it can move, like a doubt
 *       "shortfall",  the slots, resources or cores that it lacks, and the remedy
 *       "path": {"ms",   its critical path, from a spout to a sink; absent while it is not measured, or idle
 *          "steps": [{"component", "first_task", "last_task", "host", "port",
 *             "transfer_ms": from the step before, "queue_ms", "service_ms"}]},
 *       "core": {"executor", "ms"},   the path would be so long if a supervisor gave that one another core
 *       "moves": [{"action": text that can follow "move", "cause": "shift" or "path", "reason": like a doubt,
 *          "component", "first_task", "last_task",   absent if a whole worker moves
 *          "from": {"node", "host", "port"}, "to": {"node", "host", "port": absent for a whole worker},
 *          "live": bool, "pause_ms": an estimate,
 *          "obstacles": [{"kind", "reason"}]}],
 *       "rebalance": {   where one would put it, if it was asked for alone and has costs
 *          "differs": bool, "reason", "workers": [{"host", "port", "components": {id: its tasks there}}]}}]}
 *
 * A move with no obstacles is one that the next round would make. Their kinds are those of policy/scene.h, in
 * lower case. */
#pragma once

#include "nimbus/tableau.h"

/* All borrowed and optional. */
typedef struct {
    const char *id;      /* of the only topology to describe */
    const Layout *fresh; /* where a rebalance would put that, */
    const char *reasons; /* and why */
} Inquiry;

/* The caller owns the result. */
json_object *prospectus_write(const Tableau *tableau, const Inquiry *inquiry);
