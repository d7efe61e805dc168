/* How far a task has got in what it sends, and by which way.
 *
 * Each start of a task begins a new life, which goes on from some checkpoint and takes back whatever had been
 * sent after that. A channel's tuples are counted along all the lives, so a receiver's life and count tell
 * whether it has taken any that no longer stand. */
#pragma once

#include "state/codec.h"

/* Views, lives and epochs are each a round above a number, and so are in order of their rounds. */
static inline uint32_t round_of(uint64_t view)
{
    return (uint32_t)(view >> 32);
}

typedef struct {
    uint64_t life; /* the view in which it began */
    uint64_t count;
} Position;

/* A zeroed one has no lives, and has sent nothing. */
typedef struct {
    uint32_t n_channels;
    Buffer legs; /* uint64_t: for each life, oldest first, its id and then each channel's count at its end */
} Trail;

void trail_clear(Trail *trail);
void trail_copy(Trail *to, const Trail *from);

/* Does nothing if that is its present life. */
void trail_begin_life(Trail *trail, uint32_t n_channels, uint64_t life);

/* Forgets the lives that had ended before this epoch. */
void trail_forget(Trail *trail, uint64_t epoch);

/* Of the present life, which it must have. The result lasts until the lives change. */
static inline uint64_t *trail_counts(const Trail *trail)
{
    return (uint64_t *)(void *)(trail->legs.data + trail->legs.length) - trail->n_channels;
}

static inline uint64_t trail_life(const Trail *trail)
{
    return trail->legs.length > 0 ? trail_counts(trail)[-1] : 0;
}

static inline uint64_t trail_count(const Trail *trail, uint32_t channel)
{
    return trail->legs.length > 0 ? trail_counts(trail)[channel] : 0;
}

/* Sets *end to the channel's count at the end of that life. Returns false if it is not one of the trail's. */
bool trail_find(const Trail *trail, uint64_t life, uint32_t channel, uint64_t *end);

/* u32 channels, u32 size, the legs */
void trail_write(const Trail *trail, Buffer *out);
void trail_read(Trail *trail, Scanner *in);
