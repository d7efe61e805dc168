/* What would keep a package's components from starting, found without starting them. */
#pragma once

#include "package/package.h"

/* Looks at each component's ids, fields and settings, at its programs and classes, and for unused outputs. It
 * starts a JVM only if the topology has Java code, and fails only for what the machine lacks or refuses. */
bool inspect_package(const Package *package, const Settings *settings, Problems *problems, GError **error);
