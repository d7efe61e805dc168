#include "host/jvm/tuning.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The parallel collector stops everything to compact the heap, which beyond this would take seconds. */
#define LARGEST_PARALLEL_HEAP ((uint64_t)2 << 30)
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

static uint64_t parse_size(const char *text)
{
    static const char units[] = "kmgt";
    char *end = NULL;
    uint64_t size = g_ascii_strtoull(text, &end, 10);
    const char *unit = *end != '\0' ? strchr(units, g_ascii_tolower(*end)) : NULL;
    int shift = unit != NULL ? 10 * (int)(unit - units + 1) : 0;
    return size > 0 && size <= UINT64_MAX >> shift ? size << shift : UINT64_MAX;
}

/* UINT64_MAX if that is left to the JVM. */
static uint64_t heap_limit(const GPtrArray *words)
{
    static const char *const flags[] = {"-Xmx", "-XX:MaxHeapSize="};
    uint64_t limit = UINT64_MAX;
    for (unsigned i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        for (size_t flag = 0; flag < G_N_ELEMENTS(flags); flag++) {
            if (g_str_has_prefix(word, flags[flag]))
                limit = parse_size(word + strlen(flags[flag]));
        }
    }
    return limit;
}

/* ---- What Bora adds ---- */

/* G1 makes each store of a tuple's value pay for its short pauses, and a small heap's are short anyway. */
static void choose_collector(GPtrArray *options, const GPtrArray *words)
{
    static const char *const collector[] = {"GC",        "G1",          "NewSize",        "NewRatio",
                                            "OldSize",   "Survivor",    "Tenuring",       "Occupancy",
                                            "FreeRatio", "StringDedup", "AggressiveHeap", NULL};
    if (has_flag(words, collector) || heap_limit(words) > LARGEST_PARALLEL_HEAP)
        return;
    add(options, "-XX:+UseParallelGC");
    /* Lasting objects may then fill 7/8 of the heap, about as under G1, and not only 2/3. */
    add(options, "-XX:NewRatio=7");
    /* Otherwise loading a topology's classes would cause full collections. */
    add(options, "-XX:MetaspaceSize=128m");
}

/* Tuples are allocated all through the young generation, which in small pages overflows the TLB. Where the
 * kernel gives huge pages always or never, the flag could only draw a warning. */
static void ask_for_huge_pages(GPtrArray *options, const GPtrArray *words)
{
    static const char *const pages[] = {"LargePage", "Huge", "UseSHM", NULL};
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

void tuning_add_options(GPtrArray *options, const GPtrArray *chosen)
{
    /* In the order in which the JVM reads them. */
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    add_variable(words, "JAVA_TOOL_OPTIONS");
    for (unsigned i = 0; i < chosen->len; i++)
        add(words, chosen->pdata[i]);
    add_variable(words, "_JAVA_OPTIONS");

    choose_collector(options, words);
    ask_for_huge_pages(options, words);
    limit_inlining(options);
    add(options, "-XX:-RestrictContended"); /* see Contended.java */
}
