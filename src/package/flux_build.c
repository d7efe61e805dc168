#include "package/flux_build.h"

#include "package/flux_rules.h"
#include "package/flux_shell.h"
#include "topology/command.h"

#define RESOURCES_MAP "topology.component.resources.map"

static void add_names(GPtrArray *list, GStrv names)
{
    for (GStrv name = names; *name != NULL; name++)
        g_ptr_array_add(list, g_strdup(*name));
}

static void describe_shell(WireComponent *component, const FluxShell *shell)
{
    g_auto(GStrv) words = command_fold((const char *const *)shell->command);
    g_object_set(component->code->shell, "program", words[0], "script", words[1], NULL);
    component->code->__isset_shell = true;

    GHashTableIter entries;
    void *id, *fields;
    for (g_hash_table_iter_init(&entries, shell->streams); g_hash_table_iter_next(&entries, &id, &fields);) {
        WireStream *stream = g_object_new(WIRE_TYPE_STREAM, NULL);
        add_names(stream->fields, fields);
        g_hash_table_insert(component->wiring->streams, g_strdup(id), stream);
    }
}

/* Storm's builder writes a load twice: under its own key, and in the map of resources. */
static void add_load(json_object *conf, const char *key, int amount, bool stays_whole)
{
    if (amount < 0)
        return;
    if (!json_object_is_type(json_object_object_get(conf, RESOURCES_MAP), json_type_object))
        json_object_object_add(conf, RESOURCES_MAP, json_object_new_object());
    json_object_object_add(json_object_object_get(conf, RESOURCES_MAP), key, json_object_new_double(amount));
    json_object_object_add(conf, key,
                           stays_whole ? json_object_new_int(amount) : json_object_new_double(amount));
}

static void add_demands(json_object *conf, json_object *vertex, Problems *problems)
{
    int on_heap = conf_int(vertex, "onHeapMemoryLoad", -1);
    int off_heap = conf_int(vertex, "offHeapMemoryLoad", -1);
    add_load(conf, "topology.component.resources.onheap.memory.mb", on_heap, false);
    if (on_heap >= 0)
        add_load(conf, "topology.component.resources.offheap.memory.mb", off_heap, false);
    else if (off_heap >= 0)
        problems_warn(problems, flux_place(vertex, "offHeapMemoryLoad"),
                      "Flux ignores offHeapMemoryLoad without onHeapMemoryLoad: give both");
    add_load(conf, "topology.component.cpu.pcore.percent", conf_int(vertex, "cpuLoad", -1), true);
    if (conf_int(vertex, "numTasks", -1) >= 0)
        conf_set_int(conf, "topology.tasks", conf_int(vertex, "numTasks", -1));
}

static void add_component(GHashTable *components, json_object *vertex, bool is_spout, Problems *problems)
{
    const char *id = conf_string(vertex, "id", NULL);
    if (id == NULL)
        return;
    WireComponent *component = g_object_new(WIRE_TYPE_COMPONENT, NULL);
    g_hash_table_insert(components, g_strdup(id), component);
    g_object_set(component->wiring, "parallelism_hint", conf_int(vertex, "parallelism", 1), NULL);

    g_autoptr(FluxShell) shell = flux_shell_read(vertex, is_spout, problems);
    if (shell != NULL) {
        describe_shell(component, shell);
        conf_set_bool(vertex, "shell", true);
    } else {
        component->code->serialized_java = g_byte_array_new();
        component->code->__isset_serialized_java = true;
    }

    g_autoptr(json_object) conf =
        shell != NULL && shell->conf != NULL ? json_object_get(shell->conf) : json_object_new_object();
    add_demands(conf, vertex, problems);
    if (json_object_object_length(conf) > 0)
        g_object_set(component->wiring, "json_conf", conf_text(conf), NULL);
}

