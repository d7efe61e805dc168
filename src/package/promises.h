/* Checks that each component's code can keep what its recovery settings promise, as far as that shows before
 * it runs. Its worker checks again. */
#pragma once

#include "package/package.h"

/* Returns false if Java is needed, and cannot be run. */
bool promises_check(const Package *package, const Settings *settings, Problems *problems, GError **error);
