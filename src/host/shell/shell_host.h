/* Runs multilang components: a thread for each lane, which serves a child for each of its tasks. */
#pragma once

#include "engine/route.h"
#include "host/host.h"

/* `commands` holds each component's, by its index. The host borrows its arguments, and lives as long as the
 * process. */
Host *shell_host_new(const HostContext *context, const ShellCommand *commands, CustomGrouper custom);
