/* How much CPU there is, and how much a thread has had. */
#pragma once

#include "base/clock.h"
#include "base/conf.h"

#include <sched.h>
#include <sys/types.h>

/* bora.supervisor.cores, or else what this process's affinity and control groups allow. It reads files. */
double cores_available(json_object *settings);

/* The least CPU quota, in cores, of the groups in `membership` and their parents, or INFINITY. The text is as
 * in /proc/self/cgroup, and `root` is where the hierarchies are mounted. */
double cores_of_groups(const char *membership, const char *root);

/* 0 if the clock's thread has ended. */
Nanos cores_time_used(clockid_t clock);

/* Of all a process's threads. 0 if it has ended, or is 0. */
Nanos cores_time_of_process(pid_t process);

/* For how long the CPUs that this process may run on have been busy, or idle, together. It is right to about
 * 10 ms for each, and 0 if it is not known. It reads a file. */
Nanos cores_time_busy(void);
Nanos cores_time_idle(void);

/* Either, from text as in /proc/stat. */
Nanos cores_time_in(const char *statistics, const cpu_set_t *allowed, bool busy);

/* Opens a thread's scheduling statistics, for the caller to close. -1 where the kernel keeps none. */
int cores_open_statistics(pid_t thread);

/* How long that thread has waited for a core while it could have run; 0 if that is not known. */
Nanos cores_time_delayed(int statistics);

/* The same for a thread of any process, with no descriptor to keep. */
Nanos cores_read_delay(pid_t thread);
