#pragma once

#include "host/host.h"

/* The first message to a task's child, as JSON: its settings, its pid directory and its place in the graph.
 * It reads the context's json-c objects, so one thread at a time may call. The caller frees the result. */
char *handshake_text(const HostContext *context, const Component *component, uint32_t task);
