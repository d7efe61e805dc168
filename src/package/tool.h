/* Runs one of the Java tools in tools/, in a JVM of its own that cannot outlive this process. */
#pragma once

#include "package/package.h"

typedef struct {
    const char *task; /* "main", "flux", "credentials", "promises" or "inspect" */
    const Package *package;
    const Settings *settings;
    json_object *request;  /* borrowed; gains the package's conf, and its code if it has any */
    const char *extra_jar; /* for the end of the class path; may be NULL */
} ToolCall;

/* Blocks until the JVM ends, and adds the problems that it found. The caller owns the reply, whose "status"
 * is the JVM's exit status. */
json_object *tool_run(const ToolCall *call, Problems *problems, GError **error);

/* Replaces the package's code with the "topology" of a reply. */
bool tool_take_code(json_object *reply, Package *package, GError **error);
