/* A task's keyed state: a table for each slice of the keys, and for each part a queue of the times at which
 * something is due. A slice is what is snapshotted and restored. It reads no clock. A zeroed State is empty.
 */
#pragma once

#include "sdk/abi.h"

#include <stdalign.h>

#define NO_TIME INT64_MAX
#define STATE_FORESEEN 64
#define STATE_MAX_VALUE_BYTES ((size_t)1024 * 1024 * 1024)

/* A key that has a value or a timer, is in use, or has lost them since its slice's last snapshot. */
typedef struct Entry {
    struct Entry *chain;
    uint64_t hash;
    int64_t timer_ms;
    int64_t expiry_ms;
    void *value; /* NULL, `small`, its own allocation, or in its slice's pool */
    uint32_t size;
    uint32_t key_size;
    uint32_t alarm; /* its place in the queue, from 1; or 0 */
    bool is_changed;
    bool is_pinned;
    bool is_pooled;
    bool has_pooled_value;
    alignas(max_align_t) uint8_t small[16];
    char key[];
} Entry;

typedef struct {
    Entry **buckets;
    uint32_t n_buckets; /* 0, or a power of two */
    uint32_t count;
    uint64_t generation; /* counts its snapshots. Changes are listed only after the first */
    Buffer changed;      /* Entry pointers */
    /* One allocation for all that a restore brought, which lasts until the last of those keys has gone. */
    Buffer pool;
    uint32_t n_pooled;
} Slice;

typedef struct {
    Buffer heap;    /* Entry pointers, by the earlier of their two times */
    int64_t due_ms; /* of the first */
} Alarms;

typedef struct {
    Slice *slices;   /* STATE_SLICES of them, once any is used */
    Alarms *alarms;  /* STATE_PARTS of them, likewise */
    size_t n_values; /* in a share, what it has added, which may wrap below 0 */
    Alarms *own;     /* a share's; NULL for the whole */
    Buffer pinned;   /* Entry pointers */
    Buffer orphans;  /* the allocations that their values have left */
    uint32_t n_foreseen;
    Entry *foreseen[STATE_FORESEEN];
} State;

/* A large one is freed by a thread of its own, since a recovery may be waiting. */
void state_clear(State *state);

/* The same tables, for a thread that keeps to one part's keys. A share needs no clearing. */
State state_share(State *state, uint32_t part);

/* Until state_unpin_all, neither the entry nor any memory that its value has had is freed. */
void state_pin(State *state, Entry *entry);
void state_unpin_all(State *state);

/* Which slice has a key is part of the snapshots' format. */
uint64_t state_hash(Span key);

static inline uint32_t state_slice_of(uint64_t hash)
{
    return (uint32_t)(hash >> 56);
}

static inline uint32_t state_part_of(uint64_t hash)
{
    return state_slice_of(hash) / (STATE_SLICES / STATE_PARTS);
}

Slice *state_slice(State *state, uint32_t index);

/* The key's entry, which is made if need be. Give it to state_leave afterwards. */
Entry *state_visit(State *state, Span key);

/* Gives an empty slice a pool for so many keys, whose state_pooled_size adds up to `bytes`. */
void state_reserve(State *state, uint32_t index, uint32_t count, size_t bytes);
size_t state_pooled_size(size_t key_size, size_t value_size);

/* As state_visit, but from the pool while that has room. A new key may come with a value of that size, whose
 * bytes are not set. */
Entry *state_visit_pooled(State *state, Span key, size_t value_size);

/* Looks for up to STATE_FORESEEN keys at once, so that their waits for memory overlap. */
void state_foresee(State *state, const Span *keys, uint32_t count);

/* The entry of one of those keys. NULL if it had none, or if any entry has been freed since. */
static inline Entry *state_foreseen(const State *state, uint64_t place)
{
    return place < state->n_foreseen ? state->foreseen[place] : NULL;
}

/* Frees the entry if nothing is left of it. */
void state_leave(State *state, Entry *entry);

/* The entry after this one, or the first after NULL, among those of the slices from `first` up to `end`. No
 * key may be added meanwhile. */
Entry *state_after(const State *state, const Entry *entry, uint32_t first, uint32_t end);

/* Appends a pointer to each of the slice's entries. It waits for memory far less than a walk would. */
void state_list(const Slice *slice, Buffer *entries);

static inline bool state_must_note_change(const State *state, const Entry *entry)
{
    return state->slices[state_slice_of(entry->hash)].generation > 0 && !entry->is_changed;
}

/* Whether state_resize would do nothing. */
static inline bool state_is_ready(const State *state, const Entry *entry, size_t size)
{
    return entry->value != NULL && size == entry->size && !state_must_note_change(state, entry);
}

/* Each of these counts as a change. */
void *state_resize(State *state, Entry *entry, size_t size);
void state_drop_value(State *state, Entry *entry);
void state_set_times(State *state, Entry *entry, int64_t timer_ms, int64_t expiry_ms);

/* Starts the slice's list of changes anew. No entry may be in use. */
void state_begin_generation(State *state, uint32_t index, uint64_t generation);

/* NULL if no entry has a time. A share looks only at its own part's. */
Entry *state_earliest(const State *state);

static inline int64_t entry_due_ms(const Entry *entry)
{
    return entry->timer_ms < entry->expiry_ms ? entry->timer_ms : entry->expiry_ms;
}
