/* Hands a package to a master. */
#pragma once

#include "cli/remote.h"

/* Checks the name and the master's limits, uploads the jars, and submits. Interruptions are deferred from the
 * first upload on. Unless the error is CALL_UNREACHABLE, a failure leaves nothing with the master. */
bool delivery_send(const Remote *remote, Package *package, GError **error);
