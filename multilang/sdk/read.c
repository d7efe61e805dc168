/* Reading tuples and values. */
#include "sdk/task.h"

#include "base/hints.h"
#include "tuple/json_read.h"
#include "tuple/json_write.h"

#define LONGEST_QUOTE 60

static const Value *packed(const bora_value *value)
{
    return (const Value *)value;
}

/* Errors */

static bool contains(const Value *container, const Value *value)
{
    return (uintptr_t)value >= (uintptr_t)container && (uintptr_t)value < (uintptr_t)value_next(container);
}

/* Whose a value is: a field's or a setting's. */
typedef struct {
    const char *kind;
    const char *name;
    const Value *whole;
} Owner;

static bool find_in_tuple(const bora_tuple *tuple, const Value *value, Owner *owner)
{
    const Value *field = value_first(tuple->values);
    for (int i = 0; i < bora_field_count(tuple); i++, field = value_next(field)) {
        if (contains(field, value)) {
            *owner = (Owner){"field", tuple->origin->fields.names[i], field};
            return true;
        }
    }
    return false;
}

static bool find_owner(bora_task *task, const Value *value, Owner *owner)
{
    if (task->call == CALL_EXECUTE && find_in_tuple(&task->input, value, owner))
        return true;
    for (const bora_tuple *held = task->held; held != NULL; held = held->older) {
        if (contains(held->values, value))
            return find_in_tuple(held, value, owner);
    }
    if (!value_is(task->place.conf, VALUE_MAP) || !contains(task->place.conf, value))
        return false;
    VALUE_EACH_KEY (key, task->place.conf) {
        if (contains(value_next(key), value)) {
            *owner = (Owner){"setting", arena_copy(&task->scratch, value_span(key)), value_next(key)};
            return true;
        }
    }
    return false;
}

__attribute__((cold)) static void refuse(bora_task *task, const bora_value *value, const char *wanted)
{
    if (task->status != BORA_OK)
        return;
    if (value == NULL) {
        task_set_error(task, BORA_ERROR_FIELD,
                       "a value that should be %s is missing: check it for NULL first", wanted);
        return;
    }
    const char *json = bora_as_json(task, value);
    const char *more = strlen(json) > LONGEST_QUOTE ? "..." : "";
    Owner owner;
    if (find_owner(task, packed(value), &owner))
        task_set_error(task, BORA_ERROR_TYPE, "%sthe %s '%s' should be %s, but is %.*s%s",
                       owner.whole != packed(value) ? "an item of " : "", owner.kind, owner.name, wanted,
                       LONGEST_QUOTE, json, more);
    else
        task_set_error(task, BORA_ERROR_TYPE, "a value should be %s, but is %.*s%s", wanted, LONGEST_QUOTE,
                       json, more);
}

/* Values */

bora_type bora_type_of(const bora_value *value)
{
    static const bora_type types[] = {
        [VALUE_NULL] = BORA_NULL,    [VALUE_FALSE] = BORA_BOOL,    [VALUE_TRUE] = BORA_BOOL,
        [VALUE_INT] = BORA_INT,      [VALUE_LONG] = BORA_INT,      [VALUE_BIG_INTEGER] = BORA_INT,
        [VALUE_FLOAT] = BORA_DOUBLE, [VALUE_DOUBLE] = BORA_DOUBLE, [VALUE_DECIMAL] = BORA_DOUBLE,
        [VALUE_TEXT] = BORA_TEXT,    [VALUE_BYTES] = BORA_BYTES,   [VALUE_LIST] = BORA_LIST,
        [VALUE_MAP] = BORA_MAP,
    };
    return value != NULL ? types[packed(value)->type] : BORA_NULL;
}

/* Whether the read may go on. */
static inline bool expect(bora_task *task, const bora_value *value, bool fits, const char *wanted)
{
    if (UNLIKELY(!fits))
        refuse(task, value, wanted);
    return fits;
}

bool bora_as_bool(bora_task *task, const bora_value *value)
{
    return expect(task, value, bora_type_of(value) == BORA_BOOL, "true or false") &&
           packed(value)->type == VALUE_TRUE;
}

bool narrow_big_integer(const Value *value, int64_t *number)
{
    if (!value_is(value, VALUE_BIG_INTEGER))
        return false;
    Buffer read = {0};
    bool fits = json_read(value_span(value), &read) > 0 && value_is_integer(value_at(&read, 0));
    if (fits)
        *number = value_integer(value_at(&read, 0));
    buffer_clear(&read);
    return fits;
}

RARE static int64_t as_any_int(bora_task *task, const bora_value *value)
{
    int64_t number = 0;
    expect(task, value, narrow_big_integer(packed(value), &number), "an integer of up to 64 bits");
    return number;
}

int64_t bora_as_int(bora_task *task, const bora_value *value)
{
    return value != NULL && value_is_integer(packed(value)) ? value_integer(packed(value))
                                                            : as_any_int(task, value);
}

double bora_as_double(bora_task *task, const bora_value *value)
{
    bora_type type = bora_type_of(value);
    if (!expect(task, value, type == BORA_INT || type == BORA_DOUBLE, "a number"))
        return 0;
    const Value *number = packed(value);
    if (number->type == VALUE_BIG_INTEGER || number->type == VALUE_DECIMAL)
        return json_read_double(arena_copy(&task->scratch, value_span(number)));
    return type == BORA_INT ? (double)value_integer(number) : value_real(number);
}

