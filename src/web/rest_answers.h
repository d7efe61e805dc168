/* The answers that rest.c routes to. Each works from the master's Thrift replies, as Storm's UI does. */
#pragma once

#include "web/route.h"

typedef bool RestAnswer(const Visit *visit, WebReply *reply, GError **error);

/* rest_cluster.c */
RestAnswer rest_configuration, rest_cluster, rest_masters, rest_supervisors, rest_supervisor;
RestAnswer rest_topologies, rest_history, rest_owners, rest_owner;

/* rest_topology.c */
RestAnswer rest_topology, rest_topology_workers, rest_lag;

/* rest_component.c */
RestAnswer rest_component;

/* rest_graph.c */
RestAnswer rest_graph, rest_graph_streams;

/* rest_actions.c */
RestAnswer rest_activate, rest_deactivate, rest_kill, rest_rebalance, rest_debug_topology,
    rest_debug_component;
RestAnswer rest_log_levels, rest_change_log_levels, rest_profile;
