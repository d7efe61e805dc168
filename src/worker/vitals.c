#include "worker/vitals.h"

#include "base/conf.h"
#include "topology/mobility.h"

#include <math.h>

/* A longer gap between readings is a stopped process or a stepped clock, and not a busy machine. */
#define LONGEST_GAP_SECS 4
/* While tasks are opening, so that the time which that takes is known well. */
#define OPENING_PERIOD (50 * MILLISECOND)
#define LONGEST_WATCHED_OPENING (30 * SECOND)
/* While tuples flow, queues are glanced at after random pauses of up to this. At fixed times, a source with a
 * period would always be met at the same point of it. */
#define LONGEST_GLANCE_PAUSE (250 * MILLISECOND)

/* An executor's numbers in a reading, which all only grow. Each input's two follow. */
enum {
    COLUMN_CPU,
    COLUMN_DELAY,
    COLUMN_BUSY,
    COLUMN_EMITTED,
    COLUMN_TUPLES,
    COLUMN_QUEUED,
    COLUMN_HELD,
    COLUMN_INPUTS,
};

/* Before the first executor's. */
enum {
    PLACE_SEC,
    PLACE_TIME,
    PLACE_CPU,
    PLACE_GLANCES,
    PLACE_POSTS,
};

/* An executor that has tasks here. Posts are compared as bytes. */
typedef struct {
    const Executor *executor;
    uint64_t task_print; /* differs if other tasks of it are here */
    uint32_t n_tasks;
    uint32_t place;
} Post;

struct Vitals {
    const Engine *engine;
    Exertions *exertions;
    json_object *conf;
    int64_t looked_sec;
    Nanos looked_at;
    bool has_opened;
    Nanos glance_at;  /* NEVER while no tuples flow */
    int64_t *glanced; /* what the glances have added up to, in the places of the last reading */

    GMutex lock; /* for the rest */
    Nanos start_time;
    GArray *posts;
    GPtrArray *readings; /* int64_t[], oldest first */
};

Vitals *vitals_new(const Engine *engine, Exertions *exertions, json_object *conf, Nanos launched)
{
    Vitals *vitals = g_new(Vitals, 1);
    *vitals = (Vitals){engine,
                       exertions,
                       conf,
                       .looked_at = launched,
                       .glance_at = NEVER,
                       .posts = g_array_new(false, false, sizeof(Post)),
                       .readings = g_ptr_array_new_with_free_func(g_free)};
    g_mutex_init(&vitals->lock);
    return vitals;
}

void vitals_free(Vitals *vitals)
{
    g_free(vitals->glanced);
    g_array_unref(vitals->posts);
    g_ptr_array_unref(vitals->readings);
    g_mutex_clear(&vitals->lock);
    g_free(vitals);
}

/* ---- Reading ---- */

static bool are_all_open(const Engine *engine)
{
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        const Task *task = engine->tasks[id];
        if (task != NULL && !task->component->is_system && task_is_here(task) &&
            !atomic_load(&task->has_opened))
            return false;
    }
    return true;
}

/* *width becomes the size of a reading. */
static GArray *list_posts(const Engine *engine, uint32_t *width)
{
    GArray *posts = g_array_new(false, false, sizeof(Post));
    *width = PLACE_POSTS;
    for (unsigned i = 0; i < engine->executors->len; i++) {
        const Executor *executor = engine->executors->pdata[i];
        Post post = {executor, .place = *width};
        for (Task **task = executor->shards; task < executor->shards + executor->n_tasks; task++) {
            post.n_tasks += task_is_here(*task);
            post.task_print = post.task_print * 1000003 + (task_is_here(*task) ? (*task)->id : 0);
        }
        if (post.n_tasks == 0 || executor_component(executor)->is_system)
            continue;
        g_array_append_val(posts, post);
        *width += COLUMN_INPUTS + 2 * executor_component(executor)->inputs->len;
    }
    return posts;
}

