/* The kernel, the limits and the size of the machine. */
#include "doctor/checks.h"

#include "base/cores.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FEWEST_FILES 16384
#define FEWEST_THREADS 4096
#define BYTES_PER_MB (INT64_C(1) << 20)

/* A container's filter may refuse what the kernel has, so the calls are tried. */
static void check_kernel(Checkup *checkup)
{
    struct utsname system;
    uname(&system);
    int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (pidfd < 0) {
        checkup_fault(checkup, GRADE_FAILURE, "kernel",
                      "use Linux 5.3 or later, and let a container call pidfd_open",
                      "Linux %s refuses pidfd_open: %s", system.release, g_strerror(errno));
        return;
    }
    close(pidfd);
    long barriers = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    if (barriers < 0 || !(barriers & MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        checkup_fault(checkup, GRADE_WARNING, "kernel", "let the container call membarrier",
                      "Linux %s refuses membarrier, so C components are slower", system.release);
    else
        checkup_pass(checkup, "kernel", "Linux %s", system.release);
}

static void check_limit(Checkup *checkup, rlim_t limit, rlim_t fewest, const char *what, const char *ulimit,
                        const char *directive)
{
    g_autofree char *remedy = g_strdup_printf(
        "raise `ulimit %s` to %ju or more; for a service, that is %s=", ulimit, (uintmax_t)fewest, directive);
    if (limit == RLIM_INFINITY)
        checkup_pass(checkup, "limits", "any number of %s", what);
    else if (limit >= fewest)
        checkup_pass(checkup, "limits", "%ju %s", (uintmax_t)limit, what);
    else
        checkup_fault(checkup, GRADE_WARNING, "limits", remedy, "only %ju %s", (uintmax_t)limit, what);
}

/* Bora raises its own soft limit of files. */
static void check_limits(Checkup *checkup)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        check_limit(checkup, limit.rlim_max, FEWEST_FILES, "open files", "-Hn", "LimitNOFILE");
    if (getrlimit(RLIMIT_NPROC, &limit) == 0)
        check_limit(checkup, limit.rlim_cur, FEWEST_THREADS, "threads and processes", "-u", "LimitNPROC");
}

static void check_size(Checkup *checkup)
{
    json_object *conf = checkup->settings->conf;
    int64_t memory_mb = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / BYTES_PER_MB;
    size_t n_slots = conf_length(json_object_object_get(conf, "supervisor.slots.ports"));
    int heap_mb = conf_int(conf, "worker.heap.memory.mb", 0);
    if ((int64_t)n_slots * heap_mb > memory_mb)
        checkup_fault(
            checkup, GRADE_WARNING, "capacity",
            "for Java topologies, lower worker.heap.memory.mb, or list fewer supervisor.slots.ports",
            "%zu Java heaps of %d MB are more than this machine's %" G_GINT64_FORMAT " MB", n_slots, heap_mb,
            memory_mb);
    else
        checkup_pass(checkup, "capacity", "slots: %zu, cores: %g, memory: %" G_GINT64_FORMAT " MB", n_slots,
                     cores_available(conf), memory_mb);
}

void check_machine(Checkup *checkup)
{
    if (checkup->roles & ROLES_WITH_WORKERS) {
        check_kernel(checkup);
        check_size(checkup);
    }
    if (checkup->roles != ROLE_CLIENT)
        check_limits(checkup);
}
