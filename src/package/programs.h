/* Checks that a shell component's command could start on this machine. */
#pragma once

#include "package/package.h"

typedef struct Programs Programs;

/* Lists the package's scripts, and warns if they are too many to pack. Both arguments must outlive it. */
Programs *programs_new(const Package *package, Problems *problems);
void programs_free(Programs *programs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Programs, programs_free)

/* NULL if a worker would find none. */
GBytes *programs_read_library(const Package *package, const char *name);

/* `command` starts in the resources folder. */
void programs_check(const Programs *programs, const char *component, const char *place, GStrv command);
