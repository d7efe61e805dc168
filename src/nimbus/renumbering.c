#include "nimbus/renumbering.h"

#include "base/conf.h"
#include "base/error.h"
#include "topology/shards.h"

#include <wire_storm_types.h>

/* A serialized object spells its class's name with dots, where the type of a mere field has slashes. */
static bool has_instance(const WireTopology *wire, const Component *component, const char *class_name)
{
    const WireComponent *stored =
        g_hash_table_lookup(component->is_spout ? wire->spouts : wire->bolts, component->id);
    const GByteArray *bytes = stored != NULL ? stored->code->serialized_java : NULL;
    return bytes != NULL && bytes->len > 0 &&
           memmem(bytes->data, bytes->len, class_name, strlen(class_name)) != NULL;
}

/* The bolt whose added tasks change the component's ids, which may be itself; or NULL. */
static const Component *find_cause(const Topology *graph, const Component *component)
{
    for (uint32_t i = component->index + 1; i-- > 0;) {
        const Component *bolt = graph->components->pdata[i];
        if (bolt->n_added_tasks > 0)
            return bolt;
    }
    return NULL;
}

/* A stateful window remembers how far it has read by the task that sent each tuple. */
static const Component *find_cause_upstream(const Topology *graph, const Component *bolt)
{
    const Component *cause = NULL;
    for (unsigned i = 0; cause == NULL && i < bolt->inputs->len; i++)
        cause = find_cause(graph, ((const Subscription *)bolt->inputs->pdata[i])->source);
    return cause;
}

static bool refuse(const Component *cause, const Component *victim, const char *store, GError **error)
{
    return error_set(
        error, ERROR_INVALID,
        SHARDS_KEY " would add tasks to '%s', and so change the task ids under which '%s' keeps its "
                   "state in %s: it would start without that state. Ask for the %u that '%s' has. Or, "
                   "if there is no state to keep, call setNumTasks(%u) on it (numTasks in Flux)",
        cause->id, victim->id, store, cause->n_tasks - cause->n_added_tasks, cause->id, cause->n_tasks);
}

static bool check_checkpoints(const WireTopology *wire, const Topology *graph, const Component *component,
                              json_object *conf, GError **error)
{
    const char *provider = shards_lasting_provider(component, conf);
    if (provider == NULL ||
        !(has_instance(wire, component, "org.apache.storm.topology.StatefulBoltExecutor") ||
          has_instance(wire, component, "org.apache.storm.spout.CheckpointSpout")))
        return true;
    const Component *cause = find_cause(graph, component);
    if (cause == NULL &&
        has_instance(wire, component, "org.apache.storm.topology.StatefulWindowedBoltExecutor"))
        cause = find_cause_upstream(graph, component);
    return cause == NULL || refuse(cause, component, provider, error);
}

/* Trident's states go by a task's index among its component's, and its windows by the task's id. */
static bool check_trident(const WireTopology *wire, const Topology *graph, const Component *bolt,
                          GError **error)
{
    const Component *cause = find_cause(graph, bolt);
    if (cause == NULL)
        return true;
    if (has_instance(wire, bolt, "org.apache.storm.trident.windowing.WindowTridentProcessor") &&
        !has_instance(wire, bolt, "org.apache.storm.trident.windowing.InMemoryWindowsStoreFactory"))
        return error_set(error, ERROR_INVALID,
                         SHARDS_KEY
                         " would add tasks to '%s', and so change the task ids under which the Trident "
                         "window in '%s' is stored: ask for the %u that '%s' has",
                         cause->id, bolt->id, cause->n_tasks - cause->n_added_tasks, cause->id);
    if (cause != bolt)
        return true;
    bool is_source = has_instance(wire, bolt, "org.apache.storm.trident.spout.TridentSpoutExecutor") ||
                     has_instance(wire, bolt, "org.apache.storm.trident.spout.TridentSpoutCoordinator");
    if (!is_source && !has_instance(wire, bolt, "org.apache.storm.trident.planner.NodeStateInfo"))
        return true;
    return error_set(
        error, ERROR_INVALID,
        SHARDS_KEY " would add tasks to '%s', %s: ask for the %u that it has, and use Trident's "
                   "parallelismHint for more",
        bolt->id,
        is_source ? "which is part of a Trident spout, whose tasks each emit their own share of a batch"
                  : "whose tasks are the partitions of a Trident state, so that keys would look for "
                    "their state in the wrong one",
        bolt->n_tasks - bolt->n_added_tasks);
}

bool renumbering_check(const WireTopology *wire, const Topology *graph, json_object *conf, GError **error)
{
    const GPtrArray *components = graph->components;
    if (find_cause(graph, components->pdata[components->len - 1]) == NULL)
        return true;
    for (unsigned i = 0; i < components->len; i++) {
        if (!check_checkpoints(wire, graph, components->pdata[i], conf, error) ||
            !check_trident(wire, graph, components->pdata[i], error))
            return false;
    }
    return true;
}
