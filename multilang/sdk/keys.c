/* The current key, and the calls that act on its state. */
#include "sdk/task.h"

#include "base/hints.h"

#include <math.h>

void keys_init(bora_task *task)
{
    const char *list = task->component.key != NULL ? task->component.key : "";
    Fields *fields = &task->keys.fields;
    fields->names = arena_take(&task->place.arena, (strlen(list) + 1) * sizeof(char *));
    while (*(list += strspn(list, ", ")) != '\0') {
        size_t length = strcspn(list, ",");
        while (list[length - 1] == ' ')
            length--;
        fields->names[fields->count++] = arena_copy(&task->place.arena, (Span){list, length});
        list += length;
    }
}

void keys_leave(Keys *keys)
{
    if (keys->cursor != NULL && keys->cursor != keys->home)
        state_leave(&keys->state, keys->cursor);
    if (keys->home != NULL)
        state_leave(&keys->state, keys->home);
    keys->home = keys->cursor = NULL;
}

bool keys_take_due_timer(Keys *keys, int64_t now_ms, unsigned *budget)
{
    for (Entry *entry;
         *budget > 0 && (entry = state_earliest(&keys->state)) != NULL && entry_due_ms(entry) <= now_ms;) {
        --*budget;
        /* A timer that is set for the moment of expiry still sees the value. */
        if (entry->timer_ms <= entry->expiry_ms) {
            state_set_times(&keys->state, entry, NO_TIME, entry->expiry_ms);
            keys->home = entry;
            return true;
        }
        state_drop_value(&keys->state, entry);
        state_leave(&keys->state, entry);
    }
    return false;
}

/* Keys */

/* Appends one spelling for all the ways in which Java, JSON and C can send a value. */
static void spell_key(bora_task *task, const char *field, const Value *value, Buffer *key)
{
    bora_type type = bora_type_of((const bora_value *)value);
    int64_t narrowed = 0;
    if (value_is_integer(value)) {
        value_put_integer(key, value_integer(value));
    } else if (narrow_big_integer(value, &narrowed)) {
        value_put_integer(key, narrowed);
    } else if (type == BORA_DOUBLE) {
        double number = bora_as_double(task, (const bora_value *)value);
        value_put(key, VALUE_DOUBLE, &(double){isnan(number) ? NAN : number}, sizeof number);
    } else if (type == BORA_LIST) {
        size_t list = value_begin(key, VALUE_LIST);
        for (const Value *item = value_first(value); item < value_next(value); item = value_next(item))
            spell_key(task, field, item, key);
        value_end_container(key, list, value_count(value));
    } else if (type == BORA_MAP) {
        task_set_error(task, BORA_ERROR_TYPE,
                       "the key field '%s' holds a map, whose order is not fixed: use a list", field);
    } else {
        buffer_append(key, value, value_size(value));
    }
}

void keys_begin_run(bora_task *task)
{
    Keys *keys = &task->keys;
    keys->only_place = keys->fields.count == 1
                           ? (uint32_t)fields_find(task->input.origin->fields, keys->fields.names[0])
                           : UINT32_MAX;
}

/* Most keys are one field of text, which is its own spelling. NULL for any other. */
static inline const Value *text_key_of(const Keys *keys, const Value *values)
{
    const Value *field = keys->only_place < value_count(values) ? value_item(values, keys->only_place) : NULL;
    return value_is(field, VALUE_TEXT) ? field : NULL;
}

static inline Span span_of_text(const Value *text)
{
    return (Span){(const char *)text, 5 + value_span(text).length};
}

/* Appends the input's key to the scratch. Returns false after an error. */
static bool spell_input(bora_task *task)
{
    Keys *keys = &task->keys;
    for (int i = 0; i < keys->fields.count; i++) {
        const Value *field = (const Value *)bora_get(&task->input, keys->fields.names[i]);
        if (field == NULL)
            return false;
        spell_key(task, keys->fields.names[i], field, &keys->key);
    }
    return task->status == BORA_OK;
}

