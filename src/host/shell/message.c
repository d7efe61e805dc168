#include "host/shell/message.h"

#include "base/hints.h"
#include "tuple/json_read.h"

/* The most usual come first. */
/* clang-format off */
#define EACH_MEMBER(DO) \
    DO(command) \
    DO(id) \
    DO(tuple) \
    DO(anchors) \
    DO(need_task_ids) \
    DO(stream) \
    DO(task) \
    DO(msg) \
    DO(level) \
    DO(name) \
    DO(params) \
    DO(pid) \
    DO(binary) \
    DO(state) \
    DO(more) \
    DO(failed)
/* clang-format on */

static ALWAYS_INLINE Command command_named(const Value *name)
{
    if (name == NULL)
        return COMMAND_NONE;
#define COMMAND(text, kind)        \
    if (value_is_text(name, text)) \
    return kind
    COMMAND("emit", COMMAND_EMIT);
    COMMAND("ack", COMMAND_ACK);
    COMMAND("sync", COMMAND_SYNC);
    COMMAND("fail", COMMAND_FAIL);
    COMMAND("log", COMMAND_LOG);
    COMMAND("error", COMMAND_ERROR);
    COMMAND("metrics", COMMAND_METRICS);
    COMMAND("measure", COMMAND_MEASURE);
    COMMAND("finish", COMMAND_FINISH);
    COMMAND("snapshot", COMMAND_SNAPSHOT);
    COMMAND("refuse", COMMAND_REFUSE);
#undef COMMAND
    return COMMAND_UNKNOWN;
}

static const Value **member_for(Message *message, const Value *key)
{
#define MATCH(name)                \
    if (value_is_text(key, #name)) \
        return &message->name;
    EACH_MEMBER(MATCH)
#undef MATCH
    return NULL;
}

size_t message_read(Span text, Buffer *packed, Message *message)
{
    packed->length = 0;
    message_clear(message);
    size_t length = json_read(text, packed);
    if (length == 0)
        return 0;
    VALUE_EACH_KEY (key, value_at(packed, 0)) {
        const Value **member = member_for(message, key);
        if (member != NULL && value_next(key)->type != VALUE_NULL)
            *member = value_next(key);
    }
    message->kind = command_named(message->command);
    return length;
}

static ALWAYS_INLINE bool take(const char **cursor, const char *end, const char *expected)
{
    size_t length = strlen(expected);
    if ((size_t)(end - *cursor) < length || memcmp(*cursor, expected, length) != 0)
        return false;
    *cursor += length;
    return true;
}

static ALWAYS_INLINE const Value **take_key(const char **cursor, const char *end, Message *message)
{
#define MATCH(name)                          \
    if (take(cursor, end, "\"" #name "\":")) \
        return &message->name;
    EACH_MEMBER(MATCH)
#undef MATCH
    return NULL;
}

/* The members that nearly every message has, whose values need no reading. Returns false for any other. */
static ALWAYS_INLINE bool take_stock_member(const char **cursor, const char *end, Message *message)
{
    static const uint8_t emit[] = {VALUE_TEXT, 4, 0, 0, 0, 'e', 'm', 'i', 't'};
    static const uint8_t ack[] = {VALUE_TEXT, 3, 0, 0, 0, 'a', 'c', 'k'};
    static const Value no = {VALUE_FALSE};
#define TAKE(key, value) (take(cursor, end, key ":" value) || take(cursor, end, key ": " value))
    if (TAKE("\"command\"", "\"emit\""))
        message->command = (const Value *)emit;
    else if (TAKE("\"command\"", "\"ack\""))
        message->command = (const Value *)ack;
    else if (TAKE("\"need_task_ids\"", "false"))
        message->need_task_ids = &no;
    else
        return false;
#undef TAKE
    return true;
}

size_t message_read_plain(Span text, Buffer *packed, Message *message)
{
    const char *cursor = text.start + 1;
    const char *end = text.start + text.length;
    const uint8_t *values = packed->data;
    size_t capacity = packed->capacity;
    packed->length = 0;
    message_clear(message);
    do {
        take(&cursor, end, " ");
        if (take_stock_member(&cursor, end, message))
            continue;
        const Value **member = take_key(&cursor, end, message);
        size_t offset = packed->length;
        cursor = member != NULL ? json_read_member(cursor, end, packed) : NULL;
        /* A buffer that has grown may have left the earlier members behind. */
        if (cursor == NULL || packed->capacity != capacity)
            return 0;
        *member = values[offset] != VALUE_NULL ? (const Value *)(values + offset) : NULL;
    } while (take(&cursor, end, ","));
    message->kind = command_named(message->command);
    return take(&cursor, end, "}") ? (size_t)(cursor - text.start) : 0;
}
