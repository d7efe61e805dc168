#include "nimbus/rebalance.h"

#include "base/error.h"
#include "base/log.h"

#include <math.h>
#include <wire_storm_types.h>

#define RESOURCES_MAP "topology.component.resources.map"

static char *list_components(const Topology *graph)
{
    GString *ids = g_string_new(NULL);
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (!component->is_system)
            g_string_append_printf(ids, "%s%s", ids->len > 0 ? ", " : "", component->id);
    }
    return g_string_free(ids, false);
}

/* Storm lets system components be named. Their executors stay as they are, one for each task. */
static bool set_executors(WireTopology *wire, const Topology *graph, const char *id, int count,
                          GError **error)
{
    WireWiring *wiring = code_wiring(wire, id);
    if (wiring == NULL && !g_str_has_prefix(id, "__")) {
        g_autofree char *ids = list_components(graph);
        return error_set(error, ERROR_INVALID, "the topology has no component '%s': choose from [%s]", id,
                         ids);
    }
    if (count < 1)
        return error_set(error, ERROR_INVALID, "component '%s' cannot have %d executors: give 1 or more", id,
                         count);
    if (wiring == NULL)
        return true;
    int n_tasks = (int)topology_component(graph, id)->n_tasks;
    if (count > n_tasks)
        log_warn("nimbus", "component '%s' gets %d executors, not %d: it has no more tasks than that", id,
                 n_tasks, count);
    g_object_set(wiring, "parallelism_hint", MIN(count, n_tasks), NULL);
    return true;
}

/* Storm knows three resources by two names each, and reads either. */
static void set_resource(json_object *own, const char *name, double amount)
{
    static const char *const aliases[][2] = {
        {"cpu.pcore.percent", "topology.component.cpu.pcore.percent"},
        {"onheap.memory.mb", "topology.component.resources.onheap.memory.mb"},
        {"offheap.memory.mb", "topology.component.resources.offheap.memory.mb"},
    };
    if (!json_object_is_type(json_object_object_get(own, RESOURCES_MAP), json_type_object))
        json_object_object_add(own, RESOURCES_MAP, json_object_new_object());
    json_object *map = json_object_object_get(own, RESOURCES_MAP);
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        if (g_str_equal(name, aliases[i][0]) || g_str_equal(name, aliases[i][1])) {
            name = aliases[i][0];
            json_object_object_del(map, aliases[i][1]);
            json_object_object_add(own, aliases[i][1], json_object_new_double(amount));
        }
    }
    json_object_object_add(map, name, json_object_new_double(amount));
}

static bool set_resources(WireTopology *wire, const Topology *graph, const char *id, GHashTable *amounts,
                          GError **error)
{
    WireWiring *wiring = code_wiring(wire, id);
    if (wiring == NULL) {
        log_warn("nimbus", "ignoring the resources for '%s', which is not one of the topology's components",
                 id);
        return true;
    }
    g_autoptr(json_object) own = component_own_conf(topology_component(graph, id), NULL);
    GHashTableIter entries;
    void *name, *value;
    for (g_hash_table_iter_init(&entries, amounts); g_hash_table_iter_next(&entries, &name, &value);) {
        double amount = *(const double *)value;
        if (!isfinite(amount) || amount < 0)
            return error_set(error, ERROR_INVALID, "component '%s' cannot have %g of %s: give 0 or more", id,
                             amount, (const char *)name);
        set_resource(own, name, amount);
    }
    g_object_set(wiring, "json_conf", conf_text(own), NULL);
    return true;
}

static bool revise_code(WireTopology *wire, const Topology *graph, const WireRebalanceOptions *options,
                        GError **error)
{
    GHashTableIter entries;
    void *id, *value;
    for (g_hash_table_iter_init(&entries, options->n_executors);
         g_hash_table_iter_next(&entries, &id, &value);)
        if (!set_executors(wire, graph, id, *(const gint32 *)value, error))
            return false;
    for (g_hash_table_iter_init(&entries, options->resources); g_hash_table_iter_next(&entries, &id, &value);)
        if (!set_resources(wire, graph, id, value, error))
            return false;
    return true;
}

void rebalance_pin_tasks(json_object *conf, const char *component, uint32_t n_tasks)
{
    if (g_str_equal(component, "__acker"))
        conf_set_int(conf, "topology.acker.executors", n_tasks);
    else if (g_str_equal(component, "__eventlogger"))
        conf_set_int(conf, "topology.eventlogger.executors", n_tasks);
}

