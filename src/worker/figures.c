#include "worker/figures.h"

#include "engine/sieve.h"
#include "worker/timeline.h"

static const int window_seconds[] = {600, 10800, 86400};
#define N_WINDOWS G_N_ELEMENTS(window_seconds)

static const char *const count_names[COUNT_KINDS] = {
    [COUNT_EMITTED] = "emitted",    [COUNT_TRANSFERRED] = "transferred",
    [COUNT_ACKED] = "acked",        [COUNT_FAILED] = "failed",
    [COUNT_LATENCY] = "latency_ns", [COUNT_LATENCY_SAMPLES] = "latency_samples",
    [COUNT_EXECUTED] = "executed",  [COUNT_BUSY] = "busy_ns",
};

/* A meter that Storm has a name for. */
typedef struct {
    const Meter *meter;
    uint32_t task;
    const char *source; /* NULL for an output */
    const char *stream;
} Gauge;

typedef uint64_t Reading[COUNT_KINDS];

/* Of a component's tasks together. */
typedef struct {
    Nanos served;
    Nanos pressed;
    Nanos capped;
} Times;

struct Figures {
    Engine *engine;
    Nanos started;
    GArray *gauges; /* a snapshot has a Reading for each */
    GBytes *zeros;

    GMutex lock;  /* for the rest */
    Times *times; /* by component: as last reported */
    Timeline timelines[N_WINDOWS];
};

static void add_gauges(GArray *gauges, const Task *task)
{
    const Component *component = task->component;
    const Meter *meter = task->meters;
    for (unsigned i = 0; i < component->streams->len; i++, meter++) {
        const Stream *stream = component->streams->pdata[i];
        if (!stream->system)
            g_array_append_vals(gauges, &(Gauge){meter, task->id, NULL, stream->id}, 1);
    }
    for (unsigned i = 0; i < component->inputs->len; i++, meter++) {
        const Subscription *input = component->inputs->pdata[i];
        g_array_append_vals(gauges, &(Gauge){meter, task->id, input->source->id, input->stream->id}, 1);
    }
    if (!component->is_spout && task->tick_period > 0)
        g_array_append_vals(gauges, &(Gauge){meter, task->id, "__system", "__tick"}, 1);
}

Figures *figures_new(Engine *engine, Nanos now)
{
    Figures *figures = g_new(Figures, 1);
    *figures =
        (Figures){.engine = engine, .started = now, .gauges = g_array_new(false, false, sizeof(Gauge))};
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        if (engine->tasks[id] != NULL && !engine->tasks[id]->is_remote)
            add_gauges(figures->gauges, engine->tasks[id]);
    }
    figures->zeros =
        g_bytes_new_take(g_new0(Reading, figures->gauges->len), figures->gauges->len * sizeof(Reading));
    figures->times = g_new0(Times, engine->topology->components->len);
    g_mutex_init(&figures->lock);
    for (size_t i = 0; i < N_WINDOWS; i++)
        timeline_init(&figures->timelines[i], window_seconds[i] * SECOND, (Snapshot){now, figures->zeros});
    return figures;
}

void figures_free(Figures *figures)
{
    for (size_t i = 0; i < N_WINDOWS; i++)
        timeline_clear(&figures->timelines[i]);
    g_free(figures->times);
    g_mutex_clear(&figures->lock);
    g_bytes_unref(figures->zeros);
    g_array_unref(figures->gauges);
    g_free(figures);
}

/* Windows */

static GBytes *read_gauges(const Figures *figures)
{
    Reading *readings = g_new(Reading, figures->gauges->len);
    for (unsigned i = 0; i < figures->gauges->len; i++) {
        for (Count count = 0; count < COUNT_KINDS; count++)
            readings[i][count] = meter_read(g_array_index(figures->gauges, Gauge, i).meter, count);
    }
    return g_bytes_new_take(readings, figures->gauges->len * sizeof(Reading));
}

void figures_advance(Figures *figures, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&figures->lock);
    g_autoptr(GBytes) counts = NULL;
    for (size_t i = 0; i < N_WINDOWS; i++) {
        if (!timeline_is_due(&figures->timelines[i], now))
            continue;
        if (counts == NULL)
            counts = read_gauges(figures);
        timeline_add(&figures->timelines[i], (Snapshot){now, counts});
    }
}

