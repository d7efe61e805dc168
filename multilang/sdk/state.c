#include "sdk/state.h"

#include "base/hints.h"
#include "base/memory.h"

#include <pthread.h>
#include <signal.h>

#define FIRST_BUCKETS 4
#define BUCKETS_AHEAD 32
/* With more values than this, freeing takes many milliseconds. */
#define HUGE_STATE 65536
/* Fewer values than this stay in a core's own cache. */
#define LARGE_STATE 8192

_Static_assert(STATE_SLICES == 256, "state_slice_of takes a hash's top byte");

/* The queues of times */

static Entry **alarm_at(const Buffer *heap, size_t place)
{
    return BUFFER_ITEMS(heap, Entry *) + place - 1;
}

static void put_alarm(Buffer *heap, Entry *entry, size_t place)
{
    *alarm_at(heap, place) = entry;
    entry->alarm = (uint32_t)place;
}

/* Finds the entry its place in the heap, starting from a vacant one. */
static void sift(Buffer *heap, Entry *entry, size_t place)
{
    int64_t due = entry_due_ms(entry);
    for (; place > 1 && entry_due_ms(*alarm_at(heap, place / 2)) > due; place /= 2)
        put_alarm(heap, *alarm_at(heap, place / 2), place);
    size_t count = BUFFER_COUNT(heap, Entry *);
    for (size_t child; (child = 2 * place) <= count; place = child) {
        if (child < count && entry_due_ms(*alarm_at(heap, child + 1)) < entry_due_ms(*alarm_at(heap, child)))
            child++;
        if (entry_due_ms(*alarm_at(heap, child)) >= due)
            break;
        put_alarm(heap, *alarm_at(heap, child), place);
    }
    put_alarm(heap, entry, place);
}

static Alarms *alarms_of(State *state, uint32_t part)
{
    if (state->alarms == NULL) {
        state->alarms = memory_resize(NULL, STATE_PARTS * sizeof(Alarms));
        for (uint32_t i = 0; i < STATE_PARTS; i++)
            state->alarms[i] = (Alarms){.due_ms = NO_TIME};
    }
    return &state->alarms[part];
}

static void requeue(State *state, Entry *entry)
{
    if (entry->alarm == 0 && entry_due_ms(entry) == NO_TIME)
        return;
    Alarms *alarms = alarms_of(state, state_part_of(entry->hash));
    Buffer *heap = &alarms->heap;
    size_t place = entry->alarm;
    if (entry_due_ms(entry) != NO_TIME) {
        if (place == 0)
            buffer_extend(heap, sizeof entry);
        sift(heap, entry, place != 0 ? place : BUFFER_COUNT(heap, Entry *));
    } else {
        Entry *last = *alarm_at(heap, BUFFER_COUNT(heap, Entry *));
        heap->length -= sizeof entry;
        entry->alarm = 0;
        if (last != entry)
            sift(heap, last, place);
    }
    alarms->due_ms = heap->length > 0 ? entry_due_ms(*alarm_at(heap, 1)) : NO_TIME;
}

Entry *state_earliest(const State *state)
{
    if (state->alarms == NULL)
        return NULL;
    const Alarms *earliest = state->own != NULL ? state->own : state->alarms;
    for (uint32_t i = 1; state->own == NULL && i < STATE_PARTS; i++)
        earliest = state->alarms[i].due_ms < earliest->due_ms ? &state->alarms[i] : earliest;
    return earliest->heap.length > 0 ? *alarm_at(&earliest->heap, 1) : NULL;
}

/* The tables */

static inline uint64_t word_at(const char *bytes)
{
    uint64_t word;
    return *(uint64_t *)memcpy(&word, bytes, sizeof word);
}

