#include "supervisor/statistics.h"

#include "base/clock.h"
#include "base/conf.h"
#include "base/error.h"

static const char *const window_names[WINDOW_KINDS] = {"600", "10800", "86400", ":all-time"};

struct Statistics {
    const Topology *topology;
    double *spans_ms;            /* by task: how much of the last 10 minutes its worker has lived */
    GArray **rows[WINDOW_KINDS]; /* StreamCounts, by task; NULL for one that has counted nothing */
};

const char *window_name(Window window)
{
    return window_names[window];
}

bool window_parse(const char *name, Window *window, GError **error)
{
    for (*window = 0; *window < WINDOW_KINDS; (*window)++) {
        if (g_str_equal(name, window_names[*window]))
            return true;
    }
    return error_set(error, ERROR_INVALID, "there is no window '%s': choose 600, 10800, 86400 or :all-time",
                     name);
}

static double ratio(double amount, double among)
{
    return among > 0 ? amount / among : 0;
}

double counts_execute_ms(const Counts *counts)
{
    return ratio(counts->busy_ms, (double)counts->executed);
}

double counts_latency_ms(const Counts *counts)
{
    return ratio(counts->weighted_latency_ms, (double)counts->latency_weight);
}

static void add(Counts *sum, const Counts *counts)
{
    sum->emitted += counts->emitted;
    sum->transferred += counts->transferred;
    sum->executed += counts->executed;
    sum->acked += counts->acked;
    sum->failed += counts->failed;
    sum->busy_ms += counts->busy_ms;
    sum->weighted_latency_ms += counts->weighted_latency_ms;
    sum->latency_weight += counts->latency_weight;
}

/* ---- Reading the answer ---- */

static int64_t read_count(json_object *object, const char *key)
{
    return json_object_get_int64(json_object_object_get(object, key));
}

static double read_ms(json_object *object, const char *key)
{
    return (double)read_count(object, key) / MILLISECOND;
}

static Counts read_counts(json_object *row, bool is_spout)
{
    Counts counts = {
        .emitted = read_count(row, "emitted"),
        .transferred = read_count(row, "transferred"),
        .executed = read_count(row, "executed"),
        .acked = read_count(row, "acked"),
        .failed = read_count(row, "failed"),
        .busy_ms = read_ms(row, "busy_ns"),
    };
    double latency_ms = ratio(read_ms(row, "latency_ns"), (double)read_count(row, "latency_samples"));
    counts.latency_weight = is_spout ? counts.acked : counts.executed;
    counts.weighted_latency_ms = latency_ms * (double)counts.latency_weight;
    return counts;
}

/* Gives the row the topology's own copies of its names, which outlast the answer and compare by address. */
static bool name_row(StreamCounts *named, const Topology *topology, const Component *component,
                     json_object *row)
{
    const char *source_id = conf_string(row, "source", NULL);
    const Component *source = source_id != NULL ? topology_component(topology, source_id) : component;
    const Stream *stream = source != NULL ? component_stream(source, conf_string(row, "stream", "")) : NULL;
    if (stream == NULL || (source_id != NULL && component->is_spout))
        return false;
    named->source = source_id != NULL ? source->id : NULL;
    named->stream = stream->id;
    return true;
}

static GArray *new_rows(void)
{
    return g_array_new(false, false, sizeof(StreamCounts));
}

/* Whether each task is among the executors. The caller frees it. */
static bool *mark_tasks(const Topology *topology, const GArray *executors)
{
    bool *marks = g_new0(bool, topology->n_tasks + 1);
    for (unsigned i = 0; i < executors->len; i++) {
        TaskRange tasks = g_array_index(executors, TaskRange, i);
        for (uint32_t task = tasks.first; task < tasks.first + tasks.count && task <= topology->n_tasks;
             task++)
            marks[task] = true;
    }
    return marks;
}

static void read_row(Statistics *statistics, Window window, json_object *row, const bool *wanted,
                     double span_ms)
{
    uint32_t task = (uint32_t)conf_int(row, "task", 0);
    const Component *component = topology_component_of_task(statistics->topology, task);
    StreamCounts named;
    if (component == NULL || (wanted != NULL && !wanted[task]) ||
        !name_row(&named, statistics->topology, component, row))
        return;
    if (window == WINDOW_10_MINUTES)
        statistics->spans_ms[task] = span_ms;
    named.counts = read_counts(row, component->is_spout);
    if (statistics->rows[window][task] == NULL)
        statistics->rows[window][task] = new_rows();
    g_array_append_val(statistics->rows[window][task], named);
}

