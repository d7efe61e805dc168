/* What a supervisor exposes of one of its workers. It does no I/O.
 *
 * Nothing is summed over workers. One that does not answer has no figures, so no counter seems to fall. */
#pragma once

#include "base/conf.h"
#include "web/exposition.h"
#include "web/footprint.h"

/* `worker` is an entry of the desk's answer to "workers", with the worker's answer to "metrics" as its
 * "figures". `footprint` is NULL if it has no process. */
void expose_worker(Exposition *page, json_object *worker, const Footprint *footprint);
