/* Wakes the owner of a Slot at its deadline, on the main context. */
#pragma once

#include "supervisor/slot.h"

#include <glib.h>

/* Replaces `timer`, which is 0 while there is none. */
static inline void slot_timer_set(guint *timer, const Slot *slot, Nanos now, GSourceFunc wake, void *owner)
{
    g_clear_handle_id(timer, g_source_remove);
    if (slot->deadline != NEVER)
        *timer =
            g_timeout_add((guint)CLAMP((slot->deadline - now) / MILLISECOND + 1, 0, INT_MAX), wake, owner);
}