static WireGrouping *describe_grouping(json_object *definition)
{
    const char *type = conf_string(definition, "type", "");
    WireGrouping *grouping = g_object_new(WIRE_TYPE_GROUPING, NULL);
    grouping->__isset_fields = g_str_equal(type, "FIELDS") || g_str_equal(type, "GLOBAL");
    grouping->__isset_shuffle = g_str_equal(type, "SHUFFLE");
    grouping->__isset_local_or_shuffle = g_str_equal(type, "LOCAL_OR_SHUFFLE");
    grouping->__isset_all = g_str_equal(type, "ALL");
    grouping->__isset_direct = g_str_equal(type, "DIRECT");
    grouping->__isset_none = g_str_equal(type, "NONE");
    grouping->__isset_custom_serialized = g_str_equal(type, "CUSTOM");
    if (g_str_equal(type, "FIELDS")) {
        g_auto(GStrv) fields = conf_strings(definition, "args");
        add_names(grouping->fields, fields);
    }
    if (grouping->__isset_custom_serialized)
        grouping->custom_serialized = g_byte_array_new();
    return grouping;
}

static const char *stream_id_of(json_object *stream)
{
    return conf_string(json_object_object_get(stream, "grouping"), "streamId", "default");
}

json_object *flux_find_stream(json_object *definition, const char *to, const char *from,
                              const char *stream_id)
{
    json_object *last = NULL;
    FLUX_EACH (stream, definition, "streams")
        if (!flux_is_broken(stream) && g_str_equal(conf_string(stream, "to", ""), to) &&
            g_str_equal(conf_string(stream, "from", ""), from) &&
            g_str_equal(stream_id_of(stream), stream_id))
            last = stream;
    return last;
}

static void add_input(WireTopology *topology, json_object *definition, json_object *stream,
                      Problems *problems)
{
    const char *to = conf_string(stream, "to", ""), *from = conf_string(stream, "from", "");
    json_object *last = flux_find_stream(definition, to, from, stream_id_of(stream));
    if (last != stream) {
        problems_warn(problems, flux_place(stream, NULL),
                      "'%s' subscribes to stream '%s' of '%s' again at %s, and only the last one counts", to,
                      stream_id_of(stream), from, flux_place(last, NULL));
        return;
    }
    const WireComponent *bolt = g_hash_table_lookup(topology->bolts, to);
    g_hash_table_insert(
        bolt->wiring->inputs,
        g_object_new(WIRE_TYPE_STREAM_ID, "component", from, "stream", stream_id_of(stream), NULL),
        describe_grouping(json_object_object_get(stream, "grouping")));
}

WireTopology *flux_build(json_object *definition, Problems *problems)
{
    WireTopology *topology = g_object_new(WIRE_TYPE_TOPOLOGY, NULL);
    FLUX_EACH (spout, definition, "spouts")
        add_component(topology->spouts, spout, true, problems);
    FLUX_EACH (bolt, definition, "bolts")
        if (flux_is_fed(definition, bolt))
            add_component(topology->bolts, bolt, false, problems);
    FLUX_EACH (stream, definition, "streams")
        if (!flux_is_broken(stream))
            add_input(topology, definition, stream, problems);
    return topology;
}

static bool is_for_java(json_object *object)
{
    return object != NULL && !flux_is_broken(object) && !conf_bool(object, "shell", false);
}

bool flux_needs_java(json_object *definition)
{
    static const char *const lists[] = {"components", "spouts", "workerHooks"};
    bool is_needed = is_for_java(json_object_object_get(definition, "topologySource"));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        FLUX_EACH (object, definition, lists[i])
            is_needed |= is_for_java(object);
    FLUX_EACH (bolt, definition, "bolts")
        is_needed |= is_for_java(bolt) && flux_is_fed(definition, bolt);
    FLUX_EACH (stream, definition, "streams")
        is_needed |=
            is_for_java(stream) &&
            g_str_equal(conf_string(json_object_object_get(stream, "grouping"), "type", ""), "CUSTOM");
    return is_needed;
}

bool flux_is_unbuilt(const WireComponent *component)
{
    const GByteArray *bytes = component->code->serialized_java;
    return component->code->__isset_serialized_java && (bytes == NULL || bytes->len == 0);
}
