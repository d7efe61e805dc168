#include "worker/edges.h"

#include "engine/channel.h"

/* Each bolt that a task of `source` has no more room for, as true at its index. Senders know this, wherever
 * the bolt is. */
static void find_full(const Engine *engine, const Component *source, bool *is_full)
{
    for (uint32_t id = source->first_task; id < source->first_task + source->n_tasks; id++) {
        const Task *task = engine->tasks[id];
        bool is_held = task_is_here(task) && atomic_load(&task->overdrawn) > 0;
        for (const Channel *channel = task->channels; is_held && channel < task->channels + task->n_channels;
             channel++) {
            pthread_mutex_lock(&channel->destination->lock);
            is_full[channel->destination->component->index] |= channel->pressure >= PRESSURE_OVERDRAWN;
            pthread_mutex_unlock(&channel->destination->lock);
        }
    }
}

static uint64_t count_executed(const Engine *engine, const Subscription *input)
{
    const Component *bolt = input->subscriber;
    uint32_t meter = meter_of_input(bolt, input->source, input->stream->index);
    uint64_t count = 0;
    for (uint32_t id = bolt->first_task; id < bolt->first_task + bolt->n_tasks; id++)
        count +=
            engine->tasks[id]->is_remote ? 0 : meter_read(&engine->tasks[id]->meters[meter], COUNT_EXECUTED);
    return count;
}

static void add_edges(json_object *edges, const Engine *engine, const Component *source)
{
    g_autofree bool *is_full = g_new0(bool, engine->topology->components->len);
    find_full(engine, source, is_full);
    for (unsigned i = 0; i < source->streams->len; i++) {
        const Stream *stream = source->streams->pdata[i];
        for (unsigned j = 0; j < stream->subscriptions->len; j++) {
            const Subscription *input = stream->subscriptions->pdata[j];
            if (input->subscriber->is_system)
                continue;
            json_object *edge = json_object_new_object();
            conf_set_string(edge, "source", source->id);
            conf_set_string(edge, "stream", stream->id);
            conf_set_string(edge, "target", input->subscriber->id);
            conf_set_int(edge, "executed", (int64_t)count_executed(engine, input));
            conf_set_bool(edge, "full", is_full[input->subscriber->index]);
            json_object_array_add(edges, edge);
        }
    }
}

json_object *edges_describe(const Engine *engine)
{
    json_object *edges = json_object_new_array();
    const GPtrArray *components = engine->topology->components;
    for (unsigned i = 0; i < components->len; i++) {
        if (!((const Component *)components->pdata[i])->is_system)
            add_edges(edges, engine, components->pdata[i]);
    }
    return edges;
}
