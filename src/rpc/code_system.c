/* Storm's system components, in the form that its Nimbus shows them to clients. */
#include "rpc/code.h"

#include <wire_storm_types.h>

#define ACKER "__acker"
#define SYSTEM "__system"

static const char *class_of(const Component *component)
{
    return g_str_equal(component->id, ACKER)                   ? "org.apache.storm.daemon.Acker"
           : g_str_equal(component->id, TOPOLOGY_EVENT_LOGGER) ? "org.apache.storm.metric.EventLoggerBolt"
           : g_str_equal(component->id, SYSTEM) ? "org.apache.storm.metric.SystemBolt"
                                                : "org.apache.storm.metric.MetricsConsumerBolt";
}

static void add_bolt(WireTopology *wire, const Component *component)
{
    WireComponent *bolt = g_object_new(WIRE_TYPE_COMPONENT, NULL);
    bolt->code->__isset_java_object = true;
    g_object_set(bolt->code->java_object, "class_name", class_of(component), NULL);
    g_autofree char *conf = g_strdup_printf("{\"topology.tasks\":%u}", component->n_tasks);
    g_object_set(bolt->wiring, "parallelism_hint", (int)component->n_executors, "json_conf", conf, NULL);
    g_hash_table_insert(wire->bolts, g_strdup(component->id), bolt);
}

static void add_stream(WireWiring *wiring, const Stream *stream)
{
    WireStream *added = g_object_new(WIRE_TYPE_STREAM, "direct", stream->direct, NULL);
    for (uint32_t i = 0; i < stream->n_fields; i++)
        g_ptr_array_add(added->fields, g_strdup(stream->fields[i]));
    g_hash_table_insert(wiring->streams, g_strdup(stream->id), added);
}

/* Storm groups an ack or an event by its first field, and shuffles metrics. */
static void add_input(WireWiring *wiring, const Component *source, const Stream *stream)
{
    WireGrouping *grouping = g_object_new(WIRE_TYPE_GROUPING, NULL);
    if (stream->direct) {
        grouping->__isset_direct = true;
    } else if (g_str_equal(stream->id, "__metrics")) {
        grouping->__isset_shuffle = true;
    } else {
        grouping->__isset_fields = true;
        g_ptr_array_add(grouping->fields, g_strdup(stream->fields[0]));
    }
    g_hash_table_insert(
        wiring->inputs,
        g_object_new(WIRE_TYPE_STREAM_ID, "component", source->id, "stream", stream->id, NULL), grouping);
}

/* The graph has every subscription but those that carry acks. */
static bool subscribes(const Component *subscriber, const Component *source, const Stream *stream)
{
    if (g_str_has_prefix(stream->id, "__ack_"))
        return g_str_equal(source->id, ACKER) ? subscriber->is_spout : g_str_equal(subscriber->id, ACKER);
    for (unsigned i = 0; subscriber->is_system && i < stream->subscriptions->len; i++) {
        if (((const Subscription *)stream->subscriptions->pdata[i])->subscriber == subscriber)
            return true;
    }
    return false;
}

static void add_subscribers(WireTopology *wire, const Topology *sealed, const Component *source,
                            const Stream *stream)
{
    for (unsigned i = 0; i < sealed->components->len; i++) {
        const Component *subscriber = sealed->components->pdata[i];
        if (subscribes(subscriber, source, stream))
            add_input(code_wiring(wire, subscriber->id), source, stream);
    }
}

void code_add_system(WireTopology *wire, const Topology *sealed)
{
    for (unsigned i = 0; i < sealed->components->len; i++)
        if (((const Component *)sealed->components->pdata[i])->is_system)
            add_bolt(wire, sealed->components->pdata[i]);

    for (unsigned i = 0; i < sealed->components->len; i++) {
        const Component *source = sealed->components->pdata[i];
        for (unsigned j = 0; j < source->streams->len; j++) {
            const Stream *stream = source->streams->pdata[j];
            if (!stream->system)
                continue;
            add_stream(code_wiring(wire, source->id), stream);
            add_subscribers(wire, sealed, source, stream);
        }
    }
}
