#include "rpc/code.h"

#include "base/conf.h"
#include "base/error.h"
#include "base/files.h"
#include "rpc/protocol.h"
#include "topology/command.h"

#include <wire_storm_types.h>

/* The same strings, in a list that ends with NULL. */
static const char **borrow_names(const GPtrArray *names)
{
    const char **list = g_new0(const char *, names->len + 1);
    for (unsigned i = 0; i < names->len; i++)
        list[i] = names->pdata[i];
    return list;
}

/* Generated code lets a union have any number of members. Java refuses all but one, so these checks do. */

static bool is_sound_object(const WireJavaObject *object)
{
    for (unsigned i = 0; i < object->arguments->len; i++) {
        const WireJavaArgument *argument = object->arguments->pdata[i];
        if (argument->__isset_int_value + argument->__isset_long_value + argument->__isset_string_value +
                argument->__isset_bool_value + argument->__isset_binary_value +
                argument->__isset_double_value !=
            1)
            return false;
    }
    return true;
}

static bool is_sound_code(const WireCode *code)
{
    return code->__isset_serialized_java + code->__isset_shell + code->__isset_java_object == 1 &&
           is_sound_object(code->java_object);
}

static bool read_grouping(const WireGrouping *wire, Grouping *grouping)
{
    const bool is_set[] = {
        [GROUPING_FIELDS] = wire->__isset_fields,
        [GROUPING_SHUFFLE] = wire->__isset_shuffle,
        [GROUPING_LOCAL_OR_SHUFFLE] = wire->__isset_local_or_shuffle,
        [GROUPING_NONE] = wire->__isset_none,
        [GROUPING_ALL] = wire->__isset_all,
        [GROUPING_DIRECT] = wire->__isset_direct,
        [GROUPING_CUSTOM_OBJECT] = wire->__isset_custom_object,
        [GROUPING_CUSTOM_SERIALIZED] = wire->__isset_custom_serialized,
    };
    unsigned n_set = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(is_set); i++) {
        if (is_set[i]) {
            *grouping = (Grouping)i;
            n_set++;
        }
    }
    return n_set == 1 && is_sound_object(wire->custom_object);
}

static bool describe_wiring(Component *component, const WireWiring *wiring, GError **error)
{
    GHashTableIter entries;
    void *key, *value;
    for (g_hash_table_iter_init(&entries, wiring->streams); g_hash_table_iter_next(&entries, &key, &value);) {
        const WireStream *stream = value;
        g_autofree const char **fields = borrow_names(stream->fields);
        topology_add_stream(component, key, fields, stream->direct);
    }
    for (g_hash_table_iter_init(&entries, wiring->inputs); g_hash_table_iter_next(&entries, &key, &value);) {
        const WireStreamId *source = key;
        const WireGrouping *wire = value;
        Grouping grouping = GROUPING_NONE;
        if (!read_grouping(wire, &grouping))
            return error_set(error, ERROR_INVALID,
                             "component '%s' has a malformed grouping on stream '%s' of '%s': set exactly "
                             "one member of each union",
                             component->id, source->stream, source->component);
        g_autofree const char **key_fields = borrow_names(wire->fields);
        topology_add_input(component, source->component, source->stream, grouping, key_fields);
    }
    return true;
}

static bool describe_components(Topology *topology, GHashTable *components, bool are_spouts, GError **error)
{
    GHashTableIter entries;
    void *id, *value;
    for (g_hash_table_iter_init(&entries, components); g_hash_table_iter_next(&entries, &id, &value);) {
        const WireCode *code = ((const WireComponent *)value)->code;
        const WireWiring *wiring = ((const WireComponent *)value)->wiring;
        if (!is_sound_code(code))
            return error_set(error, ERROR_INVALID,
                             "component '%s' has malformed code: set exactly one member of each union",
                             (const char *)id);
        g_auto(GStrv) command = command_unfold(code->shell->program, code->shell->script);
        ComponentSpec spec = {
            .id = id,
            .is_spout = are_spouts,
            .command = code->__isset_shell ? (const char *const *)command : NULL,
            .parallelism_hint = wiring->__isset_parallelism_hint ? wiring->parallelism_hint : 1,
            .json_conf = wiring->json_conf,
        };
        if (!describe_wiring(topology_add_component(topology, &spec), wiring, error))
            return false;
    }
    return true;
}

