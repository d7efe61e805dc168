#include "policy/critical_path.h"

#include <math.h>

/* When a tuple leaves an executor at the latest, or reaches the network from it. */
typedef struct {
    double secs; /* -INFINITY for none */
    uint32_t executor;
} Exit;

/* All that a subscriber needs to know of a component's executors. If it is on the machine of `first`, the
 * latest tuple from elsewhere is that of `second`. */
typedef struct {
    Exit latest;
    Exit first;
    Exit second;
} Exits;

struct Course {
    const Scene *scene;
    const SceneTopology *topology;
    GArray *order;         /* the components that have tuples, each before all that feed it */
    GArray *edges;         /* SceneEdge, with no cycle, by target */
    uint32_t *first_edges; /* these two by component, with one more for the end */
    uint32_t *first_executors;

    /* Of the latest search. */
    Exits *exits;       /* by component */
    PathStep *arrivals; /* by executor: the one before it */
};

/* ---- The graph ---- */

/* Each cycle becomes a chain of its components, which is entered at its head and left at its tail. */
static void unroll(Course *course, const bool *has_tuples)
{
    const SceneTopology *topology = course->topology;
    g_autofree uint32_t *heads = g_new(uint32_t, topology->n_components);
    g_autofree uint32_t *tails = g_new(uint32_t, topology->n_components); /* by head */
    g_autoptr(GHashTable) heads_by_cycle = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < topology->n_components; i++) {
        void *cycle = GUINT_TO_POINTER(has_tuples[i] ? topology->components[i].cycle : 0), *head;
        heads[i] = tails[i] = i;
        if (cycle != NULL && g_hash_table_lookup_extended(heads_by_cycle, cycle, NULL, &head)) {
            heads[i] = GPOINTER_TO_UINT(head);
            g_array_append_vals(course->edges, &(SceneEdge){.source = tails[heads[i]], .target = i}, 1);
            tails[heads[i]] = i;
        } else if (cycle != NULL) {
            g_hash_table_insert(heads_by_cycle, cycle, GUINT_TO_POINTER(i));
        }
    }
    for (const SceneEdge *edge = topology->edges; edge < topology->edges + topology->n_edges; edge++) {
        if (has_tuples[edge->source] && has_tuples[edge->target] &&
            heads[edge->source] != heads[edge->target])
            g_array_append_vals(course->edges,
                                &(SceneEdge){tails[heads[edge->source]], heads[edge->target], edge->is_local},
                                1);
    }
}

static int compare_targets(const void *one, const void *other)
{
    return (int)((const SceneEdge *)one)->target - (int)((const SceneEdge *)other)->target;
}

/* From the sinks backwards. */
static void sort_components(Course *course, const bool *has_tuples)
{
    uint32_t n_components = course->topology->n_components;
    g_autofree uint32_t *n_outputs = g_new0(uint32_t, n_components);
    for (unsigned i = 0; i < course->edges->len; i++)
        n_outputs[g_array_index(course->edges, SceneEdge, i).source]++;
    for (uint32_t i = 0; i < n_components; i++) {
        if (has_tuples[i] && n_outputs[i] == 0)
            g_array_append_val(course->order, i);
    }
    for (unsigned next = 0; next < course->order->len; next++) {
        uint32_t target = g_array_index(course->order, uint32_t, next);
        for (uint32_t i = course->first_edges[target]; i < course->first_edges[target + 1]; i++) {
            uint32_t source = g_array_index(course->edges, SceneEdge, i).source;
            if (--n_outputs[source] == 0)
                g_array_append_val(course->order, source);
        }
    }
}

