#include "policy/costs.h"

#include "base/conf.h"

#include <math.h>

#define UNKNOWN (-1.0)
#define PRESUMED_MICROS 10.0
#define PRESUMED_FEEDBACK 0.5 /* the selectivity that closes a cycle; with 1 its load would be endless */
#define MOST_LAPS 64
#define MOST_AXES 64     /* for the sources with rates, and again for the others */
#define LEAST_WEIGHT 0.1 /* of the mean, since a source that was quiet may not stay so */

typedef struct {
    unsigned source;
    double copies;
    double selectivity;
    bool shuffles;
} Input;

typedef struct {
    bool is_spout;
    double micros;
    double rate;
    unsigned axis;
    GArray *inputs;
    unsigned n_visited; /* of its inputs */
    enum {
        UNSEEN,
        OPEN,
        DONE
    } state;
    double *tuples; /* that it handles in a second, on each axis */
} Vertex;

typedef struct {
    Costs *costs;
    Vertex *vertices;
    GArray *order; /* each after its sources, but for cycles */
    bool has_cycle;
    unsigned n_rated_axes; /* the first ones. The others' sources are taken to emit one tuple a second */
} Model;

/* ---- Reading the figures ---- */

static double figure(json_object *entry, const char *key)
{
    double number;
    return conf_as_number(json_object_object_get(entry, key), &number) && number >= 0
               ? fmin(number, COSTS_MOST)
               : UNKNOWN;
}

typedef struct {
    bool is_declared;
    bool is_measured;
} Origins;

static double choose(json_object *declared, json_object *measured, const char *key, Origins *origins)
{
    bool is_declared = figure(declared, key) != UNKNOWN;
    double chosen = figure(is_declared ? declared : measured, key);
    origins->is_declared |= is_declared;
    origins->is_measured |= !is_declared && chosen != UNKNOWN;
    return chosen;
}

static json_object *find_measured(json_object *measured, const char *id, json_object *entry)
{
    json_object *found = json_object_object_get(measured, id);
    return conf_bool(found, "spout", false) == conf_bool(entry, "spout", false) ? found : NULL;
}

bool costs_can_use(const Shape *shape, json_object *measured)
{
    json_object *graph = shape->graph;
    if (graph == NULL)
        return false;
    int n_known = 0;
    json_object_iter entry;
    json_object_object_foreachC (graph, entry)
        n_known += find_measured(measured, entry.key, entry.val) != NULL;
    return 2 * n_known >= json_object_object_length(graph);
}

static void read_inputs(Vertex *vertex, GHashTable *parts, json_object *declared, json_object *measured,
                        Origins *origins)
{
    json_object *inputs = json_object_object_get(declared, "inputs");
    if (!json_object_is_type(inputs, json_type_object))
        return;
    json_object_iter entry;
    json_object_object_foreachC (inputs, entry) {
        const unsigned *source = g_hash_table_lookup(parts, entry.key);
        if (source == NULL)
            continue;
        json_object *seen = json_object_object_get(json_object_object_get(measured, "inputs"), entry.key);
        Input input = {*source, fmax(figure(entry.val, "copies"), 1),
                       choose(entry.val, seen, COSTS_SELECTIVITY, &origins[*source]),
                       conf_bool(entry.val, "shuffles", false)};
        g_array_append_val(vertex->inputs, input);
    }
}

static void read_vertices(Model *model, const Shape *shape, json_object *measured)
{
    Costs *costs = model->costs;
    const Part *parts = (const Part *)shape->parts->data;
    g_autoptr(GHashTable) by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (unsigned i = 0; i < costs->n_parts; i++)
        if (!parts[i].is_system && parts[i].n_executors > 0)
            g_hash_table_insert(by_id, parts[i].id, g_memdup2(&i, sizeof i));

    g_autofree Origins *origins = g_new0(Origins, costs->n_parts);
    for (unsigned i = 0; i < costs->n_parts; i++) {
        unsigned count = parts[i].is_system ? 0 : parts[i].n_executors;
        json_object *entry = count > 0 ? json_object_object_get(shape->graph, parts[i].id) : NULL;
        json_object *seen = entry != NULL ? find_measured(measured, parts[i].id, entry) : NULL;
        costs->parts[i] = (PartCosts){.first = costs->n_executors,
                                      .count = count,
                                      .is_cpu_declared = figure(entry, COSTS_CPU) != UNKNOWN,
                                      .has_one_lane = conf_bool(entry, "one_lane", false),
                                      .conduits = g_array_new(false, false, sizeof(Conduit))};
        costs->n_executors += count;
        costs->has_declared_rate |= figure(entry, COSTS_RATE) != UNKNOWN;
        model->vertices[i] = (Vertex){.is_spout = conf_bool(entry, "spout", false),
                                      .micros = choose(entry, seen, COSTS_CPU, &origins[i]),
                                      .rate = choose(entry, seen, COSTS_RATE, &origins[i]),
                                      .inputs = g_array_new(false, false, sizeof(Input))};
        read_inputs(&model->vertices[i], by_id, entry, seen, origins);
    }
    for (unsigned i = 0; i < costs->n_parts; i++) {
        costs->n_declared += origins[i].is_declared;
        costs->n_measured += origins[i].is_measured;
    }
}