static void add_task(int64_t *columns, const Task *task, Nanos now)
{
    const Component *component = task->component;
    const Meter *meter = task->meters;
    for (unsigned i = 0; i < component->streams->len; i++, meter++) {
        if (!((const Stream *)component->streams->pdata[i])->system)
            columns[COLUMN_EMITTED] += (int64_t)meter_read(meter, COUNT_EMITTED);
    }
    int64_t metered = 0;
    for (unsigned i = 0; i < component->inputs->len; i++, meter++) {
        int64_t executed = (int64_t)meter_read(meter, COUNT_EXECUTED);
        int64_t busy = (int64_t)meter_read(meter, COUNT_BUSY);
        columns[COLUMN_TUPLES] += executed;
        columns[COLUMN_INPUTS + 2 * i] += executed;
        columns[COLUMN_INPUTS + 2 * i + 1] += busy;
        metered += busy;
    }
    columns[COLUMN_BUSY] +=
        task->runs_apart ? metered + (int64_t)meter_read(meter, COUNT_BUSY) : task_served(task, now);
}

/* A tuple stays in its queue while it is served. */
static int64_t count_waiting(const Task *task)
{
    int64_t queued = (int64_t)task_queued(task);
    bool is_served = task->runs_apart || atomic_load(&task->shard.claimant) != NULL;
    return MAX(queued - is_served, 0);
}

static void glance(Vitals *vitals)
{
    vitals->glanced[PLACE_GLANCES]++;
    for (unsigned i = 0; i < vitals->posts->len; i++) {
        const Post *post = &g_array_index(vitals->posts, Post, i);
        bool is_held = false;
        for (Task **task = post->executor->shards; task < post->executor->shards + post->executor->n_tasks;
             task++) {
            vitals->glanced[post->place + COLUMN_QUEUED] += task_is_here(*task) ? count_waiting(*task) : 0;
            is_held |= task_is_here(*task) && atomic_load(&(*task)->overdrawn) > 0;
        }
        vitals->glanced[post->place + COLUMN_HELD] += is_held;
    }
}

static Nanos choose_glance(Nanos now)
{
    return now + g_random_int_range(1, LONGEST_GLANCE_PAUSE);
}

/* `before` are its columns in the last reading, or NULL. */
static void read_post(const Vitals *vitals, const Executor *executor, int64_t *columns, const int64_t *before,
                      Nanos now)
{
    bool is_working = executor_component(executor)->is_spout;
    for (uint32_t i = 0; i < executor->n_tasks; i++) {
        if (task_is_here(executor->shards[i]))
            add_task(columns, executor->shards[i], now);
        is_working |= atomic_load(&executor->shards[i]->is_entrusted);
    }
    if (executor_component(executor)->is_spout)
        columns[COLUMN_TUPLES] = columns[COLUMN_EMITTED];
    /* An idle executor costs no system call. What it uses meanwhile counts later. */
    bool is_idle = before != NULL && !is_working && columns[COLUMN_BUSY] == before[COLUMN_BUSY];
    Exertion exertion = is_idle ? (Exertion){before[COLUMN_CPU], before[COLUMN_DELAY]}
                                : exertions_of(vitals->exertions, executor);
    columns[COLUMN_CPU] = exertion.cpu;
    columns[COLUMN_DELAY] = exertion.delayed;
}

/* The last reading, if one with these posts may follow it. */
static const int64_t *find_predecessor(const Vitals *vitals, const GArray *posts, int64_t sec)
{
    const GPtrArray *readings = vitals->readings;
    const int64_t *last = readings->len > 0 ? readings->pdata[readings->len - 1] : NULL;
    bool follows =
        last != NULL && sec > last[PLACE_SEC] && sec - last[PLACE_SEC] <= LONGEST_GAP_SECS &&
        posts->len == vitals->posts->len &&
        (posts->len == 0 || memcmp(posts->data, vitals->posts->data, posts->len * sizeof(Post)) == 0);
    return follows ? last : NULL;
}

