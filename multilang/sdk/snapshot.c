#include "sdk/snapshot.h"

#include "sdk/crc.h"
#include "tuple/check.h"

#define MAGIC "BSLC"
#define VERSION 1
#define NO_VALUE UINT32_MAX
#define ENTRIES_AHEAD 8

typedef struct {
    char magic[4];
    uint16_t version;
    uint16_t slice;
    uint64_t size;
    uint64_t generation;
    uint64_t base;
} Header;

typedef struct {
    int64_t timer_ms;
    int64_t expiry_ms;
    uint32_t key_size;
    uint32_t value_size;
} EntryHeader;

/* Writing */

static size_t begin(Buffer *out)
{
    buffer_extend(out, sizeof(Header));
    return out->length - sizeof(Header);
}

static void seal(Buffer *out, size_t start, Header header)
{
    memcpy(header.magic, MAGIC, sizeof header.magic);
    header.version = VERSION;
    header.size = out->length - start + sizeof(uint32_t);
    memcpy(out->data + start, &header, sizeof header);
    uint32_t crc = crc_of(out->data + start, out->length - start);
    buffer_append(out, &crc, sizeof crc);
}

static void write_entry(const Entry *entry, Buffer *out)
{
    EntryHeader header = {entry->timer_ms, entry->expiry_ms, entry->key_size,
                          entry->value != NULL ? entry->size : NO_VALUE};
    buffer_append(out, &header, sizeof header);
    buffer_append(out, entry->key, entry->key_size);
    if (entry->value != NULL)
        buffer_append(out, entry->value, entry->size);
}

/* They lie all over the heap, so each is asked for well before its turn, and then its value. */
static void write_entries(const Buffer *list, Buffer *out)
{
    Entry *const *entries = BUFFER_ITEMS(list, Entry *);
    size_t count = BUFFER_COUNT(list, Entry *);
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * ENTRIES_AHEAD < count) {
            const Entry *later = entries[i + 2 * ENTRIES_AHEAD], *sooner = entries[i + ENTRIES_AHEAD];
            __builtin_prefetch(later);
            __builtin_prefetch(later->key);
            if (sooner->value != NULL) {
                __builtin_prefetch(sooner->value);
                __builtin_prefetch((const char *)sooner->value + sooner->size / 2);
                __builtin_prefetch((const char *)sooner->value + sooner->size);
            }
        }
        write_entry(entries[i], out);
    }
}

void snapshot_write_slice(State *state, uint32_t index, bool only_changes, Buffer *out)
{
    const Slice *slice = state_slice(state, index);
    uint64_t base = only_changes ? slice->generation : 0;
    if (base != 0 && slice->changed.length == 0)
        return;
    size_t start = begin(out);
    if (base != 0)
        write_entries(&slice->changed, out);
    state_begin_generation(state, index, slice->generation + 1);
    if (base == 0) {
        Buffer all = {0};
        state_list(slice, &all);
        write_entries(&all, out);
        buffer_clear(&all);
    }
    seal(out, start, (Header){.slice = (uint16_t)index, .generation = slice->generation, .base = base});
}

void snapshot_write_own(Span saved, Buffer *out)
{
    size_t start = begin(out);
    buffer_append(out, saved.start, saved.length);
    seal(out, start, (Header){.slice = STATE_OWN, .generation = 1});
}

/* Reading */

size_t snapshot_size(Span bytes)
{
    Header header = {0};
    if (bytes.length >= sizeof header)
        memcpy(&header, bytes.start, sizeof header);
    return header.size >= sizeof header && header.size <= bytes.length ? header.size : bytes.length;
}

