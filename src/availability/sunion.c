#include "availability/sunion.h"

#include <glib.h>

/* Parts of the bound. The rest of it is for the snapshot, the work, and the brief waits of the bolts
 * downstream. */
#define PATIENCE_PERCENT 70
#define BRIEF_PERCENT 5 /* once it is known that something has stalled */
#define GRAIN_PERCENT 1

typedef struct {
    uint64_t end;
    Nanos at;
} Arrival;

static Nanos part_of_bound(const Sunion *sunion, int percent)
{
    return sunion->bound * percent / 100;
}

void sunion_init(Sunion *sunion, uint32_t n_inlets, Nanos bound)
{
    *sunion =
        (Sunion){bound, g_new0(Inlet, n_inlets + 1), n_inlets, .frontier = n_inlets > 0 ? 0 : EPOCH_END};
}

void sunion_clear(Sunion *sunion)
{
    for (uint32_t i = 0; i < sunion->n_inlets; i++) {
        buckets_clear(&sunion->inlets[i].stable);
        buckets_clear(&sunion->inlets[i].tentative);
    }
    g_free(sunion->inlets);
    buffer_clear(&sunion->arrivals);
}

/* The foremost boundary that had come by then. */
static uint64_t arrived_by(const Sunion *sunion, Nanos time)
{
    const Arrival *arrivals = BUFFER_ITEMS(&sunion->arrivals, Arrival);
    size_t count = BUFFER_COUNT(&sunion->arrivals, Arrival);
    while (count > 0 && arrivals[count - 1].at > time)
        count--;
    return count > 0 ? arrivals[count - 1].end : 0;
}

static void note_arrival(Sunion *sunion, uint64_t end, Nanos at)
{
    if (end <= arrived_by(sunion, NEVER))
        return;
    Arrival *arrivals = BUFFER_ITEMS(&sunion->arrivals, Arrival);
    size_t count = BUFFER_COUNT(&sunion->arrivals, Arrival);
    if (count > 0 && at - arrivals[count - 1].at < part_of_bound(sunion, GRAIN_PERCENT)) {
        arrivals[count - 1].end = end;
        return;
    }
    size_t n_outdated = 0;
    while (n_outdated + 1 < count && at - arrivals[n_outdated + 1].at > sunion->bound)
        n_outdated++;
    if (n_outdated > 0)
        buffer_discard(&sunion->arrivals, n_outdated * sizeof(Arrival));
    *BUFFER_PUSH(&sunion->arrivals, Arrival) = (Arrival){end, at};
}

Nanos sunion_age(const Sunion *sunion, uint64_t end, Nanos now)
{
    const Arrival *arrivals = BUFFER_ITEMS(&sunion->arrivals, Arrival);
    size_t count = BUFFER_COUNT(&sunion->arrivals, Arrival);
    while (count > 1 && arrivals[count - 2].end >= end)
        count--;
    return count > 0 ? now - arrivals[count - 1].at : 0;
}

static void raise_stable_end(Sunion *sunion, Inlet *inlet, uint64_t end, Nanos now)
{
    inlet->stable_end = MAX(inlet->stable_end, end);
    buckets_drop_before(&inlet->tentative, end);
    uint64_t frontier = EPOCH_END;
    for (uint32_t i = 0; i < sunion->n_inlets; i++)
        frontier = MIN(frontier, sunion->inlets[i].stable_end);
    sunion->moved_at = frontier > sunion->frontier ? now : sunion->moved_at;
    sunion->frontier = frontier;
}

bool sunion_take(Sunion *sunion, uint32_t input, bool is_tentative, Buckets *arrived, Boundary boundary,
                 Nanos now)
{
    Inlet *inlet = &sunion->inlets[input];
    uint64_t end = boundary.end;
    Nanos waited = CLAMP(boundary.age, 0, part_of_bound(sunion, PATIENCE_PERCENT - BRIEF_PERCENT));
    uint64_t had = is_tentative ? MAX(inlet->stable_end, inlet->tentative_end) : inlet->stable_end;
    /* That an input has closed keeps nothing waiting but its last tuples. */
    note_arrival(sunion, end != EPOCH_END ? end : buckets_limit(arrived), now - waited);
    buckets_drop_from(arrived, end);
    buckets_move(is_tentative ? &inlet->tentative : &inlet->stable, arrived, had);
    if (is_tentative)
        inlet->tentative_end = MAX(inlet->tentative_end, end);
    else
        raise_stable_end(sunion, inlet, end, now);
    return end > had;
}

void sunion_pass(Sunion *sunion, uint64_t end, Nanos now)
{
    for (Inlet *inlet = sunion->inlets; inlet < sunion->inlets + sunion->n_inlets; inlet++) {
        buckets_drop_before(&inlet->stable, end);
        if (inlet->stable_end < end)
            raise_stable_end(sunion, inlet, end, now);
    }
}

void sunion_skip(Sunion *sunion, uint32_t input, uint64_t end, Nanos now)
{
    raise_stable_end(sunion, &sunion->inlets[input], end, now);
}

/* Even a tentative input is kept waiting briefly, since another replica of its source may be about to send
 * the stable one. */
uint64_t sunion_overdue(const Sunion *sunion, Nanos now)
{
    bool has_tentative_input = false;
    for (uint32_t i = 0; i < sunion->n_inlets; i++)
        has_tentative_input |= sunion->inlets[i].tentative_end > sunion->inlets[i].stable_end;
    return arrived_by(sunion,
                      now - part_of_bound(sunion, has_tentative_input ? BRIEF_PERCENT : PATIENCE_PERCENT));
}

uint64_t sunion_reach(const Sunion *sunion, Nanos now)
{
    uint64_t offered = arrived_by(sunion, NEVER);
    for (uint32_t i = 0; i < sunion->n_inlets; i++)
        offered = MIN(offered, MAX(sunion->inlets[i].stable_end, sunion->inlets[i].tentative_end));
    return MAX(offered, arrived_by(sunion, now - part_of_bound(sunion, BRIEF_PERCENT)));
}

/* A source that has healed may stop again because its log is full, and only a redo empties that. */
bool sunion_has_healed(const Sunion *sunion, uint64_t stable, Nanos now)
{
    return sunion->frontier > stable &&
           (sunion->frontier >= sunion_overdue(sunion, now) || now - sunion->moved_at >= sunion->bound);
}

uint64_t sunion_next_epoch(const Sunion *sunion, uint64_t epoch)
{
    uint64_t next = EPOCH_END;
    for (const Inlet *inlet = sunion->inlets; inlet < sunion->inlets + sunion->n_inlets; inlet++) {
        next = MIN(next, buckets_next_epoch(&inlet->stable, epoch));
        next = MIN(next, buckets_next_epoch(&inlet->tentative, epoch));
    }
    return next;
}

const Bucket *sunion_bucket(const Sunion *sunion, uint32_t input, uint64_t epoch)
{
    const Inlet *inlet = &sunion->inlets[input];
    const Buckets *buckets = epoch < inlet->stable_end ? &inlet->stable : &inlet->tentative;
    return buckets_next_epoch(buckets, epoch) == epoch ? buckets_from(buckets, epoch) : NULL;
}
