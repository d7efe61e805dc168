/* What a chorus tells those who ask. */
#include "availability/replica.h"

#define MOST_NAMED 8

static json_object *name_task(const Task *task)
{
    json_object *object = json_object_new_object();
    conf_set_string(object, "id", task->component->id);
    conf_set_int(object, "task", task->id);
    return object;
}

static json_object *describe_awaited(const Chorus *chorus, const Replica *replica, Nanos now)
{
    const Sunion *sunion = &replica->sunion;
    bool has_stalled = replica_is_tentative(replica) || now - sunion->moved_at >= chorus->bound;
    json_object *list = json_object_new_array();
    for (uint32_t input = 0; has_stalled && sunion->frontier != EPOCH_END && input < sunion->n_inlets;
         input++)
        if (sunion->inlets[input].stable_end == sunion->frontier && conf_length(list) < MOST_NAMED)
            json_object_array_add(list, name_task(replica->junction->inputs[input]->source));
    return list;
}

static json_object *describe_sources(const Chorus *chorus, const Replica *replica)
{
    json_object *list = json_object_new_array();
    for (uint32_t input = 0; input < replica->junction->n_inputs && conf_length(list) < MOST_NAMED; input++) {
        const Task *source = replica->junction->inputs[input]->source;
        if (count_replicas(chorus, source) == 1)
            continue;
        json_object *object = name_task(source);
        json_object *taken = json_object_new_array();
        for (uint32_t place = 0; place < count_replicas(chorus, source); place++)
            json_object_array_add(taken,
                                  json_object_new_uint64(replica->intakes[input].writers[place].n_taken));
        conf_set_int(object, "replica", replica->intakes[input].latest);
        json_object_object_add(object, "taken", taken);
        json_object_array_add(list, object);
    }
    return list;
}

static json_object *describe(const Chorus *chorus, const Replica *replica, Nanos now)
{
    static const char *const states[] = {"stable", "tentative", "tentative", "reconciling"};
    json_object *object = name_task(replica->task);
    conf_set_int(object, "replica", replica->place);
    conf_set_string(object, "state",
                    siblings_are_awaited(chorus, replica, now) ? "joining" : states[replica->mood]);
    if (replica->stable != EPOCH_END)
        json_object_object_add(object, "stable_before", json_object_new_uint64(replica->stable));
    conf_set_int(object, "held_bytes", (int64_t)replica->n_bytes);
    conf_set_bool(object, "is_full", replica_is_full(chorus, replica));
    conf_set_int(object, "reconciliations", (int64_t)replica->n_reconciliations);
    json_object_object_add(object, "awaits", describe_awaited(chorus, replica, now));
    json_object_object_add(object, "sources", describe_sources(chorus, replica));
    return object;
}

json_object *chorus_describe(Chorus *chorus)
{
    json_object *list = json_object_new_array();
    Nanos now = chorus->options.now();
    pthread_mutex_lock(&chorus->lock);
    for (uint32_t id = 1; id <= chorus->wiring.n_tasks; id++)
        if (chorus->replicas[id].task != NULL)
            json_object_array_add(list, describe(chorus, &chorus->replicas[id], now));
    pthread_mutex_unlock(&chorus->lock);
    return list;
}
