#include "store/declared_costs.h"

#include "base/conf.h"
#include "base/error.h"
#include "policy/costs.h"

#define KEY "bora.placement.costs"

/* ---- Checking ---- */

static bool check_number(const Component *component, const char *name, json_object *value, GError **error)
{
    double number;
    if (conf_as_number(value, &number) && number >= 0 && number <= COSTS_MOST)
        return true;
    g_autoptr(json_object) shown = conf_copy(value);
    return error_set(error, ERROR_INVALID, KEY " gives '%s' a %s of %.100s: give a number from 0 to %g",
                     component->id, name, conf_text(shown), COSTS_MOST);
}

static bool check_streams(const Component *component, json_object *selectivities, GError **error)
{
    json_object_iter entry;
    json_object_object_foreachC (selectivities, entry) {
        if (component_stream(component, entry.key) == NULL)
            return error_set(error, ERROR_INVALID,
                             KEY " gives '%s' a selectivity for '%.200s', which is none of its streams",
                             component->id, entry.key);
        if (!check_number(component, COSTS_SELECTIVITY, entry.val, error))
            return false;
    }
    return true;
}

static bool check_figure(const Component *component, const char *name, json_object *value, GError **error)
{
    if (!g_strv_contains((const char *const[]){COSTS_CPU, COSTS_SELECTIVITY, COSTS_RATE, NULL}, name))
        return error_set(error, ERROR_INVALID,
                         KEY " gives '%s' a '%.200s': choose from " COSTS_CPU ", " COSTS_SELECTIVITY
                             ", " COSTS_RATE,
                         component->id, name);
    if (g_str_equal(name, COSTS_RATE) && !component->is_spout)
        return error_set(
            error, ERROR_INVALID,
            KEY " gives the bolt '%s' a rate, which only a spout has: give its sources a selectivity",
            component->id);
    return g_str_equal(name, COSTS_SELECTIVITY) && json_object_is_type(value, json_type_object)
               ? check_streams(component, value, error)
               : check_number(component, name, value, error);
}

static bool check_entry(const Topology *topology, const char *id, json_object *figures, GError **error)
{
    const Component *component = topology_component(topology, id);
    if (component == NULL || component->is_system)
        return error_set(error, ERROR_INVALID,
                         KEY " names '%.200s', which is none of the topology's components", id);
    if (!json_object_is_type(figures, json_type_object))
        return error_set(error, ERROR_INVALID, KEY " needs a map for '%s', such as {\"" COSTS_CPU "\": 50}",
                         id);
    json_object_iter entry;
    json_object_object_foreachC (figures, entry)
        if (!check_figure(component, entry.key, entry.val, error))
            return false;
    return true;
}

bool declared_costs_check(const Topology *topology, json_object *conf, GError **error)
{
    json_object *entries = json_object_object_get(conf, KEY);
    if (!json_object_is_type(entries, json_type_object))
        return true;
    json_object_iter entry;
    json_object_object_foreachC (entries, entry)
        if (!check_entry(topology, entry.key, entry.val, error))
            return false;
    return true;
}

/* ---- The graph ---- */

static json_object *member(json_object *object, const char *key)
{
    if (json_object_object_get(object, key) == NULL)
        json_object_object_add(object, key, json_object_new_object());
    return json_object_object_get(object, key);
}

static void copy_figure(json_object *to, json_object *from, const char *key)
{
    double number;
    if (conf_as_number(json_object_object_get(from, key), &number))
        conf_add_number(to, key, number);
}

/* Several subscriptions to one source make one input, whose selectivity is their mean. */
static void add_input(json_object *inputs, const Subscription *subscription, json_object *of_source)
{
    json_object *input = member(inputs, subscription->source->id);
    Grouping grouping = subscription->grouping;
    bool shuffles =
        grouping == GROUPING_SHUFFLE || grouping == GROUPING_LOCAL_OR_SHUFFLE || grouping == GROUPING_NONE;
    conf_set_bool(input, "shuffles", shuffles && conf_bool(input, "shuffles", true));
    int64_t before = conf_count(input, "copies");
    int64_t copies = grouping == GROUPING_ALL ? subscription->subscriber->n_tasks : 1;
    conf_set_int(input, "copies", before + copies);

    json_object *declared = json_object_object_get(of_source, COSTS_SELECTIVITY);
    if (declared == NULL)
        return;
    double selectivity = 0;
    conf_as_number(json_object_is_type(declared, json_type_object)
                       ? json_object_object_get(declared, subscription->stream->id)
                       : declared,
                   &selectivity);
    double sum = json_object_get_double(json_object_object_get(input, COSTS_SELECTIVITY)) * (double)before +
                 selectivity * (double)copies;
    json_object_object_add(input, COSTS_SELECTIVITY, json_object_new_double(sum / (double)(before + copies)));
}

json_object *declared_costs_graph(const Topology *topology, json_object *conf)
{
    json_object *declared = json_object_object_get(conf, KEY);
    json_object *graph = json_object_new_object();
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        if (component->is_system)
            continue;
        json_object *entry = member(graph, component->id);
        if (component->is_spout)
            conf_set_bool(entry, "spout", true);
        if (component->is_spout || (component->code == CODE_JAVA && !component->is_named_elastic))
            conf_set_bool(entry, "one_lane", true);
        copy_figure(entry, json_object_object_get(declared, component->id), COSTS_CPU);
        copy_figure(entry, json_object_object_get(declared, component->id), COSTS_RATE);
        for (unsigned n = 0; n < component->inputs->len; n++) {
            const Subscription *subscription = component->inputs->pdata[n];
            if (!subscription->source->is_system)
                add_input(member(entry, "inputs"), subscription,
                          json_object_object_get(declared, subscription->source->id));
        }
    }
    return graph;
}
