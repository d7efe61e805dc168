#include "host/shell/frames.h"

#include "tuple/json_read.h"

#include <glib.h>

#define COMMAND_KEY "\"command\""

void frames_clear(Frames *frames)
{
    buffer_clear(&frames->text);
    buffer_clear(&frames->packed);
    *frames = (Frames){0};
}

static Span trimmed(const char *start, const char *end)
{
    while (start < end && g_ascii_isspace(*start))
        start++;
    while (start < end && g_ascii_isspace(end[-1]))
        end--;
    return (Span){start, (size_t)(end - start)};
}

static const Value **member_for(Message *message, const Value *key)
{
#define MEMBER(name)               \
    if (value_is_text(key, #name)) \
    return &message->name
    MEMBER(command);
    MEMBER(id);
    MEMBER(tuple);
    MEMBER(anchors);
    MEMBER(need_task_ids);
    MEMBER(stream);
    MEMBER(task);
    MEMBER(msg);
    MEMBER(level);
    MEMBER(name);
    MEMBER(params);
    MEMBER(pid);
    MEMBER(binary);
#undef MEMBER
    return NULL;
}

static Command command_named(const Value *name)
{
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
#undef COMMAND
    return COMMAND_UNKNOWN;
}

/* Reads the object that starts `text`, and returns its length, or 0 if it is not JSON. */
static size_t read_object(Frames *frames, Span text, Frame *frame)
{
    frames->packed.length = 0;
    frame->message = (Message){0};
    frame->has_message = false;
    size_t length = json_read(text, &frames->packed);
    if (length == 0)
        return 0;

    const Value *map = value_at(&frames->packed, 0);
    const Value *key = value_first(map);
    for (uint32_t left = value_count(map); left > 0; left--) {
        const Value *value = value_next(key);
        const Value **member = member_for(&frame->message, key);
        if (member != NULL && value->type != VALUE_NULL)
            *member = value;
        key = value_next(value);
    }
    if (frame->message.command != NULL)
        frame->message.kind = command_named(frame->message.command);
    frame->has_message = frame->message.command != NULL || frame->message.pid != NULL;
    return length;
}

/* Whether the text holds a message whose `end` line was spoilt, as by a print with no newline. */
static bool hides_message(Span text)
{
    const char *key = memmem(text.start, text.length, COMMAND_KEY, strlen(COMMAND_KEY));
    const char *end = text.start + text.length;
    return key != NULL &&
           (memcmp(end - 3, "end", 3) == 0 || memmem(key, (size_t)(end - key), "end\n", 4) != NULL);
}

/* The message is the last one to finish a line. An earlier one is something that the child printed. */
static void find_message(Frames *frames, Span body, Frame *frame)
{
    const char *end = body.start + body.length;
    const char *found = NULL;
    for (const char *at = body.start; (at = memchr(at, '{', (size_t)(end - at))) != NULL;) {
        size_t length = read_object(frames, (Span){at, (size_t)(end - at)}, frame);
        const char *after = at + length;
        if (frame->has_message && after == end) {
            frame->stray[0] = trimmed(body.start, at);
            frame->is_garbled = at != body.start && hides_message(frame->stray[0]);
            frame->has_message = !frame->is_garbled;
            return;
        }
        if (frame->has_message && (*after == '\n' || *after == '\r'))
            found = at;
        at += MAX(length, 1);
    }

    frame->has_message = false;
    frame->is_garbled =
        found == NULL && memmem(body.start, body.length, COMMAND_KEY, strlen(COMMAND_KEY)) != NULL;
    frame->stray[0] = trimmed(body.start, found != NULL ? found : end);
    if (found != NULL)
        frame->stray[1] =
            trimmed(found + read_object(frames, (Span){found, (size_t)(end - found)}, frame), end);
}

static bool is_end_line(const char *line, size_t length)
{
    return (length == 3 || (length == 4 && line[3] == '\r')) && memcmp(line, "end", 3) == 0;
}

bool frames_next(Frames *frames, Frame *frame)
{
    const char *text = (const char *)frames->text.data;
    frame->has_message = frame->is_garbled = false;
    frame->stray[0] = frame->stray[1] = (Span){0};
    while (frames->searched < frames->text.length) {
        const char *newline = memchr(text + frames->searched, '\n', frames->text.length - frames->searched);
        if (newline == NULL)
            break;
        const char *body = text + frames->start;
        const char *line = text + frames->scanned;
        size_t length = (size_t)(newline - line);
        frames->searched = frames->scanned = (size_t)(newline + 1 - text);

        if (line != body && is_end_line(line, length))
            find_message(frames, trimmed(body, line), frame);
        else if (line == body && *line != '{' && memchr(line, '{', length) == NULL)
            frame->stray[0] = trimmed(line, newline);
        else
            continue;
        frames->start = frames->scanned;
        return true;
    }

    buffer_discard(&frames->text, frames->start);
    frames->scanned -= frames->start;
    frames->searched = frames->text.length;
    frames->start = 0;
    return false;
}

Span frames_unfinished(const Frames *frames)
{
    if (frames->text.data == NULL)
        return (Span){0};
    return (Span){(const char *)frames->text.data + frames->start, frames->text.length - frames->start};
}