char *bora_as_text(bora_task *task, const bora_value *value)
{
    bool is_text = expect(task, value, value_is(packed(value), VALUE_TEXT), "text");
    Span text = is_text ? value_span(packed(value)) : span_of("");
    if (!expect(task, value, memchr(text.start, '\0', text.length) == NULL,
                "text with no zero byte (or be read as bytes)"))
        text.length = 0;
    return arena_copy(&task->scratch, text);
}

/* NULL unless every item is a byte. */
static const char *gather_bytes(bora_task *task, const Value *list)
{
    char *bytes = arena_take(&task->scratch, value_count(list));
    const Value *item = value_first(list);
    for (uint32_t i = 0; i < value_count(list); i++, item = value_next(item)) {
        if (!value_is_integer(item) || value_integer(item) < INT8_MIN || value_integer(item) > UINT8_MAX)
            return NULL;
        bytes[i] = (char)value_integer(item);
    }
    return bytes;
}

bora_span bora_as_bytes(bora_task *task, const bora_value *value)
{
    const Value *bytes = packed(value);
    if (value_is(bytes, VALUE_TEXT) || value_is(bytes, VALUE_BYTES))
        return (bora_span){value_span(bytes).start, value_span(bytes).length};
    const char *gathered = value_is(bytes, VALUE_LIST) ? gather_bytes(task, bytes) : NULL;
    return expect(task, value, gathered != NULL, "bytes or text") ? (bora_span){gathered, value_count(bytes)}
                                                                  : (bora_span){"", 0};
}

char *bora_as_json(bora_task *task, const bora_value *value)
{
    Buffer json = {0};
    json_write(value != NULL ? packed(value) : &(Value){VALUE_NULL}, &json);
    char *copy = arena_copy(&task->scratch, buffer_span(&json));
    buffer_clear(&json);
    return copy;
}

size_t bora_size(bora_task *task, const bora_value *container)
{
    return expect(task, container, bora_type_of(container) >= BORA_LIST, "a list or a map")
               ? value_count(packed(container))
               : 0;
}

const bora_value *bora_first(bora_task *task, const bora_value *container)
{
    return bora_size(task, container) > 0 ? (const bora_value *)value_first(packed(container)) : NULL;
}

const bora_value *bora_next(const bora_value *container, const bora_value *item)
{
    const Value *next = item != NULL ? value_next(packed(item)) : NULL;
    return next != NULL && contains(packed(container), next) ? (const bora_value *)next : NULL;
}

const bora_value *bora_find(bora_task *task, const bora_value *map, const char *key)
{
    expect(task, map, bora_type_of(map) == BORA_MAP, "a map");
    return (const bora_value *)value_find(packed(map), key);
}

/* Tuples */

int bora_field_count(const bora_tuple *tuple)
{
    uint32_t given = value_count(tuple->values);
    return given < (uint32_t)tuple->origin->fields.count ? (int)given : tuple->origin->fields.count;
}

const char *bora_field_name(const bora_tuple *tuple, int index)
{
    return index >= 0 && index < bora_field_count(tuple) ? tuple->origin->fields.names[index] : NULL;
}

RARE static const bora_value *refuse_index(const bora_tuple *tuple, int index)
{
    task_set_error(tuple->task, BORA_ERROR_FIELD, "there is no field %d in a tuple of %u from '%s'", index,
                   value_count(tuple->values), tuple->origin->component);
    return NULL;
}

const bora_value *bora_get_at(const bora_tuple *tuple, int index)
{
    return (uint32_t)index < value_count(tuple->values)
               ? (const bora_value *)value_item(tuple->values, (uint32_t)index)
               : refuse_index(tuple, index);
}

RARE static const bora_value *refuse_field(const bora_tuple *tuple, const char *field)
{
    const Origin *origin = tuple->origin;
    task_set_error(tuple->task, BORA_ERROR_FIELD, "there is no field '%s': the stream '%s' of '%s' has %s",
                   field, origin->stream, origin->component,
                   fields_text(origin->fields, &tuple->task->scratch));
    return NULL;
}

static ALWAYS_INLINE const bora_value *get(const bora_tuple *tuple, const char *field)
{
    int index = fields_find(tuple->origin->fields, field);
    return index >= 0 ? bora_get_at(tuple, index) : refuse_field(tuple, field);
}

const bora_value *bora_get(const bora_tuple *tuple, const char *field)
{
    return get(tuple, field);
}

bool bora_get_bool(const bora_tuple *tuple, const char *field)
{
    return bora_as_bool(tuple->task, bora_get(tuple, field));
}

int64_t bora_get_int(const bora_tuple *tuple, const char *field)
{
    return bora_as_int(tuple->task, get(tuple, field));
}

double bora_get_double(const bora_tuple *tuple, const char *field)
{
    return bora_as_double(tuple->task, bora_get(tuple, field));
}

char *bora_get_text(const bora_tuple *tuple, const char *field)
{
    return bora_as_text(tuple->task, bora_get(tuple, field));
}

bora_span bora_get_bytes(const bora_tuple *tuple, const char *field)
{
    return bora_as_bytes(tuple->task, bora_get(tuple, field));
}

const char *bora_source(const bora_tuple *tuple)
{
    return tuple->origin->component;
}

const char *bora_source_stream(const bora_tuple *tuple)
{
    return tuple->origin->stream;
}

int bora_source_task(const bora_tuple *tuple)
{
    return tuple->source_task;
}