static json_object *describe_counts(const Reading counts)
{
    json_object *object = json_object_new_object();
    for (Count count = 0; count < COUNT_KINDS; count++)
        conf_set_int(object, count_names[count], (int64_t)counts[count]);
    return object;
}

static json_object *describe_window(const Figures *figures, Snapshot start, Snapshot end)
{
    const uint64_t *before = g_bytes_get_data(start.counts, NULL);
    const uint64_t *after = g_bytes_get_data(end.counts, NULL);
    json_object *rows = json_object_new_array();
    for (unsigned i = 0; i < figures->gauges->len; i++) {
        Reading gain;
        uint64_t any = 0;
        for (Count count = 0; count < COUNT_KINDS; count++)
            any |= gain[count] = *after++ - *before++;
        if (any == 0)
            continue;
        const Gauge *gauge = &g_array_index(figures->gauges, Gauge, i);
        json_object *row = describe_counts(gain);
        conf_set_int(row, "task", gauge->task);
        conf_set_string(row, "stream", gauge->stream);
        if (gauge->source != NULL)
            conf_set_string(row, "source", gauge->source);
        json_object_array_add(rows, row);
    }
    json_object *window = json_object_new_object();
    conf_set_int(window, "span_ns", end.time - start.time);
    json_object_object_add(window, "rows", rows);
    return window;
}

static json_object *new_answer(const Figures *figures, Nanos now, const char *key, json_object *value)
{
    json_object *answer = json_object_new_object();
    conf_set_int(answer, "uptime_ns", now - figures->started);
    json_object_object_add(answer, key, value);
    return answer;
}

json_object *figures_of_streams(Figures *figures, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&figures->lock);
    g_autoptr(GBytes) counts = read_gauges(figures);
    Snapshot end = {now, counts};
    json_object *windows = json_object_new_object();
    for (size_t i = 0; i < N_WINDOWS; i++) {
        g_autofree char *name = g_strdup_printf("%d", window_seconds[i]);
        json_object_object_add(windows, name,
                               describe_window(figures, timeline_start(&figures->timelines[i], now), end));
    }
    json_object_object_add(windows, ":all-time",
                           describe_window(figures, (Snapshot){figures->started, figures->zeros}, end));
    return new_answer(figures, now, "windows", windows);
}

/* Components */

typedef struct {
    uint32_t tasks;
    uint32_t executors;
    bool is_elastic;
    uint32_t lanes;
    uint64_t moves;
    const char *limit;
    Reading counts;
    Latencies latencies;
    uint64_t shed;
    uint64_t pending;
    uint64_t queued;
    uint64_t capacity;
    uint32_t held;
    uint64_t errors;
    Times times;
    bool runs_apart;
    Restarts restarts;
    json_object *measures;
} Totals;

static void add_executor(Totals *totals, const Executor *executor)
{
    const char *limit = atomic_load(&executor->limit);
    totals->executors++;
    totals->is_elastic |= executor_is_elastic(executor);
    totals->lanes += atomic_load(&executor->n_lanes);
    totals->moves += atomic_load(&executor->n_moves);
    totals->limit = limit[0] != '\0' ? limit : totals->limit;
}

static void add_task(Totals *totals, Task *task, Nanos now)
{
    totals->tasks++;
    if (task == task_executor(task)->shards[0])
        add_executor(totals, task_executor(task));
    uint32_t rest = meter_of_rest(task->component);
    const GPtrArray *streams = task->component->streams;
    for (uint32_t i = 0; i < rest; i++) {
        if (i < streams->len && ((const Stream *)streams->pdata[i])->system)
            continue;
        for (Count count = 0; count < COUNT_KINDS; count++)
            totals->counts[count] += meter_read(&task->meters[i], count);
    }
    totals->counts[COUNT_BUSY] += meter_read(&task->meters[rest], COUNT_BUSY);
    if (task->component->is_spout)
        totals->counts[COUNT_FAILED] += meter_read(&task->meters[rest], COUNT_FAILED);
    histogram_read(task->latencies, &totals->latencies);
    totals->shed += task->sieve != NULL ? sieve_count_dropped(task->sieve) : 0;
    totals->pending += atomic_load(&task->pending);
    totals->queued += task_queued(task);
    totals->capacity += task->capacity;
    totals->held += atomic_load(&task->overdrawn) > 0;
    totals->errors += atomic_load(&task->errors);
    totals->times.served += task_served(task, now);
    totals->times.pressed += stopwatch_read(&task->stalls[STALL_BACKPRESSURE], now);
    totals->times.capped += stopwatch_read(&task->stalls[STALL_MAX_PENDING], now);
    totals->runs_apart = task->runs_apart;
    task_add_measures(task, totals->measures);

    Restarts own = task_restarts(task);
    totals->restarts.count += own.count;
    if (own.count > 0 && own.looping_until >= totals->restarts.looping_until) {
        g_free(totals->restarts.cause);
        totals->restarts.cause = g_steal_pointer(&own.cause);
        totals->restarts.looping_until = own.looping_until;
    }
    g_free(own.cause);
}

