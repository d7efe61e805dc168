#include "web/exposition.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    const char *name;
    const char *heading;
} families[METRIC_COUNT] = {
#define METRIC(id, name, type, help) {name, "# HELP " name " " help "\n# TYPE " name " " #type "\n"},
#include "web/metrics.def"
#undef METRIC
};

/* Each is an edge of the engine's buckets, so the counts are exact. */
static const struct {
    Nanos edge;
    const char *text;
} bounds[] = {
    {MICROSECOND, "1e-06"},        {10 * MICROSECOND, "1e-05"},
    {100 * MICROSECOND, "0.0001"}, {500 * MICROSECOND, "0.0005"},
    {MILLISECOND, "0.001"},        {2500 * MICROSECOND, "0.0025"},
    {5 * MILLISECOND, "0.005"},    {10 * MILLISECOND, "0.01"},
    {25 * MILLISECOND, "0.025"},   {50 * MILLISECOND, "0.05"},
    {100 * MILLISECOND, "0.1"},    {250 * MILLISECOND, "0.25"},
    {500 * MILLISECOND, "0.5"},    {SECOND, "1"},
    {2500 * MILLISECOND, "2.5"},   {5 * SECOND, "5"},
    {10 * SECOND, "10"},           {25 * SECOND, "25"},
    {100 * SECOND, "100"},         {NEVER, "+Inf"},
};

char *labels_with(const char *labels, const char *name, const char *value)
{
    GString *text = g_string_new(labels);
    g_string_append(text, *labels != '\0' ? "," : "");
    g_string_append(text, name);
    g_string_append(text, "=\"");
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    for (const char *next = valid; *next != '\0'; next++) {
        if (*next == '"' || *next == '\\' || *next == '\n')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *next == '\n' ? 'n' : *next);
    }
    g_string_append_c(text, '"');
    return g_string_free(text, false);
}

char *labels_with_number(const char *labels, const char *name, int64_t value)
{
    char digits[24];
    g_snprintf(digits, sizeof digits, "%" PRId64, value);
    return labels_with(labels, name, digits);
}

static void append_value(GString *text, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (fabs(value) < 0x1p63 && value == trunc(value))
        g_snprintf(digits, sizeof digits, "%" PRId64, (int64_t)value);
    else
        g_ascii_formatd(digits, sizeof digits, "%.15g", value);
    g_string_append(text, digits);
}

void expose_part(Exposition *page, Metric metric, const char *suffix, const char *labels, double value)
{
    if (page->families[metric] == NULL)
        page->families[metric] = g_string_new(families[metric].heading);
    GString *text = page->families[metric];
    g_string_append(text, families[metric].name);
    g_string_append(text, suffix);
    if (*labels != '\0') {
        g_string_append_c(text, '{');
        g_string_append(text, labels);
        g_string_append_c(text, '}');
    }
    g_string_append_c(text, ' ');
    append_value(text, value);
    g_string_append_c(text, '\n');
}

void expose(Exposition *page, Metric metric, const char *labels, double value)
{
    expose_part(page, metric, "", labels, value);
}

void expose_latencies(Exposition *page, Metric metric, const char *labels, const Latencies *latencies,
                      Nanos sum)
{
    uint64_t count = 0;
    unsigned bucket = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        for (; bucket < LATENCY_BUCKETS && latency_edge(bucket + 1) <= bounds[i].edge; bucket++)
            count += latencies->counts[bucket];
        g_autofree char *bounded = labels_with(labels, "le", bounds[i].text);
        expose_part(page, metric, "_bucket", bounded, (double)count);
    }
    expose_part(page, metric, "_sum", labels, (double)sum / SECOND);
    expose_part(page, metric, "_count", labels, (double)count);
}

GString *exposition_finish(Exposition *page)
{
    GString *text = g_string_new(NULL);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        GString *family = g_steal_pointer(&page->families[metric]);
        if (family != NULL) {
            g_string_append_len(text, family->str, (gssize)family->len);
            g_string_free(family, true);
        }
    }
    return text;
}