Course *course_new(const Scene *scene, const SceneTopology *topology)
{
    uint32_t n_components = topology->n_components;
    Course *course = g_new(Course, 1);
    *course = (Course){scene,
                       topology,
                       g_array_new(false, false, sizeof(uint32_t)),
                       g_array_new(false, false, sizeof(SceneEdge)),
                       g_new0(uint32_t, n_components + 1),
                       g_new0(uint32_t, n_components + 1),
                       g_new0(Exits, n_components),
                       g_new0(PathStep, topology->n_executors)};
    g_autofree bool *has_tuples = g_new0(bool, n_components);
    for (uint32_t i = 0; i < topology->n_executors; i++) {
        has_tuples[topology->executors[i].component] |= topology->executors[i].rate > 0;
        course->first_executors[topology->executors[i].component + 1]++;
    }
    unroll(course, has_tuples);
    g_array_sort(course->edges, compare_targets);
    for (unsigned i = 0; i < course->edges->len; i++)
        course->first_edges[g_array_index(course->edges, SceneEdge, i).target + 1]++;
    for (uint32_t i = 0; i < n_components; i++) {
        course->first_edges[i + 1] += course->first_edges[i];
        course->first_executors[i + 1] += course->first_executors[i];
    }
    sort_components(course, has_tuples);
    return course;
}

void course_free(Course *course)
{
    g_array_unref(course->order);
    g_array_unref(course->edges);
    g_free(course->first_edges);
    g_free(course->first_executors);
    g_free(course->exits);
    g_free(course->arrivals);
    g_free(course);
}

/* ---- A search ---- */

static double access_of(const Course *course, uint32_t machine)
{
    return course->scene->machines[machine].access_secs;
}

/* When the latest tuple reaches the executor, and from where. */
static double arrive(Course *course, uint32_t component, uint32_t executor, const uint32_t *machines)
{
    Exit latest = {0, SCENE_NONE};
    bool has_crossed = false;
    double access = access_of(course, machines[executor]);
    for (uint32_t i = course->first_edges[component]; i < course->first_edges[component + 1]; i++) {
        const SceneEdge *edge = &g_array_index(course->edges, SceneEdge, i);
        const Exits *exits = &course->exits[edge->source];
        Exit far = machines[exits->first.executor] != machines[executor] ? exits->first : exits->second;
        far.secs += access;
        bool crosses = !edge->is_local && far.secs > exits->latest.secs;
        Exit exit = crosses ? far : exits->latest;
        if (exit.secs > latest.secs || latest.executor == SCENE_NONE) {
            latest = exit;
            has_crossed = crosses;
        }
    }
    course->arrivals[executor] =
        (PathStep){latest.executor, has_crossed ? access + access_of(course, machines[latest.executor]) : 0};
    return latest.secs;
}

static void leave(const Course *course, Exits *exits, Exit exit, const uint32_t *machines)
{
    if (exit.secs > exits->latest.secs)
        exits->latest = exit;
    exit.secs += access_of(course, machines[exit.executor]);
    bool is_elsewhere = machines[exit.executor] != machines[exits->first.executor];
    if (exit.secs > exits->first.secs) {
        exits->second = is_elsewhere ? exits->first : exits->second;
        exits->first = exit;
    } else if (is_elsewhere && exit.secs > exits->second.secs) {
        exits->second = exit;
    }
}

double critical_path_find(Course *course, const double *secs, const uint32_t *machines, GArray *steps)
{
    const Exit none = {-INFINITY, 0};
    Exit end = {0, SCENE_NONE};
    for (unsigned place = course->order->len; place-- > 0;) {
        uint32_t component = g_array_index(course->order, uint32_t, place);
        Exits exits = {none, none, none};
        for (uint32_t i = course->first_executors[component]; i < course->first_executors[component + 1];
             i++) {
            if (course->topology->executors[i].rate > 0)
                leave(course, &exits, (Exit){arrive(course, component, i, machines) + secs[i], i}, machines);
        }
        course->exits[component] = exits;
        if (exits.latest.secs >= end.secs)
            end = exits.latest;
    }
    if (steps != NULL)
        g_array_set_size(steps, 0);
    for (uint32_t i = end.executor; steps != NULL && i != SCENE_NONE; i = course->arrivals[i].executor)
        g_array_prepend_vals(steps, &(PathStep){i, course->arrivals[i].transfer_secs}, 1);
    return end.secs;
}
