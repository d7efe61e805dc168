#include "topology/shards.h"

#include "base/conf.h"
#include "base/error.h"
#include "base/suggest.h"
#include "topology/seal.h"

#define PROVIDER_KEY "topology.state.provider"
#define IN_MEMORY_PROVIDER "org.apache.storm.state.InMemoryKeyValueStateProvider"

/* The components are not in order yet when sealing asks. */
static Component *find(const Topology *topology, const char *id)
{
    for (unsigned i = 0; i < topology->components->len; i++) {
        Component *component = topology->components->pdata[i];
        if (g_str_equal(component->id, id))
            return component;
    }
    return NULL;
}

static bool refuse_unknown(const Topology *topology, const char *id, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        if (!component->is_spout && !component->is_system)
            g_strv_builder_add(builder, component->id);
    }
    g_auto(GStrv) bolts = g_strv_builder_end(builder);
    const char *meant = suggest_nearest(id, (const char *const *)bolts);
    if (meant != NULL)
        return error_set(error, ERROR_INVALID,
                         SHARDS_KEY " names '%s', which the topology does not have; did you mean '%s'?", id,
                         meant);
    g_autofree char *ids = g_strjoinv(", ", bolts);
    return error_set(error, ERROR_INVALID,
                     SHARDS_KEY " names '%s', which the topology does not have: choose from its bolts [%s]",
                     id, ids);
}

/* The bolt that one entry of the setting names, or NULL. */
static Component *read_entry(const Topology *topology, const char *id, json_object *value, uint32_t *count,
                             GError **error)
{
    Component *component = find(topology, id);
    int64_t integer;
    if (g_str_has_prefix(id, "__")) {
        error_set(error, ERROR_INVALID,
                  SHARDS_KEY " names '%s', but Storm's own components cannot be elastic: name your bolts",
                  id);
    } else if (component == NULL) {
        refuse_unknown(topology, id, error);
    } else if (component->is_spout) {
        error_set(error, ERROR_INVALID,
                  SHARDS_KEY " names the spout '%s', and only bolts can be elastic: raise its parallelism "
                             "instead",
                  id);
    } else if (!conf_as_integer(value, &integer) || integer < 1 || integer > TOPOLOGY_MAX_TASKS) {
        g_autoptr(json_object) shown = conf_copy(value);
        error_set(error, ERROR_INVALID,
                  SHARDS_KEY " gives '%s' %s shards: give a whole number from 1 to %d, such as 64", id,
                  conf_text(shown), TOPOLOGY_MAX_TASKS);
    } else {
        *count = (uint32_t)integer;
        return component;
    }
    return NULL;
}

/* NULL unless it is a map, which settings_review sees to. */
static json_object *setting_in(json_object *conf)
{
    json_object *named = json_object_object_get(conf, SHARDS_KEY);
    return json_object_is_type(named, json_type_object) ? named : NULL;
}

static uint32_t tasks_for(const Component *component, uint32_t n_shards)
{
    return MAX(component->n_tasks, MIN(n_shards, component->max_tasks));
}

bool topology_add_shards(Topology *topology, json_object *conf, GError **error)
{
    json_object *named = setting_in(conf);
    if (named == NULL)
        return true;
    json_object_iter entry;
    json_object_object_foreachC (named, entry) {
        uint32_t count;
        Component *bolt =
            read_entry(topology, entry.key, entry.val, &count, topology->is_stored ? NULL : error);
        if (bolt == NULL && !topology->is_stored)
            return false;
        if (bolt == NULL)
            continue;
        bolt->is_named_elastic = true;
        if (topology->is_stored)
            continue;
        bolt->n_added_tasks = tasks_for(bolt, count) - bolt->n_tasks;
        bolt->n_tasks += bolt->n_added_tasks;
        bolt->n_executors = MIN((uint32_t)bolt->parallelism_hint, bolt->n_tasks);
    }
    return true;
}

bool shards_check_stored(const Topology *topology, json_object *conf, GError **error)
{
    json_object *named = setting_in(conf);
    if (named == NULL)
        return json_object_object_get(conf, SHARDS_KEY) == NULL ||
               error_set(error, ERROR_INVALID,
                         SHARDS_KEY " must map bolts to numbers of shards, as in {\"count\": 64}");
    json_object_iter entry;
    json_object_object_foreachC (named, entry) {
        uint32_t count;
        const Component *bolt = read_entry(topology, entry.key, entry.val, &count, error);
        if (bolt == NULL)
            return false;
        if (tasks_for(bolt, count) != bolt->n_tasks)
            return error_set(error, ERROR_INVALID,
                             SHARDS_KEY
                             " asks for %u shards of '%s', but Storm's Nimbus knows nothing of that "
                             "setting, and gave it %u. Submit it again with setNumTasks(%u) on that "
                             "bolt (numTasks in Flux), or ask for %u, or submit it to Bora's master",
                             count, bolt->id, bolt->n_tasks, count, bolt->n_tasks);
    }
    return true;
}