static void take_reading(Vitals *vitals, int64_t sec, Nanos now)
{
    uint32_t width;
    GArray *posts = list_posts(vitals->engine, &width);
    const int64_t *last = find_predecessor(vitals, posts, sec);
    if (last == NULL) {
        g_free(vitals->glanced);
        vitals->glanced = g_new0(int64_t, width);
    } else if (vitals->glanced[PLACE_GLANCES] == last[PLACE_GLANCES]) {
        glance(vitals);
    }
    int64_t *reading = g_memdup2(vitals->glanced, width * sizeof(int64_t));
    bool has_flowed = false;
    reading[PLACE_SEC] = sec;
    reading[PLACE_TIME] = now;
    reading[PLACE_CPU] = exertions_total_cpu(vitals->exertions, vitals->engine);
    for (unsigned i = 0; i < posts->len; i++) {
        const Post *post = &g_array_index(posts, Post, i);
        read_post(vitals, post->executor, reading + post->place, last != NULL ? last + post->place : NULL,
                  now);
        has_flowed |=
            last != NULL && reading[post->place + COLUMN_TUPLES] != last[post->place + COLUMN_TUPLES];
    }
    vitals->glance_at = has_flowed ? MIN(vitals->glance_at, choose_glance(now)) : NEVER;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&vitals->lock);
    if (last == NULL)
        g_ptr_array_set_size(vitals->readings, 0);
    else if (vitals->readings->len > VITALS_MOST_SECS)
        g_ptr_array_remove_index(vitals->readings, 0);
    g_ptr_array_add(vitals->readings, reading);
    g_array_unref(vitals->posts);
    vitals->posts = posts;
}

/* Tasks open at the first activation, and the wait for that is no part of a start. */
static void time_opening(Vitals *vitals, bool is_active, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&vitals->lock);
    if (vitals->start_time == 0 || is_active)
        vitals->start_time += now - vitals->looked_at;
    vitals->looked_at = now;
    vitals->has_opened = is_active && are_all_open(vitals->engine);
}

Nanos vitals_advance(Vitals *vitals, Nanos now, int64_t wall_ms)
{
    bool is_active = atomic_load(&vitals->engine->active);
    if (!vitals->has_opened)
        time_opening(vitals, is_active, now);
    if (now >= vitals->glance_at) {
        glance(vitals);
        vitals->glance_at = choose_glance(now);
    }
    int64_t sec = wall_ms / 1000;
    if (sec != vitals->looked_sec && vitals->looked_sec != 0 && is_active && are_all_open(vitals->engine)) {
        take_reading(vitals, sec, now);
    } else if (sec != vitals->looked_sec) {
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&vitals->lock);
        g_ptr_array_set_size(vitals->readings, 0);
        vitals->glance_at = NEVER;
    }
    vitals->looked_sec = sec;
    Nanos pause = (1000 - wall_ms % 1000) * MILLISECOND;
    bool is_opening = is_active && !vitals->has_opened && vitals->start_time < LONGEST_WATCHED_OPENING;
    return MIN(vitals->glance_at, now + (is_opening ? MIN(pause, OPENING_PERIOD) : pause));
}

/* ---- Answering ---- */

/* Some consecutive readings. */
typedef struct {
    const int64_t *const *first;
    const int64_t *const *last;
} Stretch;

static int64_t gain_of(Stretch stretch, uint32_t place)
{
    return MAX((*stretch.last)[place] - (*stretch.first)[place], 0);
}

/* The rate of one column of some posts together, times `scale`. */
static json_object *describe_series(Stretch whole, const Post *posts, size_t n_posts, uint32_t column,
                                    double scale)
{
    json_object *series = json_object_new_array();
    for (Stretch step = {whole.first, whole.first + 1}; step.last <= whole.last; step.first++, step.last++) {
        int64_t gain = 0;
        for (size_t i = 0; i < n_posts; i++)
            gain += gain_of(step, posts[i].place + column);
        int64_t value = llround((double)gain * scale / (double)MAX(gain_of(step, PLACE_TIME), 1));
        for (int64_t n = gain_of(step, PLACE_SEC); n > 0; n--)
            json_object_array_add(series, json_object_new_int64(value));
    }
    return series;
}

