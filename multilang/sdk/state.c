#include "sdk/state.h"

#include "base/memory.h"

#define FIRST_BUCKETS 4

_Static_assert(STATE_SLICES == 256, "state_slice_of takes a hash's top byte");

/* The queue of times */

static Entry **alarm_at(const State *state, size_t place)
{
    return BUFFER_ITEMS(&state->alarms, Entry *) + place - 1;
}

static void put_alarm(State *state, Entry *entry, size_t place)
{
    *alarm_at(state, place) = entry;
    entry->alarm = (uint32_t)place;
}

/* Finds the entry its place in the heap, starting from a vacant one. */
static void sift(State *state, Entry *entry, size_t place)
{
    int64_t due = entry_due_ms(entry);
    for (; place > 1 && entry_due_ms(*alarm_at(state, place / 2)) > due; place /= 2)
        put_alarm(state, *alarm_at(state, place / 2), place);
    size_t count = BUFFER_COUNT(&state->alarms, Entry *);
    for (size_t child; (child = 2 * place) <= count; place = child) {
        if (child < count &&
            entry_due_ms(*alarm_at(state, child + 1)) < entry_due_ms(*alarm_at(state, child)))
            child++;
        if (entry_due_ms(*alarm_at(state, child)) >= due)
            break;
        put_alarm(state, *alarm_at(state, child), place);
    }
    put_alarm(state, entry, place);
}

static void requeue(State *state, Entry *entry)
{
    size_t place = entry->alarm;
    if (entry_due_ms(entry) != NO_TIME) {
        if (place == 0)
            buffer_extend(&state->alarms, sizeof entry);
        sift(state, entry, place != 0 ? place : BUFFER_COUNT(&state->alarms, Entry *));
    } else if (place != 0) {
        Entry *last = *alarm_at(state, BUFFER_COUNT(&state->alarms, Entry *));
        state->alarms.length -= sizeof entry;
        entry->alarm = 0;
        if (last != entry)
            sift(state, last, place);
    }
}

/* The tables */

