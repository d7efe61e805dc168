#include "web/history.h"

#include <math.h>

static const char *const columns[] = {
    "per_second",     "acked_per_second", "failed_per_second",
    "latency_p50_ms", "latency_p95_ms",   "latency_p99_ms",
    "busy",           "waiting",          "lanes",
    "moves",
};

typedef struct {
    int64_t time_ms;
    float values[G_N_ELEMENTS(columns)]; /* NAN where there is none */
} Point;

struct History {
    GArray *points[TIER_KINDS]; /* each grows into a ring */
    size_t n_added[TIER_KINDS];
};

int64_t tier_step_ms(Tier tier)
{
    static const int64_t steps[] = {[TIER_MINUTES] = 1000, [TIER_HOUR] = 10000, [TIER_DAY] = 240000};
    return steps[tier];
}

History *history_new(void)
{
    History *history = g_new0(History, 1);
    for (Tier tier = 0; tier < TIER_KINDS; tier++)
        history->points[tier] = g_array_new(false, false, sizeof(Point));
    return history;
}

void history_free(History *history)
{
    for (Tier tier = 0; tier < TIER_KINDS; tier++)
        g_array_unref(history->points[tier]);
    g_free(history);
}

void history_add(History *history, Tier tier, int64_t time_ms, json_object *figures)
{
    GArray *points = history->points[tier];
    g_array_set_size(points, MIN(points->len + 1, HISTORY_POINTS));
    Point *point = &g_array_index(points, Point, history->n_added[tier]++ % HISTORY_POINTS);
    point->time_ms = time_ms;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        json_object *value = json_object_object_get(figures, columns[i]);
        point->values[i] = value != NULL ? (float)json_object_get_double(value) : NAN;
    }
}

static json_object *describe_value(float value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(value)
               ? json_object_new_double_s(value, g_ascii_formatd(text, sizeof text, "%.6g", value))
               : NULL;
}

static json_object *add_list(json_object *object, const char *key)
{
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

json_object *history_describe(const History *history, Tier tier, int64_t since_ms)
{
    json_object *object = json_object_new_object();
    json_object *times = add_list(object, "time_ms"), *lists[G_N_ELEMENTS(columns)];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        lists[i] = add_list(object, columns[i]);
    const GArray *points = history->points[tier];
    for (size_t number = history->n_added[tier] - points->len; number < history->n_added[tier]; number++) {
        const Point *point = &g_array_index(points, Point, number % HISTORY_POINTS);
        if (point->time_ms <= since_ms)
            continue;
        json_object_array_add(times, json_object_new_int64(point->time_ms));
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
            json_object_array_add(lists[i], describe_value(point->values[i]));
    }
    return object;
}
