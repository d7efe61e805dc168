#include "sdk/place.h"

#include "tuple/json_read.h"

#include <stdlib.h>

#define MOST_TASKS 32767

static const char *copy_text(Place *place, const Value *text)
{
    return arena_copy(&place->arena, value_is(text, VALUE_TEXT) ? value_span(text) : span_of(""));
}

static Fields read_fields(Place *place, const Value *list)
{
    if (!value_is(list, VALUE_LIST))
        return (Fields){0};
    Fields fields = {arena_take(&place->arena, value_count(list) * sizeof(char *)), (int)value_count(list)};
    const Value *name = value_first(list);
    for (int i = 0; i < fields.count; i++, name = value_next(name))
        fields.names[i] = copy_text(place, name);
    return fields;
}

static bool is_direct(const Value *grouping)
{
    const Value *type = value_find(grouping, "type");
    return type != NULL && value_is_text(type, "DIRECT");
}

static void read_outlets(Place *place)
{
    Fields ids = read_fields(place, value_find(place->context, "streams"));
    place->n_outlets = (uint32_t)ids.count;
    place->outlets = arena_take(&place->arena, place->n_outlets * sizeof(Outlet));
    for (int i = 0; i < ids.count; i++) {
        Outlet *outlet = &place->outlets[i];
        const char *id = ids.names[i];
        *outlet = (Outlet){
            .id = id,
            .place = (uint32_t)i,
            .fields = read_fields(place, value_find(value_find(place->context, "stream->outputfields"), id)),
            .groupings = value_find(value_find(place->context, "stream->target->grouping"), id),
        };
        if (value_is(outlet->groupings, VALUE_MAP))
            VALUE_EACH_KEY (subscriber, outlet->groupings)
                outlet->is_direct |= is_direct(value_next(subscriber));
        outlet->slip_fields =
            outlet->is_direct || i > UINT16_MAX ? UINT32_MAX : (uint32_t)outlet->fields.count;
    }
}

static void read_tasks(Place *place, const Value *components)
{
    place->last_task = value_count(components) < MOST_TASKS ? (int)value_count(components) : MOST_TASKS;
    place->task_components = arena_take(&place->arena, ((size_t)place->last_task + 1) * sizeof(char *));
    for (int id = 0; id <= place->last_task; id++)
        place->task_components[id] = "";
    VALUE_EACH_KEY (key, components) {
        long id = strtol(copy_text(place, key), NULL, 10);
        if (id > 0 && id <= place->last_task)
            place->task_components[id] = copy_text(place, value_next(key));
    }
    place->n_tasks = place_tasks_of(place, place->component, &place->first_task);
}

bool place_read(Place *place, Span json)
{
    if (json_read(json, &place->handshake) == 0)
        return false;
    place->conf = value_find(value_at(&place->handshake, 0), "conf");
    place->context = value_find(value_at(&place->handshake, 0), "context");
    const Value *component = value_find(place->context, "componentid");
    const Value *task = value_find(place->context, "taskid");
    const Value *tasks = value_find(place->context, "task->component");
    if (!value_is(component, VALUE_TEXT) || !value_is(task, VALUE_INT) || !value_is(tasks, VALUE_MAP))
        return false;
    place->component = copy_text(place, component);
    place->task = (int)value_integer(task);
    read_tasks(place, tasks);
    read_outlets(place);
    return true;
}

void place_clear(Place *place)
{
    buffer_clear(&place->handshake);
    arena_clear(&place->arena);
}

const Origin *place_origin(Place *place, Span component, Span stream)
{
    for (const Origin *known = place->origins; known != NULL; known = known->next) {
        if (span_is(component, known->component) && span_is(stream, known->stream))
            return known;
    }
    Origin *origin = arena_take(&place->arena, sizeof *origin);
    origin->next = place->origins;
    origin->component = arena_copy(&place->arena, component);
    origin->stream = arena_copy(&place->arena, stream);
    const Value *streams =
        value_find(value_find(place->context, "source->stream->fields"), origin->component);
    origin->fields = read_fields(place, value_find(streams, origin->stream));
    return place->origins = origin;
}

const Outlet *place_outlet(const Place *place, const char *stream)
{
    for (uint32_t i = 0; i < place->n_outlets; i++) {
        if (strcmp(place->outlets[i].id, stream) == 0)
            return &place->outlets[i];
    }
    return NULL;
}

int place_tasks_of(const Place *place, const char *component, int *first)
{
    int count = 0;
    *first = 0;
    for (int id = place->last_task; id > 0; id--) {
        if (strcmp(place->task_components[id], component) == 0) {
            *first = id;
            count++;
        }
    }
    return count;
}

bool place_takes_directly(const Place *place, const Outlet *outlet, int task)
{
    if (task < 1 || task > place->last_task)
        return false;
    return outlet->groupings == NULL ||
           is_direct(value_find(outlet->groupings, place->task_components[task]));
}

const char *fields_text(Fields fields, Arena *arena)
{
    Buffer text = {0};
    buffer_append_byte(&text, '[');
    for (int i = 0; i < fields.count; i++) {
        buffer_append_text(&text, i > 0 ? ", " : "");
        buffer_append_text(&text, fields.names[i]);
    }
    buffer_append_byte(&text, ']');
    const char *copy = arena_copy(arena, buffer_span(&text));
    buffer_clear(&text);
    return copy;
}
