#include "sdk/test_place.h"

#include "tuple/json_write.h"

#define PLAIN_SOURCE "source"
#define PLAIN_STREAM "default"

const char *test_place_check(const Value *place)
{
    if (place->type != VALUE_MAP)
        return "the place must be a JSON object";
    VALUE_EACH_KEY (key, place) {
        uint8_t type = value_next(key)->type;
        bool may_be_list = value_is_text(key, "inputs") || value_is_text(key, "outputs");
        bool may_be_map = may_be_list || value_is_text(key, "settings") || value_is_text(key, "tasks");
        if (type == VALUE_LIST ? !may_be_list && !value_is_text(key, "arguments")
                               : type != VALUE_MAP || !may_be_map)
            return "the place may have inputs, outputs, settings, arguments and tasks, as bora_test.h shows";
    }
    return NULL;
}

static const Value *first_key(const Value *map)
{
    return value_is(map, VALUE_MAP) && value_count(map) > 0 ? value_first(map) : NULL;
}

void test_place_first_input(const Value *place, Span *source, Span *stream)
{
    const Value *inputs = value_find(place, "inputs");
    const Value *component = first_key(inputs);
    const Value *id = component != NULL ? first_key(value_next(component)) : NULL;
    bool is_plain = value_is(inputs, VALUE_LIST);
    *source = id != NULL ? value_span(component) : span_of(is_plain ? PLAIN_SOURCE : "");
    *stream = id != NULL ? value_span(id) : span_of(is_plain ? PLAIN_STREAM : "");
}

const Value *test_place_input(const Value *place, const char *source, const char *stream)
{
    const Value *inputs = value_find(place, "inputs");
    if (value_is(inputs, VALUE_LIST))
        return strcmp(source, PLAIN_SOURCE) == 0 && strcmp(stream, PLAIN_STREAM) == 0 ? inputs : NULL;
    return value_find(value_find(inputs, source), stream);
}

/* A list is put between the two texts, which make a map of it. */
static void write_map(const Value *value, const char *before, const char *after, Buffer *out)
{
    if (value == NULL) {
        buffer_append_text(out, "{}");
        return;
    }
    buffer_append_text(out, value->type == VALUE_LIST ? before : "");
    json_write(value, out);
    buffer_append_text(out, value->type == VALUE_LIST ? after : "");
}

static void write_task(int64_t id, Span component, Buffer *out)
{
    json_write_integer(id, out);
    buffer_append_byte(out, ':');
    json_write_text(component, out);
    buffer_append_byte(out, ',');
}

static void write_tasks(const Value *others, const char *component, Buffer *out)
{
    int64_t id = 1;
    write_task(id, span_of(component), out);
    if (others == NULL)
        return;
    VALUE_EACH_KEY (other, others) {
        const Value *count = value_next(other);
        for (int64_t left = value_is(count, VALUE_INT) ? value_integer(count) : 0; left > 0; left--)
            write_task(++id, value_span(other), out);
    }
}

/* It leans on the reader's lenience, for bare keys and trailing commas. */
void test_place_write_handshake(const Value *place, const char *component, Buffer *out)
{
    const Value *outputs = value_find(place, "outputs");
    buffer_append_text(out, "{conf:");
    write_map(value_find(place, "settings"), "", "", out);
    buffer_append_text(out, ",context:{taskid:1,componentid:");
    json_write_text(span_of(component), out);
    buffer_append_text(out, ",task->component:{");
    write_tasks(value_find(place, "tasks"), component, out);
    buffer_append_text(out, "},source->stream->fields:");
    write_map(value_find(place, "inputs"), "{" PLAIN_SOURCE ":{" PLAIN_STREAM ":", "}}", out);
    buffer_append_text(out, ",stream->outputfields:");
    write_map(outputs, "{" PLAIN_STREAM ":", "}", out);
    buffer_append_text(out, value_is(outputs, VALUE_LIST) ? ",streams:[" PLAIN_STREAM : ",streams:[");
    if (value_is(outputs, VALUE_MAP)) {
        VALUE_EACH_KEY (stream, outputs) {
            json_write(stream, out);
            buffer_append_byte(out, ',');
        }
    }
    buffer_append_text(out, "]}}");
}
