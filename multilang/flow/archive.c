#include "flow/archive.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_CAPACITY 16

static Word key_word(const Word *record, size_t key_size, size_t index)
{
    size_t left = key_size - index * sizeof(Word);
    return left >= sizeof(Word) ? record[index] : record[index] & (((Word)1 << 8 * left) - 1);
}

/* Snapshots depend on it, since it says which task has a key. */
uint64_t key_hash(const Word *record, size_t key_size)
{
    uint64_t hash = 0x9e3779b97f4a7c15U;
    for (size_t i = 0; i < width_of(key_size); i++) {
        hash = (hash ^ key_word(record, key_size, i)) * 0xbf58476d1ce4e5b9U;
        hash ^= hash >> 31;
    }
    hash *= 0x94d049bb133111ebU;
    hash ^= hash >> 32;
    return hash + (hash == 0);
}

void archive_init(Archive *archive, size_t key_size)
{
    *archive = (Archive){key_size, .stride = sizeof(Dossier) + width_of(key_size) * sizeof(Word)};
}

void archive_clear(Archive *archive)
{
    for (size_t i = 0; i < archive->capacity; i++) {
        bag_clear(&archive_at(archive, i)->bags[0]);
        bag_clear(&archive_at(archive, i)->bags[1]);
    }
    free(archive->slots);
    archive_init(archive, archive->key_size);
}

static bool has_key(const Archive *archive, const Dossier *dossier, const Word *record)
{
    for (size_t i = 0; i < width_of(archive->key_size); i++)
        if (dossier->key[i] != key_word(record, archive->key_size, i))
            return false;
    return true;
}

/* The key's, or else the free one where it would go. */
static Dossier *probe(const Archive *archive, const Word *record, uint64_t hash)
{
    for (size_t place = hash;; place++) {
        Dossier *dossier = archive_at(archive, place & (archive->capacity - 1));
        if (dossier->hash == 0 || (dossier->hash == hash && has_key(archive, dossier, record)))
            return dossier;
    }
}

Dossier *archive_find(const Archive *archive, const Word *record)
{
    Dossier *dossier =
        archive->count > 0 ? probe(archive, record, key_hash(record, archive->key_size)) : NULL;
    return dossier != NULL && dossier->hash != 0 ? dossier : NULL;
}

void archive_prefetch_bags(const Archive *archive, const Word *record)
{
    const Dossier *dossier = archive_find(archive, record);
    for (int side = 0; dossier != NULL && side < 2; side++) {
        __builtin_prefetch(dossier->bags[side].words);
        if (dossier->bags[side].count > 2)
            __builtin_prefetch(dossier->bags[side].words + 8);
    }
}

static void grow(Archive *archive)
{
    Archive old = *archive;
    archive->capacity = old.capacity > 0 ? 2 * old.capacity : LEAST_CAPACITY;
    archive->slots = memory_zeroed(archive->capacity * archive->stride);
    for (size_t i = 0; i < old.capacity; i++) {
        const Dossier *dossier = archive_at(&old, i);
        if (dossier->hash != 0)
            memcpy(probe(archive, dossier->key, dossier->hash), dossier, archive->stride);
    }
    free(old.slots);
}

void archive_reserve(Archive *archive, size_t count)
{
    while (4 * count > 3 * archive->capacity)
        grow(archive);
}

Dossier *archive_open(Archive *archive, const Word *record)
{
    archive_reserve(archive, archive->count + 1);
    uint64_t hash = key_hash(record, archive->key_size);
    Dossier *dossier = probe(archive, record, hash);
    if (dossier->hash == 0) {
        dossier->hash = hash;
        for (size_t i = 0; i < width_of(archive->key_size); i++)
            dossier->key[i] = key_word(record, archive->key_size, i);
        archive->count++;
    }
    return dossier;
}

/* Those that had been pushed past it close the gap. */
void archive_release(Archive *archive, Dossier *dossier)
{
    if (dossier->bags[0].count > 0 || dossier->bags[1].count > 0)
        return;
    bag_clear(&dossier->bags[0]);
    bag_clear(&dossier->bags[1]);
    size_t mask = archive->capacity - 1;
    size_t gap = (size_t)((char *)dossier - archive->slots) / archive->stride;
    for (size_t place = (gap + 1) & mask; archive_at(archive, place)->hash != 0; place = (place + 1) & mask) {
        if (((place - archive_at(archive, place)->hash) & mask) >= ((place - gap) & mask)) {
            memcpy(archive_at(archive, gap), archive_at(archive, place), archive->stride);
            gap = place;
        }
    }
    memset(archive_at(archive, gap), 0, archive->stride);
    archive->count--;
}
