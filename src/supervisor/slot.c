#include "supervisor/slot.h"

static SlotAction enter(Slot *slot, SlotState state, Nanos deadline, SlotAction action)
{
    slot->state = state;
    slot->deadline = deadline;
    return action;
}

static bool expects_heartbeats(const Slot *slot)
{
    return slot->state == SLOT_STARTING || slot->state == SLOT_RUNNING;
}

/* Nothing is under way: the next attempt comes after `delay`, if there is to be one. */
static SlotAction rest(Slot *slot, Nanos now, Nanos delay)
{
    if (slot->unassigned)
        return enter(slot, SLOT_FINISHED, NEVER, SLOT_REMOVE);
    if (slot->lacks_orders || slot->lacks_zookeeper)
        return enter(slot, SLOT_WAITING, NEVER, SLOT_NOTHING);
    if (delay > 0)
        return enter(slot, SLOT_WAITING, now + delay, SLOT_NOTHING);
    if (!slot->has_code)
        return enter(slot, SLOT_FETCHING, NEVER, SLOT_FETCH);
    slot->launched = now;
    return enter(slot, SLOT_STARTING, now + slot->start_limit, SLOT_LAUNCH);
}

static SlotAction stop(Slot *slot, Nanos now)
{
    return expects_heartbeats(slot) ? enter(slot, SLOT_STOPPING, now + slot->stop_limit, SLOT_ASK_TO_STOP)
                                    : SLOT_NOTHING;
}

/* The back-off spaces launches, so a worker's life counts towards it: one that is killed now and then is
 * replaced at once. */
static SlotAction mourn(Slot *slot, Nanos now)
{
    Nanos life = now - slot->launched;
    return rest(slot, now, backoff_after_death(&slot->backoff, life) - life);
}

void slot_adopt(Slot *slot, Nanos age, Nanos now)
{
    slot->has_code = true;
    slot->launched = now - age;
    if (slot->start_limit - age > slot->silence_limit)
        enter(slot, SLOT_STARTING, slot->launched + slot->start_limit, SLOT_NOTHING);
    else
        enter(slot, SLOT_RUNNING, now + slot->silence_limit, SLOT_NOTHING);
}

SlotAction slot_step(Slot *slot, SlotEvent event, Nanos now)
{
    switch (event) {
    case SLOT_DEADLINE:
        if (now < slot->deadline)
            return SLOT_NOTHING;
        return slot->state == SLOT_WAITING ? rest(slot, now, 0) : enter(slot, SLOT_KILLED, NEVER, SLOT_KILL);
    case SLOT_FETCHED:
        slot->has_code = true;
        slot->backoff = (Backoff){0};
        return rest(slot, now, 0);
    case SLOT_FETCH_FAILED:
        return rest(slot, now, backoff_after_death(&slot->backoff, 0));
    case SLOT_HEARTBEAT:
        return expects_heartbeats(slot) ? enter(slot, SLOT_RUNNING, now + slot->silence_limit, SLOT_NOTHING)
                                        : SLOT_NOTHING;
    case SLOT_EXITED:
        if (!slot->restarting)
            return mourn(slot, now);
        slot->restarting = false;
        return rest(slot, now, 0);
    case SLOT_RESTART:
        slot->restarting |= expects_heartbeats(slot);
        return slot->state == SLOT_WAITING ? rest(slot, now, 0) : stop(slot, now);
    case SLOT_UNASSIGNED:
        slot->unassigned = true;
        return slot->state == SLOT_WAITING || slot->state == SLOT_FETCHING ? rest(slot, now, 0)
                                                                           : stop(slot, now);
    }
    return SLOT_NOTHING;
}