/* ---- From the sources' rates to everyone's ---- */

static void assign_axes(Model *model)
{
    unsigned n_axes = 0;
    for (int has_rate = 1; has_rate >= 0; has_rate--) {
        unsigned n_sources = 0;
        for (unsigned i = 0; i < model->costs->n_parts; i++) {
            Vertex *vertex = &model->vertices[i];
            if (vertex->is_spout && (vertex->rate > 0) == has_rate)
                vertex->axis = n_axes + n_sources++ % MOST_AXES;
        }
        n_axes += MIN(n_sources, MOST_AXES);
        if (has_rate)
            model->n_rated_axes = n_axes;
    }
    model->costs->n_axes = MAX(n_axes, 1);
}

/* Depth first, without recursion, since a chain may be thousands long. It also fills in the selectivities. */
static void order_from(Model *model, unsigned last, GArray *stack)
{
    g_array_append_val(stack, last);
    while (stack->len > 0) {
        unsigned index = g_array_index(stack, unsigned, stack->len - 1);
        Vertex *vertex = &model->vertices[index];
        vertex->state = vertex->n_visited < vertex->inputs->len ? OPEN : DONE;
        if (vertex->state == DONE) {
            model->costs->parts[index].depth = model->order->len;
            g_array_append_val(model->order, index);
            g_array_set_size(stack, stack->len - 1);
            continue;
        }
        Input *input = &g_array_index(vertex->inputs, Input, vertex->n_visited++);
        bool closes_cycle = model->vertices[input->source].state == OPEN;
        model->has_cycle |= closes_cycle;
        if (input->selectivity == UNKNOWN)
            input->selectivity = closes_cycle ? PRESUMED_FEEDBACK : 1;
        if (model->vertices[input->source].state == UNSEEN)
            g_array_append_val(stack, input->source);
    }
}

static void take_inputs(const Model *model, Vertex *vertex)
{
    for (unsigned k = 0; k < model->costs->n_axes; k++) {
        double tuples = vertex->is_spout && vertex->axis == k ? (vertex->rate > 0 ? vertex->rate : 1) : 0;
        for (unsigned i = 0; i < vertex->inputs->len; i++) {
            const Input *input = &g_array_index(vertex->inputs, Input, i);
            tuples += model->vertices[input->source].tuples[k] * input->selectivity * input->copies;
        }
        vertex->tuples[k] = MIN(tuples, COSTS_MOST);
    }
}

static void find_flows(Model *model)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < model->costs->n_parts; i++) {
        model->vertices[i].tuples = g_new0(double, model->costs->n_axes);
        if (model->vertices[i].state == UNSEEN)
            order_from(model, i, stack);
    }
    for (int lap = 0; lap < (model->has_cycle ? MOST_LAPS : 1); lap++)
        for (unsigned i = 0; i < model->order->len; i++)
            take_inputs(model, &model->vertices[g_array_index(model->order, unsigned, i)]);
}

/* ---- From rates to loads ---- */

/* Whoever declares only some components declares the dear ones. */
static double presume_micros(const Model *model)
{
    double micros = PRESUMED_MICROS;
    for (unsigned i = 0; i < model->costs->n_parts; i++)
        if (model->vertices[i].micros > 0)
            micros = fmin(micros, model->vertices[i].micros);
    return micros;
}

