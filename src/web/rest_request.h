/* What several of the REST API's routes read from a request. A bad value is an ERROR_INVALID. */
#pragma once

#include "web/route.h"

/* The parameters `window` and `sys`. The master judges the window, which is borrowed. */
typedef struct {
    const char *window;
    bool with_system;
} View;

bool rest_read_view(const Visit *visit, View *view, GError **error);

/* Calls a method whose first argument is a topology's id, which the path's first star gives. */
bool rest_ask_topology(const Visit *visit, Call call, GError **error);

/* The name of that topology, for the caller to free. */
char *rest_topology_name(const Visit *visit, GError **error);
