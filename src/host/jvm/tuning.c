#include "host/jvm/tuning.h"

#include <stdbool.h>
#include <string.h>

/* The parallel collector stops everything to compact the heap, which beyond this would take seconds. */
#define LARGEST_PARALLEL_HEAP_MB 2048
#define OLD_PER_YOUNG 7
/* Padding costs 256 bytes for each pair of tasks that have a channel. */
#define MOST_PADDED_TASKS 256
#define HUGE_PAGE_MODES "/sys/kernel/mm/transparent_hugepage/enabled"

static void add(GPtrArray *options, const char *option)
{
    g_ptr_array_add(options, g_strdup(option));
}

/* ---- What the user has chosen ---- */

static void add_variable(GPtrArray *words, const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(g_getenv(name) != NULL ? g_getenv(name) : "", " \t\r\n\"'", -1);
    for (GStrv part = parts; *part != NULL; part++)
        add(words, *part);
}

static bool has_any(const char *word, const char *const *parts)
{
    while (*parts != NULL && strstr(word, *parts) == NULL)
        parts++;
    return *parts != NULL;
}

/* Whether an -XX flag has one of `parts` in its name. A file of options may hold any flag. */
static bool has_flag(const GPtrArray *words, const char *const *parts)
{
    static const char *const files[] = {":Flags", ":VMOptionsFile", NULL};
    static const char *const logging[] = {"PrintGC", "GCLog", NULL};
    for (unsigned i = 0; i < words->len; i++) {
        const char *word = g_str_has_prefix(words->pdata[i], "-Xmn") ? "-XX:NewSize" : words->pdata[i];
        g_autofree char *name = g_strndup(word, strcspn(word, "="));
        if (g_str_has_prefix(name, "-XX:") &&
            (has_any(name, files) || (has_any(name, parts) && !has_any(name, logging))))
            return true;
    }
    return false;
}

static unsigned count_heap_limits(const GPtrArray *words)
{
    unsigned count = 0;
    for (unsigned i = 0; i < words->len; i++)
        count += g_str_has_prefix(words->pdata[i], "-Xmx") ||
                 g_str_has_prefix(words->pdata[i], "-XX:MaxHeapSize=");
    return count;
}

/* ---- What Bora adds ---- */

/* G1 makes each store of a tuple's value pay for its short pauses, and a small heap's are short anyway. But
 * the parallel collector keeps lasting objects out of its young generation. So that comes on top of the heap,
 * lest a topology that fits under G1 cease to, and a limit that the user has set in so many words rules it
 * out. */
static void choose_collector(GPtrArray *options, GPtrArray *chosen, const GPtrArray *words, int heap_mb)
{
    static const char *const collector[] = {
        "GC",        "G1",        "NewSize",     "NewRatio",       "OldSize",     "Survivor", "Tenuring",
        "Occupancy", "FreeRatio", "StringDedup", "AggressiveHeap", "ServerClass", NULL};
    if (has_flag(words, collector) || heap_mb == 0 || heap_mb > LARGEST_PARALLEL_HEAP_MB ||
        count_heap_limits(words) != 1)
        return;
    add(options, "-XX:+UseParallelGC");
    add(options, "-XX:NewRatio=" G_STRINGIFY(OLD_PER_YOUNG));
    g_ptr_array_add(chosen, g_strdup_printf("-Xmx%dm", heap_mb + heap_mb / OLD_PER_YOUNG + 1));
    /* Otherwise loading a topology's classes would cause full collections. */
    if (!has_flag(words, (const char *const[]){":MetaspaceSize", NULL}))
        add(options, "-XX:MetaspaceSize=128m");
}

/* Tuples are allocated all through the young generation, which in small pages overflows the TLB. Where the
 * kernel gives huge pages always or never, the flag could only draw a warning. */
static void ask_for_huge_pages(GPtrArray *options, const GPtrArray *words)
{
    static const char *const pages[] = {"LargePage", "Huge", "UseSHM", "ZGC", NULL};
    g_autofree char *modes = NULL;
    if (!has_flag(words, pages) && g_file_get_contents(HUGE_PAGE_MODES, &modes, NULL, NULL) &&
        strstr(modes, "[madvise]") != NULL)
        add(options, "-XX:+UseTransparentHugePages");
}

/* Left alone, the compiler copies all of the bridge into each of the user's methods, and does so again
 * whenever a rare branch is first taken. On busy cores that puts off full speed for many seconds. */
static void limit_inlining(GPtrArray *options)
{
    static const char *const methods[] = {
        /* Where the user's code and the bridge's meet. */
        "BoltTask::execute",
        "Outbox::emitAnchored",
        "Outbox::emitRoot",
        "Outbox::note",
        /* What runs only once for a turn or a batch. */
        "Channel::grow*",
        "Lane::serve",
        "MessageIds::newPage",
        "Meters::search",
        "Meters::timed",
        "Outbox::publish",
        "Outbox::send*",
        "OutboxLock::lockInCommon",
    };
    add(options, "-XX:CompileCommand=quiet");
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        g_ptr_array_add(options, g_strconcat("-XX:CompileCommand=dontinline,bora.bridge.", methods[i], NULL));
}

void tuning_add_options(GPtrArray *options, GPtrArray *chosen, TuningFacts facts)
{
    /* In the order in which the JVM reads them. */
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    add_variable(words, "JAVA_TOOL_OPTIONS");
    for (unsigned i = 0; i < chosen->len; i++)
        add(words, chosen->pdata[i]);
    add_variable(words, "_JAVA_OPTIONS");

    choose_collector(options, chosen, words, facts.heap_mb);
    ask_for_huge_pages(options, words);
    limit_inlining(options);
    if (facts.n_tasks <= MOST_PADDED_TASKS &&
        !has_flag(words, (const char *const[]){"RestrictContended", NULL}))
        add(options, "-XX:-RestrictContended"); /* see Contended.java */
}
