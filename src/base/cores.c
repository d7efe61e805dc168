#include "base/cores.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

/* Of the file's words, counted from 0. It is 0 for "max", and where there is no such file. */
static double read_number(const char *dir, const char *name, int place)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    return (int)g_strv_length(words) > place ? g_ascii_strtod(words[place], NULL) : 0;
}

static double quota_in(const char *dir, bool is_unified)
{
    double quota = read_number(dir, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    double period = is_unified ? read_number(dir, "cpu.max", 1) : read_number(dir, "cpu.cfs_period_us", 0);
    return quota > 0 && period > 0 ? quota / period : (double)INFINITY;
}

/* A container may see its own group at the mount, under a path that is the host's. Going up finds that too.
 */
static double least_quota(const char *mount, char *group, bool is_unified)
{
    for (double least = INFINITY;;) {
        g_autofree char *dir = g_build_filename(mount, group, NULL);
        least = fmin(least, quota_in(dir, is_unified));
        char *last_slash = strrchr(group, '/');
        if (last_slash == NULL)
            return least;
        *last_slash = '\0';
    }
}

double cores_of_groups(const char *membership, const char *root)
{
    double least = INFINITY;
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (GStrv line = lines; *line != NULL; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(parts[1], ",", -1);
        g_autofree char *mount = g_build_filename(root, parts[1], NULL);
        if (controllers[0] == NULL || g_strv_contains((const char *const *)controllers, "cpu"))
            least = fmin(least, least_quota(mount, parts[2], controllers[0] == NULL));
    }
    return least;
}

double cores_available(json_object *settings)
{
    double cores = 0;
    if (conf_as_number(json_object_object_get(settings, "bora.supervisor.cores"), &cores) && cores > 0)
        return cores;
    cpu_set_t allowed;
    cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                : (int)g_get_num_processors();
    g_autofree char *membership = NULL;
    return g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL)
               ? fmin(cores, cores_of_groups(membership, "/sys/fs/cgroup"))
               : cores;
}

Nanos cores_time_used(clockid_t clock)
{
    struct timespec used;
    return clock_gettime(clock, &used) == 0 ? used.tv_sec * SECOND + used.tv_nsec : 0;
}

Nanos cores_time_of_process(pid_t process)
{
    clockid_t clock;
    return process != 0 && clock_getcpuclockid(process, &clock) == 0 ? cores_time_used(clock) : 0;
}

/* Of a line of /proc/stat, after the CPU's name. */
static int64_t count_ticks(char *columns, bool busy)
{
    static const bool is_busy[] = {true, true, true, false /* idle */, false /* iowait */, true, true, true};
    int64_t ticks = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(is_busy); i++) {
        int64_t count = g_ascii_strtoll(columns, &columns, 10);
        ticks += is_busy[i] == busy ? count : 0;
    }
    return ticks;
}

Nanos cores_time_in(const char *statistics, const cpu_set_t *allowed, bool busy)
{
    int64_t ticks = 0;
    for (char *line = strstr(statistics, "\ncpu"); line != NULL; line = strstr(line, "\ncpu")) {
        guint64 cpu = g_ascii_strtoull(line + strlen("\ncpu"), &line, 10);
        ticks += cpu < CPU_SETSIZE && CPU_ISSET(cpu, allowed) ? count_ticks(line, busy) : 0;
    }
    return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

static Nanos read_time(bool busy)
{
    cpu_set_t allowed;
    g_autofree char *text = NULL;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    return is_known ? cores_time_in(text, &allowed, busy) : 0;
}

Nanos cores_time_busy(void)
{
    return read_time(true);
}

Nanos cores_time_idle(void)
{
    return read_time(false);
}

int cores_open_statistics(pid_t thread)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/schedstat", thread);
    return open(path, O_RDONLY | O_CLOEXEC);
}

Nanos cores_time_delayed(int statistics)
{
    char text[80] = "";
    const char *second = pread(statistics, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second != NULL ? g_ascii_strtoll(second, NULL, 10) : 0;
}

Nanos cores_read_delay(pid_t thread)
{
    int statistics = cores_open_statistics(thread);
    if (statistics < 0)
        return 0;
    Nanos delayed = cores_time_delayed(statistics);
    close(statistics);
    return delayed;
}