static uint64_t stir(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

uint64_t state_hash(Span key)
{
    uint64_t hash = key.length;
    uint64_t word = 0;
    if (key.length < sizeof word) {
        for (size_t i = 0; i < key.length; i++)
            word = word << 8 | (uint8_t)key.start[i];
    } else {
        for (size_t i = 0; i + sizeof word < key.length; i += sizeof word)
            hash = stir(hash, *(uint64_t *)memcpy(&word, key.start + i, sizeof word));
        memcpy(&word, key.start + key.length - sizeof word, sizeof word);
    }
    return stir(stir(hash, word), 0);
}

Slice *state_slice(State *state, uint32_t index)
{
    if (state->slices == NULL)
        state->slices = memory_zeroed(STATE_SLICES * sizeof(Slice));
    return &state->slices[index];
}

static Entry **bucket_of(const Slice *slice, uint64_t hash)
{
    return &slice->buckets[hash & (slice->n_buckets - 1)];
}

static void link_entry(Slice *slice, Entry *entry)
{
    Entry **bucket = bucket_of(slice, entry->hash);
    entry->chain = *bucket;
    *bucket = entry;
}

static void grow(Slice *slice)
{
    Slice before = *slice;
    slice->n_buckets = before.n_buckets > 0 ? 2 * before.n_buckets : FIRST_BUCKETS;
    slice->buckets = memory_zeroed(slice->n_buckets * sizeof(Entry *));
    for (uint32_t i = 0; i < before.n_buckets; i++) {
        for (Entry *entry = before.buckets[i], *next; entry != NULL; entry = next) {
            next = entry->chain;
            link_entry(slice, entry);
        }
    }
    free(before.buckets);
}

Entry *state_visit(State *state, Span key)
{
    uint64_t hash = state_hash(key);
    Slice *slice = state_slice(state, state_slice_of(hash));
    for (Entry *entry = slice->count > 0 ? *bucket_of(slice, hash) : NULL; entry != NULL;
         entry = entry->chain) {
        if (entry->hash == hash && entry->key_size == key.length &&
            memcmp(entry->key, key.start, key.length) == 0)
            return entry;
    }

    Entry *entry = memory_resize(NULL, sizeof *entry + key.length);
    *entry =
        (Entry){.hash = hash, .timer_ms = NO_TIME, .expiry_ms = NO_TIME, .key_size = (uint32_t)key.length};
    memcpy(entry->key, key.start, key.length);
    if (2 * (size_t)slice->count++ >= slice->n_buckets)
        grow(slice);
    link_entry(slice, entry);
    return entry;
}

void state_leave(State *state, Entry *entry)
{
    if (entry->value != NULL || entry->timer_ms != NO_TIME || entry->is_changed)
        return;
    Slice *slice = &state->slices[state_slice_of(entry->hash)];
    Entry **link = bucket_of(slice, entry->hash);
    while (*link != entry)
        link = &(*link)->chain;
    *link = entry->chain;
    slice->count--;
    free(entry);
}

Entry *state_after(const State *state, const Entry *entry, uint32_t first, uint32_t end)
{
    if (state->slices == NULL || (entry != NULL && entry->chain != NULL))
        return entry != NULL ? entry->chain : NULL;
    const Slice *slice = &state->slices[entry != NULL ? state_slice_of(entry->hash) : first];
    size_t bucket = entry != NULL ? (size_t)(bucket_of(slice, entry->hash) - slice->buckets) + 1 : 0;
    for (; slice < state->slices + end; slice++, bucket = 0) {
        for (; slice->count > 0 && bucket < slice->n_buckets; bucket++) {
            if (slice->buckets[bucket] != NULL)
                return slice->buckets[bucket];
        }
    }
    return NULL;
}

/* Changes */

static void note_change(State *state, Entry *entry)
{
    Slice *slice = &state->slices[state_slice_of(entry->hash)];
    if (slice->generation > 0 && !entry->is_changed) {
        entry->is_changed = true;
        *BUFFER_PUSH(&slice->changed, Entry *) = entry;
    }
}

static void free_value(Entry *entry)
{
    if (entry->value != entry->small)
        free(entry->value);
}

void *state_resize(State *state, Entry *entry, size_t size)
{
    note_change(state, entry);
    if (entry->value == NULL) {
        entry->value = entry->small;
        state->n_values++;
    }
    if (size == entry->size)
        return entry->value;

    if (entry->value != entry->small)
        entry->value = memory_resize(entry->value, size);
    else if (size > sizeof entry->small)
        entry->value = memcpy(memory_resize(NULL, size), entry->small, entry->size);
    if (size > entry->size)
        memset((char *)entry->value + entry->size, 0, size - entry->size);
    entry->size = (uint32_t)size;
    return entry->value;
}

void state_drop_value(State *state, Entry *entry)
{
    if (entry->value == NULL)
        return;
    free_value(entry);
    entry->value = NULL;
    entry->size = 0;
    state->n_values--;
    state_set_times(state, entry, entry->timer_ms, NO_TIME);
}

void state_set_times(State *state, Entry *entry, int64_t timer_ms, int64_t expiry_ms)
{
    note_change(state, entry);
    entry->timer_ms = timer_ms;
    entry->expiry_ms = entry->value != NULL ? expiry_ms : NO_TIME;
    requeue(state, entry);
}

void state_begin_generation(State *state, uint32_t index, uint64_t generation)
{
    Slice *slice = state_slice(state, index);
    for (size_t i = 0; i < BUFFER_COUNT(&slice->changed, Entry *); i++) {
        Entry *entry = BUFFER_ITEMS(&slice->changed, Entry *)[i];
        entry->is_changed = false;
        state_leave(state, entry);
    }
    slice->changed.length = 0;
    slice->generation = generation;
}

void state_clear(State *state)
{
    for (Entry *entry = state_after(state, NULL, 0, STATE_SLICES), *next; entry != NULL; entry = next) {
        next = state_after(state, entry, 0, STATE_SLICES);
        free_value(entry);
        free(entry);
    }
    for (uint32_t i = 0; state->slices != NULL && i < STATE_SLICES; i++) {
        free(state->slices[i].buckets);
        buffer_clear(&state->slices[i].changed);
    }
    free(state->slices);
    buffer_clear(&state->alarms);
    *state = (State){0};
}
