/* Logical time for a C component inside the worker, whose task has a Timing. Its lane calls. */
#pragma once

#include "host/native/guest.h"

/* What it emits from now on has this time. The caller holds the guest's lock. */
void guest_time_switch(Guest *guest, Time time);

/* Before the component opens, and before it is given any work. */
void guest_time_open(Guest *guest, bool is_aware);
void guest_time_begin(Guest *guest);

/* The port's `time`. */
const char *guest_time_answer(void *context, TimeCall call, bora_time *time);

static inline Time time_from_sdk(const bora_time *time)
{
    _Static_assert(sizeof(Time) == sizeof(bora_time), "they have one layout");
    Time same;
    memcpy(&same, time, sizeof same);
    return same;
}

static inline bora_time time_to_sdk(Time time)
{
    bora_time same;
    memcpy(&same, &time, sizeof same);
    return same;
}
