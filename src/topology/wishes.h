/* A component's bora.recovery.* settings, read and checked one by one. Private to this directory. */
#pragma once

#include "topology/topology.h"

typedef struct {
    Mode mode; /* MODE_NONE if it has none */
    bool has_precision;
    Precision precision;
    bool is_own; /* its mode or precision is set for it, and not for the whole topology */
    Memory memory;
    bool is_deterministic;
    bool is_durable;
    bool is_remote;
    int64_t history_ms;
    int64_t deadline_ms;
    int64_t interval_ms;
} Wishes;

/* Whether the settings that name components name only those that the topology has. */
bool wishes_check_names(const Topology *topology, json_object *conf, GError **error);

bool wishes_read(const Component *component, json_object *conf, Wishes *wishes, GError **error);

/* What they say that it remembers, or else what its kind of code is known to. */
Memory wishes_memory(const Component *component, const Wishes *wishes);