static void pin_system_tasks(json_object *conf, const Topology *graph)
{
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        rebalance_pin_tasks(conf, component->id, component->n_tasks);
    }
}

/* That each component of `one` has as many tasks in `other`. */
static bool check_same_tasks(const Topology *one, const Topology *other, GError **error)
{
    for (unsigned i = 0; i < one->components->len; i++) {
        const Component *component = one->components->pdata[i];
        const Component *twin = topology_component(other, component->id);
        if (twin == NULL || twin->n_tasks != component->n_tasks)
            return error_set(
                error, ERROR_INVALID,
                "the new configuration would change the number of tasks of '%s', which a rebalance keeps: "
                "kill the topology, and submit it again",
                component->id);
    }
    return true;
}

/* A topology gets no more workers than it has executors of its own code. */
static int count_useful(const Topology *graph, int n_workers)
{
    int64_t n_executors = 0;
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        n_executors += component->is_system ? 0 : component->n_executors;
    }
    return (int)MIN(n_executors, n_workers);
}

/* A checkpoint is kept by two workers, and both might be among those that go. */
static bool check_keeps_checkpoints(const Topology *before, int n_workers, const Submission *after,
                                    GError **error)
{
    if (!before->recovers)
        return true;
    if (!after->graph->recovers)
        return error_set(error, ERROR_INVALID,
                         "the new configuration has no recovery modes, so the topology would lose its state: "
                         "kill it and submit it again if that is meant");
    int n_before = count_useful(before, n_workers);
    int n_after = count_useful(after->graph, conf_int(after->conf, "topology.workers", 1));
    return n_after >= n_before ||
           error_set(
               error, ERROR_INVALID,
               "it would use only %d of its %d workers, and could lose both copies of a checkpoint: use "
               "`bora update` with -c topology.workers=%d instead",
               n_after, n_before, n_after);
}

static bool same_component_confs(const Topology *before, const Topology *after)
{
    for (unsigned i = 0; i < before->components->len; i++) {
        const Component *one = before->components->pdata[i];
        const Component *other = after->components->pdata[i];
        if (g_strcmp0(one->json_conf, other->json_conf) != 0)
            return false;
    }
    return true;
}

/* Storm's command sends its -c options as overrides. Those that only led it here are no reason to restart the
 * workers. What cannot be read is left for the submission's checks to explain. */
static char *read_overrides(const WireRebalanceOptions *options)
{
    const char *text = options->conf_overrides != NULL && options->conf_overrides[0] != '\0'
                           ? options->conf_overrides
                           : "{}";
    g_autoptr(json_object) overrides = conf_parse(text, NULL);
    if (overrides == NULL)
        return g_strdup(text);
    json_object_object_del(overrides, "nimbus.seeds");
    json_object_object_del(overrides, "nimbus.thrift.port");
    return g_strdup(conf_text(overrides));
}

Submission *rebalance_prepare(json_object *settings, json_object *conf, WireTopology *wire,
                              const WireRebalanceOptions *options, bool *rewrites, GError **error)
{
    if (options->__isset_n_workers && options->n_workers < 1) {
        error_set(error, ERROR_INVALID, "a topology cannot have %d workers: give 1 or more",
                  options->n_workers);
        return NULL;
    }
    g_autoptr(Topology) before = code_seal(wire, conf, error);
    if (before == NULL || !revise_code(wire, before, options, error))
        return NULL;
    pin_system_tasks(conf, before);
    int n_workers = conf_int(conf, "topology.workers", 1);
    if (options->__isset_n_workers)
        conf_set_int(conf, "topology.workers", options->n_workers);

    g_autofree char *overrides = read_overrides(options);
    g_autoptr(Submission) after = submission_prepare_over(conf, settings, overrides, wire, error);
    if (after == NULL || !check_same_tasks(before, after->graph, error) ||
        !check_same_tasks(after->graph, before, error) ||
        !check_keeps_checkpoints(before, n_workers, after, error))
        return NULL;
    conf_set_string(after->conf, "storm.id", conf_string(conf, "storm.id", ""));
    conf_set_string(after->conf, "topology.name", conf_string(conf, "topology.name", ""));
    *rewrites = !json_object_equal(conf, after->conf) || !same_component_confs(before, after->graph);
    return g_steal_pointer(&after);
}