const char *snapshot_read(Span bytes, Snapshot *snapshot)
{
    Header header;
    uint32_t crc;
    if (bytes.length < sizeof header + sizeof crc || memcmp(bytes.start, MAGIC, sizeof header.magic) != 0)
        return "it is not a snapshot of a task's state";
    memcpy(&header, bytes.start, sizeof header);
    if (header.version != VERSION)
        return "it is in a later format: build the component with the libbora that wrote it";
    memcpy(&crc, bytes.start + bytes.length - sizeof crc, sizeof crc);
    if (header.size != bytes.length || crc != crc_of(bytes.start, bytes.length - sizeof crc) ||
        header.slice > STATE_OWN || header.generation == 0)
        return "it is cut short or damaged: use an earlier one";
    *snapshot = (Snapshot){header.slice, header.generation, header.base,
                           (Span){bytes.start + sizeof header, bytes.length - sizeof header - sizeof crc}};
    return NULL;
}

typedef struct {
    EntryHeader header;
    Span key;
    Span value;
} Stored;

/* Returns false, and leaves *rest as it was, unless a whole entry starts it. */
static bool take_entry(Span *rest, Stored *stored)
{
    EntryHeader *header = &stored->header;
    if (rest->length < sizeof *header)
        return false;
    memcpy(header, rest->start, sizeof *header);
    size_t value_size = header->value_size != NO_VALUE ? header->value_size : 0;
    size_t size = sizeof *header + header->key_size + value_size;
    if (size > rest->length)
        return false;
    stored->key = (Span){rest->start + sizeof *header, header->key_size};
    stored->value = (Span){stored->key.start + stored->key.length, value_size};
    *rest = (Span){rest->start + size, rest->length - size};
    return true;
}

static bool key_is_sound(Span key)
{
    const Value *end = (const Value *)(key.start + key.length);
    const Value *field = (const Value *)key.start;
    while (field < end && value_is_sound(field, (size_t)(end - field)))
        field = value_next(field);
    return field == end && key.length > 0;
}

/* Adds up what they would take in a pool. */
static bool entries_are_sound(const Snapshot *snapshot, uint32_t *count, size_t *bytes)
{
    Span rest = snapshot->body;
    for (Stored stored; take_entry(&rest, &stored);) {
        if (!key_is_sound(stored.key) || state_slice_of(state_hash(stored.key)) != snapshot->slice)
            return false;
        ++*count;
        *bytes += state_pooled_size(stored.key.length, stored.value.length);
    }
    return rest.length == 0;
}

static void empty_slice(State *state, uint32_t index)
{
    state_begin_generation(state, index, 0);
    for (Entry *entry = state_after(state, NULL, index, index + 1), *next; entry != NULL; entry = next) {
        next = state_after(state, entry, index, index + 1);
        state_drop_value(state, entry);
        state_set_times(state, entry, NO_TIME, NO_TIME);
        state_leave(state, entry);
    }
}

const char *snapshot_apply(State *state, const Snapshot *snapshot)
{
    const Slice *slice = state_slice(state, snapshot->slice);
    uint32_t count = 0;
    size_t bytes = 0;
    if (!entries_are_sound(snapshot, &count, &bytes))
        return "its entries are malformed: use an earlier one";
    if (snapshot->base != 0 && (snapshot->base != slice->generation || slice->changed.length > 0))
        return "it holds changes to another state than this: restore the snapshots before it first, in order";
    if (snapshot->base == 0) {
        empty_slice(state, snapshot->slice);
        state_reserve(state, snapshot->slice, count, bytes);
    }

    Span rest = snapshot->body;
    for (Stored stored; take_entry(&rest, &stored);) {
        Entry *entry = state_visit_pooled(state, stored.key, stored.value.length);
        if (stored.header.value_size != NO_VALUE)
            memcpy(state_resize(state, entry, stored.value.length), stored.value.start, stored.value.length);
        else
            state_drop_value(state, entry);
        state_set_times(state, entry, stored.header.timer_ms, stored.header.expiry_ms);
        state_leave(state, entry);
    }
    state_begin_generation(state, snapshot->slice, snapshot->generation);
    return NULL;
}
