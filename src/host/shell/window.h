/* How many tuples a bolt's child may have been sent and not yet have reached.
 *
 * A full pipe is no bound: Storm's own library reads ahead without limit while it waits for task ids. Nor can
 * acks be awaited, since a bolt may hold them. But children take tuples in order, so any mention of a tuple
 * confirms all before it, and so does the answer to a heartbeat. The window holds about a tenth of a second
 * of the child's work, which keeps memory bounded and heartbeats prompt. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

#include <stdbool.h>

/* A heartbeat follows at most this many tuples, so even an idle child may leave so many unconfirmed. */
#define WINDOW_MOST_UNMARKED 128

/* Tuples are counted from 1. */
typedef struct {
    uint32_t size;
    Nanos target; /* for the time that a full one takes */
    uint64_t sent;
    uint64_t confirmed;
    Buffer heartbeats;         /* for each unanswered one, `sent` when it went, as uint64_t */
    uint64_t stale_heartbeats; /* older unanswered ones, whose answers can confirm nothing more */
    uint64_t last_heartbeat;
    uint64_t probe; /* a tuple that filled the window, and so times how long a full one takes; or 0 */
    Nanos probe_sent;
    bool is_paced; /* given: it holds only milliseconds, since a pause must pay for all that it held */
} Window;

/* `patience` is the bolt's, if it sheds load; else 0. */
void window_init(Window *window, Nanos patience);
void window_clear(Window *window);

static inline uint32_t window_unconfirmed(const Window *window)
{
    return (uint32_t)(window->sent - window->confirmed);
}

static inline uint64_t window_unanswered(const Window *window)
{
    return window->stale_heartbeats + BUFFER_COUNT(&window->heartbeats, uint64_t);
}

static inline bool window_has_room(const Window *window)
{
    return window_unconfirmed(window) < window->size;
}

/* Returns true if a heartbeat should follow this tuple. */
bool window_tuple_sent(Window *window, Nanos now);
void window_heartbeat_sent(Window *window);

void window_tuple_mentioned(Window *window, uint64_t tuple, Nanos now);
void window_heartbeat_answered(Window *window, Nanos now);