static inline uint64_t stir(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static ALWAYS_INLINE uint64_t hash_key(Span key)
{
    uint64_t hash = key.length;
    uint64_t word = 0;
    if (key.length < sizeof word) {
        for (size_t i = 0; i < key.length; i++)
            word = word << 8 | (uint8_t)key.start[i];
    } else {
        for (size_t i = 0; i + sizeof word < key.length; i += sizeof word)
            hash = stir(hash, word_at(key.start + i));
        word = word_at(key.start + key.length - sizeof word);
    }
    return stir(stir(hash, word), 0);
}

uint64_t state_hash(Span key)
{
    return hash_key(key);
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

/* To more than two buckets for each of `count` keys. */
static void grow(Slice *slice, size_t count)
{
    Slice before = *slice;
    while (slice->n_buckets <= 2 * count)
        slice->n_buckets = slice->n_buckets > 0 ? 2 * slice->n_buckets : FIRST_BUCKETS;
    slice->buckets = memory_zeroed(slice->n_buckets * sizeof(Entry *));
    for (uint32_t i = 0; i < before.n_buckets; i++) {
        for (Entry *entry = before.buckets[i], *next; entry != NULL; entry = next) {
            next = entry->chain;
            link_entry(slice, entry);
        }
    }
    free(before.buckets);
}

static inline Entry *first_in_bucket(const Slice *slices, uint64_t hash)
{
    const Slice *slice = &slices[state_slice_of(hash)];
    return slice->count > 0 ? *bucket_of(slice, hash) : NULL;
}

/* Each step of the hash can be undone. So two keys of one length and hash that differ, differ before their
 * last word. */
static inline bool is_entry_of(const Entry *entry, Span key, uint64_t hash)
{
    if (entry->hash != hash || entry->key_size != key.length)
        return false;
    for (size_t i = 0; i + sizeof(uint64_t) < key.length; i += sizeof(uint64_t)) {
        if (word_at(entry->key + i) != word_at(key.start + i))
            return false;
    }
    return true;
}

static inline Entry *find_in_chain(Entry *entry, Span key, uint64_t hash)
{
    while (entry != NULL && !is_entry_of(entry, key, hash))
        entry = entry->chain;
    return entry;
}

static inline Entry *add_entry(Slice *slice, Entry *entry, Span key, uint64_t hash)
{
    *entry =
        (Entry){.hash = hash, .timer_ms = NO_TIME, .expiry_ms = NO_TIME, .key_size = (uint32_t)key.length};
    memcpy(entry->key, key.start, key.length);
    if (2 * (size_t)slice->count >= slice->n_buckets)
        grow(slice, slice->count);
    slice->count++;
    link_entry(slice, entry);
    return entry;
}

Entry *state_visit(State *state, Span key)
{
    uint64_t hash = hash_key(key);
    Slice *slice = state_slice(state, state_slice_of(hash));
    Entry *known = find_in_chain(first_in_bucket(state->slices, hash), key, hash);
    return known != NULL ? known
                         : add_entry(slice, memory_resize(NULL, sizeof(Entry) + key.length), key, hash);
}

/* Pools */

static size_t aligned(size_t size)
{
    return (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
}

static bool fits_entry(size_t value_size)
{
    return value_size <= sizeof (Entry){0}.small;
}

size_t state_pooled_size(size_t key_size, size_t value_size)
{
    return aligned(sizeof(Entry) + key_size) + (fits_entry(value_size) ? 0 : aligned(value_size));
}

void state_reserve(State *state, uint32_t index, uint32_t count, size_t bytes)
{
    Slice *slice = state_slice(state, index);
    if (count == 0 || slice->n_pooled > 0)
        return;
    slice->pool = (Buffer){.data = memory_resize(NULL, bytes), .capacity = bytes};
    grow(slice, count);
}

Entry *state_visit_pooled(State *state, Span key, size_t value_size)
{
    uint64_t hash = hash_key(key);
    Slice *slice = state_slice(state, state_slice_of(hash));
    size_t size = state_pooled_size(key.length, value_size);
    if (size > slice->pool.capacity - slice->pool.length ||
        find_in_chain(first_in_bucket(state->slices, hash), key, hash) != NULL)
        return state_visit(state, key);
    Entry *entry = add_entry(slice, buffer_extend(&slice->pool, size), key, hash);
    entry->is_pooled = true;
    slice->n_pooled++;
    if (!fits_entry(value_size)) {
        entry->value = (char *)entry + aligned(sizeof *entry + key.length);
        entry->size = (uint32_t)value_size;
        entry->has_pooled_value = true;
        state->n_values++;
    }
    return entry;
}

static void free_entry(Slice *slice, Entry *entry)
{
    if (!entry->is_pooled)
        free(entry);
    else if (--slice->n_pooled == 0)
        buffer_clear(&slice->pool);
}

/* Looking ahead */

static void prefetch_buckets(const Slice *slices, const uint64_t *hashes, uint32_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Slice *slice = &slices[state_slice_of(hashes[i])];
        if (slice->count > 0)
            __builtin_prefetch(bucket_of(slice, hashes[i]));
    }
}

static inline void prefetch_entry(const Entry *entry)
{
    if (entry != NULL) {
        __builtin_prefetch(entry);
        __builtin_prefetch(entry->key + sizeof(uint64_t));
    }
}

static void prefetch_chains(Entry *const *firsts, const uint64_t *hashes, uint32_t count)
{
    for (size_t i = 0; i < count; i++)
        prefetch_entry(firsts[i]);
    for (size_t i = 0; i < count; i++)
        prefetch_entry(firsts[i] != NULL && firsts[i]->hash != hashes[i] ? firsts[i]->chain : NULL);
}

void state_foresee(State *state, const Span *keys, uint32_t count)
{
    const Slice *slices = state_slice(state, 0);
    bool is_large = state->n_values >= LARGE_STATE;
    Entry **found = state->foreseen;
    uint64_t hashes[STATE_FORESEEN];
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_key(keys[i]);
    if (is_large)
        prefetch_buckets(slices, hashes, count);
    for (size_t i = 0; i < count; i++)
        found[i] = first_in_bucket(slices, hashes[i]);
    if (is_large)
        prefetch_chains(found, hashes, count);
    for (size_t i = 0; i < count; i++)
        found[i] = find_in_chain(found[i], keys[i], hashes[i]);
    state->n_foreseen = count;
}

void state_leave(State *state, Entry *entry)
{
    if (entry->value != NULL || entry->timer_ms != NO_TIME || entry->is_changed || entry->is_pinned)
        return;
    Slice *slice = &state->slices[state_slice_of(entry->hash)];
    Entry **link = bucket_of(slice, entry->hash);
    while (*link != entry)
        link = &(*link)->chain;
    *link = entry->chain;
    slice->count--;
    state->n_foreseen = 0;
    free_entry(slice, entry);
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

void state_list(const Slice *slice, Buffer *entries)
{
    size_t first = BUFFER_COUNT(entries, Entry *), count = 0;
    Entry **listed = (Entry **)buffer_extend(entries, (slice->count + 1) * sizeof(Entry *));
    for (uint32_t i = 0; i < slice->n_buckets; i++)
        count += (listed[count] = slice->buckets[i]) != NULL;
    for (size_t i = 0; i < count; i++) {
        prefetch_entry(i + BUCKETS_AHEAD < count ? listed[i + BUCKETS_AHEAD] : NULL);
        if (listed[i]->chain != NULL)
            listed[count++] = listed[i]->chain;
    }
    entries->length = (first + count) * sizeof(Entry *);
}

/* Changes */

static void note_change(State *state, Entry *entry)
{
    if (state_must_note_change(state, entry)) {
        entry->is_changed = true;
        *BUFFER_PUSH(&state->slices[state_slice_of(entry->hash)].changed, Entry *) = entry;
    }
}

static bool owns_value(const Entry *entry)
{
    return entry->value != entry->small && !entry->has_pooled_value;
}

static void free_value(State *state, Entry *entry)
{
    if (owns_value(entry) && entry->is_pinned)
        *BUFFER_PUSH(&state->orphans, void *) = entry->value;
    else if (owns_value(entry))
        free(entry->value);
    entry->has_pooled_value = false;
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

    if (owns_value(entry) && !entry->is_pinned) {
        entry->value = memory_resize(entry->value, size);
    } else if (entry->value != entry->small || size > sizeof entry->small) {
        void *moved =
            memcpy(memory_resize(NULL, size), entry->value, size < entry->size ? size : entry->size);
        free_value(state, entry);
        entry->value = moved;
    }
    if (size > entry->size)
        memset((char *)entry->value + entry->size, 0, size - entry->size);
    entry->size = (uint32_t)size;
    return entry->value;
}

void state_drop_value(State *state, Entry *entry)
{
    if (entry->value == NULL)
        return;
    free_value(state, entry);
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

static void *free_slices(void *slices)
{
    Buffer entries = {0};
    for (Slice *slice = slices; slice < (Slice *)slices + STATE_SLICES; slice++) {
        entries.length = 0;
        state_list(slice, &entries);
        for (size_t i = 0; i < BUFFER_COUNT(&entries, Entry *); i++) {
            Entry *entry = BUFFER_ITEMS(&entries, Entry *)[i];
            if (owns_value(entry))
                free(entry->value);
            free_entry(slice, entry);
        }
        free(slice->buckets);
        buffer_clear(&slice->changed);
    }
    buffer_clear(&entries);
    free(slices);
    return NULL;
}

/* Returns false if there is no thread to be had. */
static bool free_slices_apart(Slice *slices)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool has_thread = pthread_create(&thread, NULL, free_slices, slices) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (has_thread)
        pthread_detach(thread);
    return has_thread;
}

void state_clear(State *state)
{
    if (state->slices != NULL && (state->n_values < HUGE_STATE || !free_slices_apart(state->slices)))
        free_slices(state->slices);
    for (uint32_t i = 0; state->alarms != NULL && i < STATE_PARTS; i++)
        buffer_clear(&state->alarms[i].heap);
    free(state->alarms);
    *state = (State){0};
}

/* Shares */

State state_share(State *state, uint32_t part)
{
    Alarms *own = alarms_of(state, part);
    return (State){.slices = state_slice(state, 0), .alarms = state->alarms, .own = own};
}

void state_pin(State *state, Entry *entry)
{
    if (!entry->is_pinned)
        *BUFFER_PUSH(&state->pinned, Entry *) = entry;
    entry->is_pinned = true;
}

void state_unpin_all(State *state)
{
    for (size_t i = 0; i < BUFFER_COUNT(&state->pinned, Entry *); i++) {
        Entry *entry = BUFFER_ITEMS(&state->pinned, Entry *)[i];
        entry->is_pinned = false;
        state_leave(state, entry);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&state->orphans, void *); i++)
        free(BUFFER_ITEMS(&state->orphans, void *)[i]);
    buffer_clear(&state->pinned);
    buffer_clear(&state->orphans);
}