static bool check_supported(const WireTopology *wire, GError **error)
{
    GHashTableIter entries;
    void *id;
    g_hash_table_iter_init(&entries, wire->state_spouts);
    if (g_hash_table_iter_next(&entries, &id, NULL))
        return error_set(error, ERROR_INVALID,
                         "component '%s' is a state spout, which Storm never implemented: make it a spout",
                         (const char *)id);
    return true;
}

Topology *code_describe(const WireTopology *wire, GError **error)
{
    g_autoptr(Topology) topology = topology_new();
    if (!check_supported(wire, error) || !describe_components(topology, wire->spouts, true, error) ||
        !describe_components(topology, wire->bolts, false, error))
        return NULL;
    topology->storm_version = g_strdup(wire->storm_version);
    topology->has_worker_hooks = wire->worker_hooks != NULL && wire->worker_hooks->len > 0;
    return g_steal_pointer(&topology);
}

WireWiring *code_wiring(const WireTopology *wire, const char *id)
{
    const WireComponent *component = g_hash_table_lookup(wire->spouts, id);
    if (component == NULL)
        component = g_hash_table_lookup(wire->bolts, id);
    return component != NULL ? component->wiring : NULL;
}

GBytes *code_pack(const WireTopology *wire, const Topology *sealed)
{
    for (unsigned i = 0; i < sealed->components->len; i++) {
        const Component *component = sealed->components->pdata[i];
        if (component->is_system)
            continue;
        g_autoptr(json_object) own = component_own_conf(component, NULL);
        conf_set_int(own, "topology.tasks", component->n_tasks);
        g_object_set(code_wiring(wire, component->id), "json_conf", conf_text(own), NULL);
    }
    return code_write(wire);
}

GBytes *code_write(const WireTopology *wire)
{
    GByteArray *bytes = g_byte_array_new();
    g_autoptr(ThriftProtocol) protocol = protocol_new(NULL, 0, bytes);
    thrift_struct_write(THRIFT_STRUCT(wire), protocol, NULL);
    return g_byte_array_free_to_bytes(bytes);
}

GStrv code_dependencies(const WireTopology *wire)
{
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    for (unsigned i = 0; i < wire->dependency_jars->len; i++)
        g_strv_builder_add(keys, wire->dependency_jars->pdata[i]);
    for (unsigned i = 0; i < wire->dependency_artifacts->len; i++)
        g_strv_builder_add(keys, wire->dependency_artifacts->pdata[i]);
    return g_strv_builder_end(keys);
}

bool code_read(const char *path, WireTopology *wire, GError **error)
{
    g_autoptr(GString) bytes = files_read_gzip(path, error);
    if (bytes == NULL)
        return false;
    g_autoptr(ThriftProtocol) protocol = protocol_new(bytes->str, bytes->len, NULL);
    return thrift_struct_read(THRIFT_STRUCT(wire), protocol, NULL) >= 0 ||
           error_set(error, ERROR_INVALID, "%s does not hold a topology: submit it again", path);
}

Topology *code_seal(const WireTopology *wire, json_object *conf, GError **error)
{
    g_autoptr(Topology) topology = code_describe(wire, error);
    if (topology == NULL)
        return NULL;
    topology->is_stored = true;
    return topology_seal(topology, conf, error) ? g_steal_pointer(&topology) : NULL;
}

Topology *code_seal_submitted(const WireTopology *wire, json_object *conf, GError **error)
{
    g_autoptr(Topology) topology = code_describe(wire, error);
    return topology != NULL && topology_seal(topology, conf, error) ? g_steal_pointer(&topology) : NULL;
}

Topology *code_load(const char *path, json_object *conf, GError **error)
{
    g_autoptr(WireTopology) wire = g_object_new(WIRE_TYPE_TOPOLOGY, NULL);
    return code_read(path, wire, error) ? code_seal(wire, conf, error) : NULL;
}
