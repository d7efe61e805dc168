/* The files that Storm keeps about a worker, for its log viewer and for operators' scripts. */
#pragma once

#include "base/conf.h"

#include <sys/types.h>

/* Writes pids/PID, artifacts/worker.pid and artifacts/worker.yaml. `conf` is the topology's. A worker can run
 * without them, so a failure is only logged. */
void artifacts_describe_worker(const char *worker_dir, pid_t pid, json_object *conf);