static json_object *describe_executor(Stretch stretch, const Post *post)
{
    const Executor *executor = post->executor;
    json_object *object = json_object_new_object();
    conf_set_int(object, "first", executor->shards[0]->id);
    conf_set_int(object, "tasks", post->n_tasks);
    conf_set_int(object, "lanes", atomic_load(&executor->n_lanes));
    conf_set_int(object, "most_lanes",
                 executor_is_elastic(executor) ? MIN(executor->lane_limit, atomic_load(&executor->n_shards))
                                               : 1);
    conf_set_string(object, "limit", atomic_load(&executor->limit));
    json_object_object_add(object, "cpu", describe_series(stretch, post, 1, COLUMN_CPU, VITALS_CORE));
    conf_set_int(object, "delay_ns", gain_of(stretch, post->place + COLUMN_DELAY));
    conf_set_int(object, "busy_ns", gain_of(stretch, post->place + COLUMN_BUSY));
    conf_set_int(object, "emitted", gain_of(stretch, post->place + COLUMN_EMITTED));
    conf_set_int(object, "queued", gain_of(stretch, post->place + COLUMN_QUEUED));
    conf_set_int(object, "held", gain_of(stretch, post->place + COLUMN_HELD));
    json_object *inputs = json_object_new_array();
    for (uint32_t i = 0; i < executor_component(executor)->inputs->len; i++) {
        json_object *pair = json_object_new_array_ext(2);
        for (uint32_t place = post->place + COLUMN_INPUTS + 2 * i, n = 0; n < 2; n++)
            json_object_array_add(pair, json_object_new_int64(gain_of(stretch, place + n)));
        json_object_array_add(inputs, pair);
    }
    json_object_object_add(object, "inputs", inputs);
    return object;
}

static json_object *describe_inputs(const Component *component)
{
    json_object *inputs = json_object_new_array();
    for (unsigned i = 0; i < component->inputs->len; i++) {
        const Subscription *input = component->inputs->pdata[i];
        json_object *object = json_object_new_object();
        conf_set_string(object, "source", input->source->id);
        conf_set_string(object, "stream", input->stream->id);
        conf_set_int(object, "grouping", input->grouping);
        json_object_array_add(inputs, object);
    }
    return inputs;
}

static json_object *describe_component(const Vitals *vitals, Stretch stretch, const Post *posts,
                                       size_t n_posts)
{
    const Component *component = executor_component(posts->executor);
    const char *why;
    json_object *object = json_object_new_object();
    conf_set_string(object, "id", component->id);
    conf_set_bool(object, "spout", component->is_spout);
    conf_set_int(object, "cycle", component->cycle);
    conf_set_int(object, "mobility", mobility_of(vitals->engine->topology, component, vitals->conf, &why));
    conf_set_string(object, "why", why);
    conf_set_int(object, "history_ms", component->protection.history_ms);
    json_object_object_add(object, "inputs", describe_inputs(component));
    json_object_object_add(object, "tuples", describe_series(stretch, posts, n_posts, COLUMN_TUPLES, SECOND));
    json_object *executors = json_object_new_array();
    for (size_t i = 0; i < n_posts; i++)
        json_object_array_add(executors, describe_executor(stretch, &posts[i]));
    json_object_object_add(object, "executors", executors);
    return object;
}

static json_object *describe_components(const Vitals *vitals, Stretch stretch)
{
    json_object *components = json_object_new_array();
    const Post *posts = (const Post *)(void *)vitals->posts->data;
    for (unsigned first = 0, end = 0; first < vitals->posts->len; first = end) {
        while (end < vitals->posts->len &&
               executor_component(posts[end].executor) == executor_component(posts[first].executor))
            end++;
        json_object_array_add(components, describe_component(vitals, stretch, posts + first, end - first));
    }
    return components;
}

json_object *vitals_describe(Vitals *vitals, int secs)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&vitals->lock);
    json_object *answer = json_object_new_object();
    conf_set_int(answer, "secs", 0);
    if (vitals->readings->len < 2)
        return answer;
    const int64_t *const *oldest = (const int64_t *const *)vitals->readings->pdata;
    Stretch stretch = {oldest + vitals->readings->len - 2, oldest + vitals->readings->len - 1};
    while (stretch.first > oldest && gain_of(stretch, PLACE_SEC) < secs)
        stretch.first--;
    conf_set_int(answer, "secs", gain_of(stretch, PLACE_SEC));
    conf_set_int(answer, "span_ns", gain_of(stretch, PLACE_TIME));
    conf_set_int(answer, "last_sec", (*stretch.last)[PLACE_SEC]);
    conf_set_int(answer, "glances", gain_of(stretch, PLACE_GLANCES));
    conf_set_int(answer, "start_ns", vitals->start_time);
    conf_set_bool(answer, "may_move", conf_bool(vitals->conf, MOBILITY_SWITCH_KEY, true));
    json_object_object_add(answer, "cpu", describe_series(stretch, &(Post){0}, 1, PLACE_CPU, VITALS_CORE));
    json_object_object_add(answer, "components", describe_components(vitals, stretch));
    return answer;
}
