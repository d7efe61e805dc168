#include "host/shell/window.h"

#include <glib.h>

#define SMALLEST 2
#define LARGEST 4096
#define PACED_DELAY (4 * MILLISECOND)
#define USUAL_DELAY (100 * MILLISECOND)
/* What a child has been sent can no longer be shed. */
#define DELAYS_IN_PATIENCE 8

void window_init(Window *window, Nanos patience)
{
    *window =
        (Window){.size = SMALLEST,
                 .target = patience > 0 ? MIN(patience / DELAYS_IN_PATIENCE, USUAL_DELAY) : USUAL_DELAY};
}

void window_clear(Window *window)
{
    buffer_clear(&window->heartbeats);
}

bool window_tuple_sent(Window *window, Nanos now)
{
    window->sent++;
    if (window->probe == 0 && !window_has_room(window)) {
        window->probe = window->sent;
        window->probe_sent = now;
    }
    uint64_t unmarked = window->sent - MAX(window->last_heartbeat, window->confirmed);
    return unmarked >= MIN(MAX(window->size / 2, 1), WINDOW_MOST_UNMARKED);
}

void window_heartbeat_sent(Window *window)
{
    *BUFFER_PUSH(&window->heartbeats, uint64_t) = window->last_heartbeat = window->sent;
}

static uint32_t resized(uint32_t size, Nanos delay, Nanos target)
{
    if (delay < target)
        return MIN(size * 2, LARGEST);
    return delay > 2 * target ? (uint32_t)MAX(size * target / delay, SMALLEST) : size;
}

void window_tuple_mentioned(Window *window, uint64_t tuple, Nanos now)
{
    if (tuple <= window->confirmed || tuple > window->sent)
        return;
    window->confirmed = tuple;
    if (window->probe != 0 && tuple >= window->probe) {
        window->size = resized(window->size, now - window->probe_sent,
                               window->is_paced ? MIN(PACED_DELAY, window->target) : window->target);
        window->probe = 0;
    }
    /* Keeps the list short under a child that acks its tuples but ignores heartbeats. */
    while (window->heartbeats.length > 0 && BUFFER_ITEMS(&window->heartbeats, uint64_t)[0] <= tuple) {
        buffer_discard(&window->heartbeats, sizeof(uint64_t));
        window->stale_heartbeats++;
    }
}

void window_heartbeat_answered(Window *window, Nanos now)
{
    if (window->stale_heartbeats > 0) {
        window->stale_heartbeats--;
    } else if (window->heartbeats.length > 0) {
        uint64_t sent = BUFFER_ITEMS(&window->heartbeats, uint64_t)[0];
        buffer_discard(&window->heartbeats, sizeof sent);
        window_tuple_mentioned(window, sent, now);
    }
}
