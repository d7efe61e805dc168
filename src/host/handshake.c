#include "host/handshake.h"

#include "base/conf.h"
#include "sdk/protocol.h"

static json_object *string_list(char *const *strings)
{
    json_object *list = json_object_new_array();
    for (; *strings != NULL; strings++)
        json_object_array_add(list, json_object_new_string(*strings));
    return list;
}

/* The object under `key`, which is added if it is missing. */
static json_object *branch(json_object *parent, const char *key)
{
    json_object *child = json_object_object_get(parent, key);
    if (child == NULL)
        json_object_object_add(parent, key, child = json_object_new_object());
    return child;
}

static json_object *describe_grouping(const Subscription *subscription)
{
    static const char *const names[] = {
        [GROUPING_FIELDS] = "FIELDS",
        [GROUPING_GLOBAL] = "FIELDS",
        [GROUPING_SHUFFLE] = "SHUFFLE",
        [GROUPING_LOCAL_OR_SHUFFLE] = "LOCAL_OR_SHUFFLE",
        [GROUPING_NONE] = "NONE",
        [GROUPING_ALL] = "ALL",
        [GROUPING_DIRECT] = "DIRECT",
        [GROUPING_CUSTOM_OBJECT] = "CUSTOM_OBJECT",
        [GROUPING_CUSTOM_SERIALIZED] = "CUSTOM_SERIALIZED",
    };
    json_object *grouping = json_object_new_object();
    json_object_object_add(grouping, "type", json_object_new_string(names[subscription->grouping]));
    if (subscription->grouping == GROUPING_FIELDS || subscription->grouping == GROUPING_GLOBAL)
        json_object_object_add(grouping, "fields", string_list(subscription->key_fields));
    return grouping;
}

/* System streams stay out: field names such as ack-val would break pystorm's named tuples. */
static void describe_outputs(json_object *context, const Component *component)
{
    json_object *streams = json_object_new_array();
    json_object_object_add(context, "streams", streams);
    json_object *fields = branch(context, "stream->outputfields");
    json_object *targets = branch(context, "stream->target->grouping");
    for (unsigned i = 0; i < component->streams->len; i++) {
        const Stream *stream = component->streams->pdata[i];
        if (stream->system)
            continue;
        json_object_array_add(streams, json_object_new_string(stream->id));
        json_object_object_add(fields, stream->id, string_list(stream->fields));
        for (unsigned j = 0; j < stream->subscriptions->len; j++) {
            const Subscription *subscription = stream->subscriptions->pdata[j];
            json_object_object_add(branch(targets, stream->id), subscription->subscriber->id,
                                   describe_grouping(subscription));
        }
    }
}

static void describe_inputs(json_object *context, const Component *component)
{
    json_object *groupings = branch(context, "source->stream->grouping");
    json_object *fields = branch(context, "source->stream->fields");
    for (unsigned i = 0; i < component->inputs->len; i++) {
        const Subscription *input = component->inputs->pdata[i];
        json_object_object_add(branch(groupings, input->source->id), input->stream->id,
                               describe_grouping(input));
        /* Storm lists all of a source's streams, subscribed or not. */
        for (unsigned j = 0; j < input->source->streams->len; j++) {
            const Stream *stream = input->source->streams->pdata[j];
            if (!stream->system)
                json_object_object_add(branch(fields, input->source->id), stream->id,
                                       string_list(stream->fields));
        }
    }
}

static void describe_tasks(json_object *context, const Topology *topology)
{
    json_object *tasks = branch(context, "task->component");
    for (uint32_t task = 1; task <= topology->n_tasks; task++) {
        g_autofree char *key = g_strdup_printf("%u", task);
        json_object_object_add(tasks, key,
                               json_object_new_string(topology_component_of_task(topology, task)->id));
    }
}

/* By which a child knows that it may say more than Storm understands. */
static void describe_runtime(json_object *bora, const Component *component, json_object *conf)
{
    conf_set_bool(bora, "spout", component->is_spout);
    json_object *versions = json_object_new_array();
    json_object_object_add(bora, "binary", versions);
    if (conf_bool(conf, "bora.multilang.binary", true))
        json_object_array_add(versions, json_object_new_int(PROTOCOL_VERSION));
    if (protection_takes_snapshots(&component->protection))
        conf_set_string(bora, "state", "snapshot");
    else if (protection_is_stateless(&component->protection))
        conf_set_string(bora, "state", "none");
}

char *handshake_text(const HostContext *context, const Component *component, uint32_t task)
{
    json_object *handshake = json_object_new_object();
    json_object_object_add(handshake, "pidDir", json_object_new_string(context->pid_dir));
    json_object *place = branch(handshake, "context");
    json_object_object_add(place, "taskid", json_object_new_int64(task));
    json_object_object_add(place, "componentid", json_object_new_string(component->id));
    describe_tasks(place, context->topology);
    describe_outputs(place, component);
    describe_inputs(place, component);
    json_object_object_add(handshake, "conf", component_conf(component, context->conf));
    describe_runtime(branch(handshake, "bora"), component, json_object_object_get(handshake, "conf"));

    char *text = g_strdup(json_object_to_json_string_ext(handshake, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(handshake);
    return text;
}