/* The key lasts until the next call. Returns false after an error. */
static inline bool find_key(bora_task *task, Span *key)
{
    const Value *text = text_key_of(&task->keys, task->input.values);
    task->keys.key.length = 0;
    if (text == NULL && !spell_input(task))
        return false;
    *key = text != NULL ? span_of_text(text) : buffer_span(&task->keys.key);
    return true;
}

/* An input with no key is an error only if `execute` asks for the key. */
static void forget_error(bora_task *task)
{
    task->status = BORA_OK;
    task->is_unusual = false;
    arena_reset(&task->scratch);
}

bool keys_hash_of(bora_task *task, const Value *values, uint64_t *hash)
{
    Span key;
    task->input.values = values;
    bool has_key = find_key(task, &key);
    if (has_key)
        *hash = state_hash(key);
    else
        forget_error(task);
    return has_key;
}

/* These two give the keys of the first inputs, and return how many. */

static uint32_t find_text_keys(const Keys *keys, const Value *const *inputs, uint32_t count, Span *found)
{
    size_t n_found = 0;
    for (const Value *text; n_found < count && (text = text_key_of(keys, inputs[n_found])) != NULL; n_found++)
        found[n_found] = span_of_text(text);
    return (uint32_t)n_found;
}

static uint32_t spell_keys(bora_task *task, const Value *const *inputs, uint32_t count, Span *found)
{
    Buffer *spelt = &task->keys.key;
    uint32_t n_found = 0;
    for (spelt->length = 0; n_found < count; n_found++) {
        size_t start = spelt->length;
        task->input.values = inputs[n_found];
        if (!spell_input(task))
            break;
        found[n_found].length = spelt->length - start;
    }
    forget_error(task);
    for (size_t i = 0, start = 0; i < n_found; start += found[i++].length)
        found[i].start = (const char *)spelt->data + start;
    return n_found;
}

void keys_foresee(bora_task *task, const Value *const *inputs, uint32_t count, uint64_t first_ticket)
{
    Keys *keys = &task->keys;
    Span found[STATE_FORESEEN];
    count = count < STATE_FORESEEN ? count : STATE_FORESEEN;
    uint32_t n_found = find_text_keys(keys, inputs, count, found);
    if (n_found == 0)
        n_found = spell_keys(task, inputs, count, found);
    keys->first_ticket = first_ticket;
    state_foresee(&keys->state, found, n_found);
}

static inline Entry *foreseen_entry(const bora_task *task)
{
    return state_foreseen(&task->keys.state, task->input.ticket - task->keys.first_ticket);
}

static Entry *visit_input(bora_task *task)
{
    Span key;
    Entry *entry = foreseen_entry(task);
    return entry == NULL && find_key(task, &key) ? state_visit(&task->keys.state, key) : entry;
}

/* The queue is served only between runs of inputs. A value whose timer comes first waits for that. */
static Entry *expire_if_due(bora_task *task, Entry *entry)
{
    if (UNLIKELY(entry != NULL && entry->expiry_ms < entry->timer_ms) &&
        entry->expiry_ms <= bora_now_ms(task))
        state_drop_value(&task->keys.state, entry);
    return entry;
}

static bool has_keys(bora_task *task)
{
    if (UNLIKELY(task->keys.fields.count == 0))
        task_set_error(task, BORA_ERROR_USAGE,
                       "keyed state needs a key: name its fields in the component's `key`");
    return task->status == BORA_OK;
}

/* NULL if the task has an error, by now. */
static inline Entry *current_entry(bora_task *task)
{
    Keys *keys = &task->keys;
    if (!has_keys(task))
        return NULL;
    if (keys->cursor != NULL || keys->home != NULL)
        return keys->cursor != NULL ? keys->cursor : keys->home;
    if (task->call == CALL_EXECUTE)
        return keys->home = expire_if_due(task, visit_input(task));
    task_set_error(task, BORA_ERROR_USAGE,
                   "no key is current outside `execute` and `timer`: loop with bora_state_next");
    return NULL;
}