/* Leaves the loads in cores, and their sums as the axes' weights. */
static void find_cores(const Model *model)
{
    Costs *costs = model->costs;
    double presumed = presume_micros(model);
    for (unsigned i = 0; i < costs->n_parts; i++) {
        const Vertex *vertex = &model->vertices[i];
        PartCosts *part = &costs->parts[i];
        part->loads = g_new0(double, costs->n_axes);
        for (unsigned k = 0; k < costs->n_axes && part->count > 0; k++) {
            double cores = vertex->tuples[k] * (vertex->micros != UNKNOWN ? vertex->micros : presumed) / 1e6;
            part->loads[k] = cores / part->count;
            costs->axes[k].weight += cores;
            if (k < model->n_rated_axes && vertex->micros != UNKNOWN) {
                part->cores += part->loads[k];
                costs->axes[k].cores += cores;
                costs->cores += cores;
            }
        }
    }
}

/* Gives the axes their weights, and says by what each one's flows are to be multiplied. A source with no rate
 * is taken to cause as much load as the others do on average. */
static double *weigh_axes(const Model *model)
{
    Costs *costs = model->costs;
    double mean = 0;
    for (unsigned k = 0; k < model->n_rated_axes; k++)
        mean += costs->axes[k].weight / model->n_rated_axes;
    mean = mean > 0 ? mean : 1;
    double *factors = g_new0(double, costs->n_axes);
    double sum = 0;
    for (unsigned k = 0; k < costs->n_axes; k++) {
        double cores = costs->axes[k].weight;
        if (cores > 1e-100)
            factors[k] = (k < model->n_rated_axes ? fmax(cores, LEAST_WEIGHT * mean) : mean) / cores;
        sum += cores * factors[k];
    }
    for (unsigned k = 0; k < costs->n_axes; k++) {
        factors[k] = sum > 0 ? factors[k] / sum : 0;
        costs->axes[k].weight *= factors[k];
        for (unsigned i = 0; i < costs->n_parts; i++)
            costs->parts[i].loads[k] *= factors[k];
    }
    return factors;
}

static void find_traffic(const Model *model, const double *factors)
{
    Costs *costs = model->costs;
    double sum = 0;
    for (unsigned i = 0; i < costs->n_parts; i++) {
        const GArray *inputs = model->vertices[i].inputs;
        for (unsigned n = 0; n < inputs->len; n++) {
            const Input *input = &g_array_index(inputs, Input, n);
            double tuples = 0;
            for (unsigned k = 0; k < costs->n_axes; k++)
                tuples += model->vertices[input->source].tuples[k] * factors[k];
            tuples *= input->selectivity * input->copies;
            if (tuples <= 0 || input->source == i)
                continue;
            g_array_append_vals(costs->parts[i].conduits, &(Conduit){input->source, tuples, input->shuffles},
                                1);
            g_array_append_vals(costs->parts[input->source].conduits, &(Conduit){i, tuples, input->shuffles},
                                1);
            sum += tuples;
        }
    }
    for (unsigned i = 0; i < costs->n_parts; i++)
        for (unsigned n = 0; n < costs->parts[i].conduits->len; n++)
            g_array_index(costs->parts[i].conduits, Conduit, n).share /= sum;
}

Costs *costs_new(const Shape *shape, json_object *measured)
{
    if (shape->graph == NULL)
        return NULL;
    g_autoptr(Costs) costs = g_new0(Costs, 1);
    costs->n_parts = shape->parts->len;
    costs->parts = g_new0(PartCosts, costs->n_parts);
    g_autofree Vertex *vertices = g_new0(Vertex, costs->n_parts);
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(unsigned));
    Model model = {.costs = costs, .vertices = vertices, .order = order};
    read_vertices(&model, shape, costs_can_use(shape, measured) ? measured : NULL);

    bool has_figures = costs->n_declared + costs->n_measured > 0;
    if (has_figures) {
        assign_axes(&model);
        costs->axes = g_new0(Axis, costs->n_axes);
        find_flows(&model);
        find_cores(&model);
        g_autofree double *factors = weigh_axes(&model);
        find_traffic(&model, factors);
    }
    for (unsigned i = 0; i < costs->n_parts; i++) {
        g_array_unref(vertices[i].inputs);
        g_free(vertices[i].tuples);
    }
    return has_figures ? g_steal_pointer(&costs) : NULL;
}

void costs_free(Costs *costs)
{
    for (unsigned i = 0; i < costs->n_parts; i++) {
        g_free(costs->parts[i].loads);
        g_array_unref(costs->parts[i].conduits);
    }
    g_free(costs->parts);
    g_free(costs->axes);
    g_free(costs);
}
