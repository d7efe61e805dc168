/* What a task may ask about its place, its settings and the time. */
#include "sdk/task.h"

void *bora_data(const bora_task *task)
{
    return task->data;
}

const char *bora_component_id(const bora_task *task)
{
    return task->place.component;
}

int bora_task_id(const bora_task *task)
{
    return task->place.task;
}

int bora_task_index(const bora_task *task)
{
    return task->place.task - task->place.first_task;
}

int bora_task_count(const bora_task *task)
{
    return task->place.n_tasks;
}

int bora_tasks_of(bora_task *task, const char *component, int *first)
{
    int count = place_tasks_of(&task->place, component, first);
    if (count == 0)
        task_set_error(task, BORA_ERROR_FIELD, "the topology has no component '%s'", component);
    return count;
}

const char *bora_argument(const bora_task *task, int index)
{
    const char **word = task->arguments;
    for (int i = 0; i != index && *word != NULL; i++)
        word++;
    return *word;
}

const char *bora_resources(const bora_task *task)
{
    return task->resources;
}

const bora_value *bora_setting(const bora_task *task, const char *key)
{
    const Value *value = value_find(task->place.conf, key);
    return value_is(value, VALUE_NULL) ? NULL : (const bora_value *)value;
}

int64_t bora_setting_int(bora_task *task, const char *key, int64_t fallback)
{
    const bora_value *value = bora_setting(task, key);
    return value != NULL ? bora_as_int(task, value) : fallback;
}

const char *bora_setting_text(bora_task *task, const char *key, const char *fallback)
{
    const bora_value *value = bora_setting(task, key);
    if (value == NULL)
        return fallback;
    /* Asking again must not take more memory, so the copies are kept. */
    for (size_t i = 0; i < BUFFER_COUNT(&task->setting_texts, SettingText); i++) {
        const SettingText *kept = BUFFER_ITEMS(&task->setting_texts, SettingText) + i;
        if (kept->value == value)
            return kept->text;
    }
    const char *text = bora_as_text(task, value);
    if (task->status != BORA_OK)
        return "";
    text = arena_copy(&task->place.arena, span_of(text));
    *BUFFER_PUSH(&task->setting_texts, SettingText) = (SettingText){value, text};
    return text;
}

int64_t bora_now_ms(bora_task *task)
{
    if (task->now_ms == NO_TIME)
        task->now_ms = task->port->now_ms(task->context);
    return task->now_ms;
}