/* ---- What the shards are good for ---- */

const char *shards_lasting_provider(const Component *component, json_object *conf)
{
    const char *provider =
        conf_string(component->overrides, PROVIDER_KEY, conf_string(conf, PROVIDER_KEY, IN_MEMORY_PROVIDER));
    return g_str_equal(provider, IN_MEMORY_PROVIDER) ? NULL : provider;
}

/* Checkpoints and Trident's counts reach every task by design, on streams that start with $. */
static unsigned count_inputs(const Component *bolt, Grouping grouping, unsigned *n_inputs)
{
    unsigned n_grouped = 0;
    *n_inputs = 0;
    for (unsigned i = 0; i < bolt->inputs->len; i++) {
        const Subscription *input = bolt->inputs->pdata[i];
        if (input->stream_id[0] == '$' || input->stream->system)
            continue;
        ++*n_inputs;
        n_grouped += input->grouping == grouping;
    }
    return n_grouped;
}

static bool review_inputs(const Component *bolt, GPtrArray *warnings, GError **error)
{
    unsigned n_inputs;
    unsigned n_all = count_inputs(bolt, GROUPING_ALL, &n_inputs);
    unsigned n_global = count_inputs(bolt, GROUPING_GLOBAL, &n_inputs);
    if (bolt->n_added_tasks > 0 && n_all > 0 && n_all == n_inputs)
        return error_set(error, ERROR_INVALID,
                         SHARDS_KEY
                         " gives '%s' more tasks, but it takes all its input by an all grouping, so "
                         "each would repeat the work and the output of the others: change the "
                         "grouping, or ask for the %u that it has",
                         bolt->id, bolt->n_tasks - bolt->n_added_tasks);
    if (bolt->n_added_tasks > 0 && n_all > 0)
        g_ptr_array_add(warnings, g_strdup_printf(SHARDS_KEY ": '%s' has an all grouping, so each of its %u "
                                                             "shards executes every tuple of that stream",
                                                  bolt->id, bolt->n_tasks));
    if (n_global > 0 && n_global == n_inputs)
        g_ptr_array_add(warnings,
                        g_strdup_printf(SHARDS_KEY ": '%s' takes all its input by a global grouping, "
                                                   "so one shard does all its work",
                                        bolt->id));
    return true;
}

static void review_count(const Component *bolt, uint32_t asked, GPtrArray *warnings)
{
    if (asked > bolt->n_tasks)
        g_ptr_array_add(warnings, g_strdup_printf(SHARDS_KEY ": '%s' gets %u shards, not %u, because of "
                                                             "topology.max.task.parallelism",
                                                  bolt->id, bolt->n_tasks, asked));
    else if (asked < bolt->n_tasks)
        g_ptr_array_add(warnings,
                        g_strdup_printf(SHARDS_KEY
                                        ": '%s' keeps its %u tasks as shards, though %u were asked for",
                                        bolt->id, bolt->n_tasks, asked));
    if (bolt->n_tasks == bolt->n_executors)
        g_ptr_array_add(warnings,
                        g_strdup_printf(SHARDS_KEY ": each executor of '%s' has one shard, and so no "
                                                   "use for a second lane: ask for more than %u",
                                        bolt->id, bolt->n_executors));
}

bool shards_review(const Topology *topology, json_object *conf, GPtrArray *warnings, GError **error)
{
    for (unsigned i = 0; i < topology->components->len; i++) {
        const Component *component = topology->components->pdata[i];
        if (json_object_object_get(component->overrides, SHARDS_KEY) != NULL)
            return error_set(error, ERROR_INVALID,
                             "component '%s' sets " SHARDS_KEY
                             ", which is the topology's to set: move it to the topology's configuration",
                             component->id);
        if (!component->is_named_elastic)
            continue;
        if (!review_inputs(component, warnings, error))
            return false;
        review_count(component, (uint32_t)conf_int(setting_in(conf), component->id, 1), warnings);
    }
    return true;
}
