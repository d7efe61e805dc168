#include "web/footprint.h"

#include <glib.h>
#include <unistd.h>

/* Of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_USER_TICKS = 14,
    FIELD_SYSTEM_TICKS = 15,
    FIELD_THREADS = 20,
    FIELD_START_TICKS = 22,
    FIELD_RESIDENT_PAGES = 24,
};

static double read_boot_time(void)
{
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents("/proc/stat", &text, NULL, NULL) ? strstr(text, "\nbtime ") : NULL;
    return line != NULL ? g_ascii_strtod(line + strlen("\nbtime "), NULL) : 0;
}

/* It is read once: it shifts when the clock is set, and a new start time would look like a restart. */
static double boot_time(void)
{
    static gsize is_read;
    static double secs;
    if (g_once_init_enter(&is_read)) {
        secs = read_boot_time();
        g_once_init_leave(&is_read, true);
    }
    return secs;
}

static double field(GStrv fields, int number)
{
    return g_ascii_strtod(fields[number - FIELD_STATE], NULL);
}

bool footprint_read(pid_t pid, Footprint *footprint)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    /* The program's name, in brackets, may hold anything. */
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? g_strrstr(text, ") ") : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end != NULL ? name_end + strlen(") ") : "", " ", -1);
    if (g_strv_length(fields) <= FIELD_RESIDENT_PAGES - FIELD_STATE)
        return false;
    double ticks = (double)sysconf(_SC_CLK_TCK);
    *footprint = (Footprint){
        .started_secs = boot_time() + field(fields, FIELD_START_TICKS) / ticks,
        .cpu_secs = (field(fields, FIELD_USER_TICKS) + field(fields, FIELD_SYSTEM_TICKS)) / ticks,
        .resident_bytes = field(fields, FIELD_RESIDENT_PAGES) * (double)sysconf(_SC_PAGESIZE),
        .n_threads = field(fields, FIELD_THREADS),
    };
    return true;
}

unsigned footprint_count_descriptors(void)
{
    g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (dir != NULL && g_dir_read_name(dir) != NULL)
        count++;
    return count;
}