static bool has_all_keys(bora_task *task)
{
    if (task->call == CALL_EXECUTE || task->keys.home != NULL)
        task_reach_beyond_key(task);
    return has_keys(task);
}

bool bora_state_next(bora_task *task)
{
    Keys *keys = &task->keys;
    task->is_unusual = true;
    bool may_go_on = has_all_keys(task);
    do {
        Entry *left = keys->cursor;
        keys->cursor = may_go_on ? state_after(&keys->state, left, 0, STATE_SLICES) : NULL;
        if (left != NULL && left != keys->home)
            state_leave(&keys->state, left);
        if (keys->cursor != keys->home)
            expire_if_due(task, keys->cursor);
    } while (keys->cursor != NULL && keys->cursor->value == NULL);
    return keys->cursor != NULL;
}

const bora_value *bora_key(bora_task *task, int index)
{
    const Entry *entry = current_entry(task);
    if (entry == NULL)
        return NULL;
    const Value *end = (const Value *)(entry->key + entry->key_size);
    const Value *field = (const Value *)entry->key;
    for (int i = 0; i != index && field < end; i++)
        field = value_next(field);
    if (field < end)
        return (const bora_value *)field;
    task_set_error(task, BORA_ERROR_FIELD, "the key %s has no field %d",
                   fields_text(task->keys.fields, &task->scratch), index);
    return NULL;
}

/* Values */

RARE static void *prepare_state(bora_task *task, size_t size)
{
    if (UNLIKELY(size > STATE_MAX_VALUE_BYTES)) {
        task_set_error(task, BORA_ERROR_LIMIT, "a key's value may take 1 GiB, not %zu bytes", size);
        return NULL;
    }
    Entry *entry = current_entry(task);
    if (UNLIKELY(entry == NULL))
        return memset(arena_take(&task->scratch, size), 0, size);
    return state_is_ready(&task->keys.state, entry, size) ? entry->value
                                                          : state_resize(&task->keys.state, entry, size);
}

void *bora_state(bora_task *task, size_t size)
{
    Keys *keys = &task->keys;
    Entry *entry = task->is_unusual ? NULL : foreseen_entry(task);
    if (entry == NULL || entry->expiry_ms != NO_TIME || !state_is_ready(&keys->state, entry, size))
        return prepare_state(task, size);
    keys->home = entry;
    return entry->value;
}

const void *bora_state_peek(bora_task *task, size_t *size)
{
    const Entry *entry = current_entry(task);
    if (size != NULL)
        *size = entry != NULL ? entry->size : 0;
    return entry != NULL ? entry->value : NULL;
}

void bora_state_delete(bora_task *task)
{
    Entry *entry = current_entry(task);
    if (entry != NULL)
        state_drop_value(&task->keys.state, entry);
}

size_t bora_state_count(bora_task *task)
{
    return has_all_keys(task) ? task->keys.state.n_values : 0;
}

/* Times */

/* Never now itself, so that a timer that sets itself again lets the clock move. */
static int64_t time_after(bora_task *task, int64_t delay_ms)
{
    if (delay_ms < 0 || delay_ms >= NO_TIME - bora_now_ms(task))
        return NO_TIME;
    return bora_now_ms(task) + (delay_ms > 0 ? delay_ms : 1);
}

void bora_state_expire(bora_task *task, int64_t delay_ms)
{
    Entry *entry = current_entry(task);
    if (entry != NULL && entry->value == NULL)
        task_set_error(task, BORA_ERROR_USAGE, "the key has no value to expire: call bora_state first");
    else if (entry != NULL)
        state_set_times(&task->keys.state, entry, entry->timer_ms, time_after(task, delay_ms));
}

void bora_timer(bora_task *task, int64_t delay_ms)
{
    if (task->component.timer == NULL)
        task_set_error(task, BORA_ERROR_USAGE, "bora_timer needs a `timer` in the component");
    Entry *entry = current_entry(task);
    if (entry != NULL)
        state_set_times(&task->keys.state, entry, time_after(task, delay_ms), entry->expiry_ms);
}
