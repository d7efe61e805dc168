/* A master's plan, as nimbus/prospectus.h describes it, for a terminal. It does no I/O. */
#pragma once

#include "base/conf.h"

/* Safe to print. The caller frees it. */
char *intentions_text(json_object *plan);
