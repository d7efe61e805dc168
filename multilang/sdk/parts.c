/* A task as several parts, which execute the inputs of different keys at once. A part is a bora_task of its
 * own for all that concerns one callback, and works on the whole's tables in place. */
#include "sdk/task.h"

#include "base/memory.h"

bool parts_may_split(const bora_task *task)
{
    const bora_component *component = &task->component;
    /* Each of these tells of state that belongs to no key. */
    bool has_own_state = component->data_size > 0 || component->flush != NULL ||
                         component->snapshot != NULL || component->restore != NULL;
    return component->execute != NULL && task->keys.fields.count > 0 && !has_own_state &&
           !task->is_indivisible;
}

bora_task *parts_fork(bora_task *task, uint32_t index, const Port *port, void *context)
{
    bora_task *part = memory_apart(sizeof *part);
    *part = (bora_task){
        .component = task->component,
        .port = port,
        .context = context,
        .data = task->data,
        .place = task->place,
        .default_outlet = task->default_outlet,
        .arguments = task->arguments,
        .resources = task->resources,
        .slip_fields = UINT32_MAX,
        .input = {.task = part},
        .keys = {.state = state_share(&task->keys.state, index), .fields = task->keys.fields},
        .whole = task,
        .next_part = task->next_part,
    };
    /* It reads what the whole has learnt of its place, and keeps apart what it adds. */
    part->place.handshake = (Buffer){0};
    part->place.arena = (Arena){0};
    pthread_mutex_init(&part->lock, NULL);
    draft_init(&part->draft);
    return task->next_part = part;
}

int32_t parts_part_of(bora_task *task, const Value *values)
{
    uint64_t hash;
    return keys_hash_of(task, values, &hash) ? (int32_t)state_part_of(hash) : -1;
}

/* A hold gathers first, so only one of them has any held tuples. */
static void take_over(bora_task *task, bora_task *other)
{
    task->keys.state.n_values += other->keys.state.n_values;
    other->keys.state.n_values = 0;
    if (other->held != NULL) {
        task->held = other->held;
        other->held = NULL;
        for (bora_tuple *held = task->held; held != NULL; held = held->older)
            held->task = task;
    }
}

void parts_gather(bora_task *task)
{
    for (bora_task *other = task->whole; other != NULL; other = other->next_part) {
        if (other == task)
            continue;
        take_over(task, other);
        /* A callback that waits for its turn may have a pointer to its key's value. */
        if (other->keys.home != NULL)
            state_pin(&task->keys.state, other->keys.home);
        if (task == task->whole)
            state_unpin_all(&other->keys.state);
    }
}