/* A stopwatch that is read while it runs may then be stopped at an earlier time. To whoever takes rates, even
 * so small a fall would look like a restart. */
static Times never_less(Figures *figures, const Component *component, Times times)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&figures->lock);
    Times *last = &figures->times[component->index];
    *last = (Times){MAX(last->served, times.served), MAX(last->pressed, times.pressed),
                    MAX(last->capped, times.capped)};
    return *last;
}

static json_object *describe_component(Figures *figures, const Component *component, Nanos now)
{
    g_autoptr(json_object) measures = json_object_new_object();
    Totals totals = {.limit = "", .measures = measures};
    for (uint32_t i = 0; i < component->n_tasks; i++) {
        Task *task = figures->engine->tasks[component->first_task + i];
        if (task_is_here(task))
            add_task(&totals, task, now);
    }

    json_object *object = describe_counts(totals.counts);
    g_autofree char *latencies = latencies_text(&totals.latencies);
    conf_set_string(object, "latencies", latencies);
    conf_set_string(object, "id", component->id);
    conf_set_bool(object, "spout", component->is_spout);
    conf_set_int(object, "tasks", totals.tasks);
    conf_set_int(object, "executors", totals.executors);
    conf_set_bool(object, "elastic", totals.is_elastic);
    conf_set_int(object, "lanes", totals.lanes);
    conf_set_int(object, "moves", (int64_t)totals.moves);
    conf_set_string(object, "limit", totals.limit);
    conf_set_int(object, "pending", (int64_t)totals.pending);
    conf_set_int(object, "queued", (int64_t)totals.queued);
    conf_set_int(object, "capacity", (int64_t)totals.capacity);
    conf_set_int(object, "held", totals.held);
    conf_set_int(object, "errors", (int64_t)totals.errors);
    if (figures->engine->topology->latency_bound > 0 && !component->is_spout)
        conf_set_int(object, "shed", (int64_t)totals.shed);
    Times times = never_less(figures, component, totals.times);
    if (component->is_spout) {
        conf_set_int(object, "pressed_ns", times.pressed);
        conf_set_int(object, "capped_ns", times.capped);
    }
    conf_set_bool(object, "apart", totals.runs_apart);
    if (!totals.runs_apart)
        conf_set_int(object, "served_ns", times.served);
    conf_set_int(object, "restarts", totals.restarts.count);
    if (json_object_object_length(measures) > 0)
        json_object_object_add(object, "metrics", json_object_get(measures));
    if (totals.restarts.count > 0) {
        conf_set_string(object, "failure", totals.restarts.cause);
        conf_set_bool(object, "looping", now < totals.restarts.looping_until);
    }
    g_free(totals.restarts.cause);
    return object;
}

json_object *figures_of_components(Figures *figures, Nanos now)
{
    const GPtrArray *components = figures->engine->topology->components;
    json_object *list = json_object_new_array();
    for (unsigned i = 0; i < components->len; i++) {
        const Component *component = components->pdata[i];
        if (!component->is_system && engine_count_here(figures->engine, component) > 0)
            json_object_array_add(list, describe_component(figures, component, now));
    }
    json_object *answer = new_answer(figures, now, "components", list);
    if (figures->engine->topology->recovers)
        conf_set_bool(answer, "recovers", true);
    return answer;
}