void statistics_add(Statistics *statistics, json_object *answer, const GArray *executors)
{
    g_autofree bool *wanted = executors != NULL ? mark_tasks(statistics->topology, executors) : NULL;
    for (Window window = 0; window < WINDOW_KINDS; window++) {
        json_object *part =
            json_object_object_get(json_object_object_get(answer, "windows"), window_name(window));
        json_object *rows = json_object_object_get(part, "rows");
        for (size_t i = 0; i < conf_length(rows); i++)
            read_row(statistics, window, json_object_array_get_idx(rows, i), wanted,
                     read_ms(part, "span_ns"));
    }
}

Statistics *statistics_new(const Topology *topology, json_object *answer)
{
    Statistics *statistics = g_new(Statistics, 1);
    statistics->topology = topology;
    statistics->spans_ms = g_new0(double, topology->n_tasks + 1);
    for (Window window = 0; window < WINDOW_KINDS; window++)
        statistics->rows[window] = g_new0(GArray *, topology->n_tasks + 1);
    statistics_add(statistics, answer, NULL);
    return statistics;
}

void statistics_free(Statistics *statistics)
{
    for (Window window = 0; window < WINDOW_KINDS; window++) {
        for (uint32_t task = 1; task <= statistics->topology->n_tasks; task++)
            g_clear_pointer(&statistics->rows[window][task], g_array_unref);
        g_free(statistics->rows[window]);
    }
    g_free(statistics->spans_ms);
    g_free(statistics);
}

/* ---- Adding up ---- */

Scope scope_of_component(const Component *component)
{
    return (Scope){component, 0, component->n_executors};
}

Scope scope_of_executor(const Component *component, uint32_t executor)
{
    return (Scope){component, executor, 1};
}

static void merge(GArray *streams, const StreamCounts *row)
{
    for (unsigned i = 0; i < streams->len; i++) {
        StreamCounts *known = &g_array_index(streams, StreamCounts, i);
        if (known->source == row->source && known->stream == row->stream) {
            add(&known->counts, &row->counts);
            return;
        }
    }
    g_array_append_vals(streams, row, 1);
}

static void merge_tasks(GArray *streams, GArray *const *rows_by_task, TaskRange tasks)
{
    for (uint32_t task = tasks.first; task < tasks.first + tasks.count; task++) {
        for (unsigned i = 0; rows_by_task[task] != NULL && i < rows_by_task[task]->len; i++)
            merge(streams, &g_array_index(rows_by_task[task], StreamCounts, i));
    }
}

GArray *statistics_by_stream(const Statistics *statistics, Scope scope, Window window)
{
    GArray *streams = new_rows();
    for (unsigned i = 0; i < scope.component->streams->len; i++) {
        const Stream *stream = scope.component->streams->pdata[i];
        if (!stream->system && !scope.component->is_system)
            g_array_append_vals(streams, &(StreamCounts){.stream = stream->id}, 1);
    }
    for (uint32_t i = 0; i < scope.n_executors; i++)
        merge_tasks(streams, statistics->rows[window],
                    component_executor(scope.component, scope.first_executor + i));
    return streams;
}

Counts statistics_total(const Statistics *statistics, Scope scope, Window window)
{
    g_autoptr(GArray) streams = statistics_by_stream(statistics, scope, window);
    Counts total = {0};
    for (unsigned i = 0; i < streams->len; i++)
        add(&total, &g_array_index(streams, StreamCounts, i).counts);
    return total;
}

/* 0 if none of the tasks has counted anything. */
static double span_of(const Statistics *statistics, TaskRange tasks)
{
    double span_ms = 0;
    for (uint32_t task = tasks.first; task < tasks.first + tasks.count; task++)
        span_ms = MAX(span_ms, statistics->spans_ms[task]);
    return span_ms;
}

double statistics_capacity(const Statistics *statistics, Scope scope)
{
    double busiest = 0;
    for (uint32_t i = scope.first_executor; i < scope.first_executor + scope.n_executors; i++) {
        Counts counts =
            statistics_total(statistics, scope_of_executor(scope.component, i), WINDOW_10_MINUTES);
        double share = ratio(counts.busy_ms, span_of(statistics, component_executor(scope.component, i)));
        busiest = MAX(busiest, share);
    }
    return busiest;
}

Counts statistics_of_topology(const Statistics *statistics, Window window)
{
    Counts total = {0};
    for (unsigned i = 0; i < statistics->topology->components->len; i++) {
        const Component *component = statistics->topology->components->pdata[i];
        Counts own = statistics_total(statistics, scope_of_component(component), window);
        add(&total,
            component->is_spout ? &own : &(Counts){.emitted = own.emitted, .transferred = own.transferred});
    }
    return total;
}
