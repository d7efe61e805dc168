/* What an operator remembers, by key: two bags for each. Epochs come one after another, so all the earlier
 * ones' changes are summed, and only their rounds are told apart. */
#pragma once

#include "flow/bag.h"

typedef struct {
    uint64_t hash; /* 0 for a free one */
    Bag bags[2];
    uint32_t tidy_counts[2]; /* how many each had when it was last consolidated */
    Word key[];              /* a record's first words, with all but the key zeroed */
} Dossier;

typedef struct {
    size_t key_size; /* in bytes */
    size_t stride;
    char *slots;
    size_t capacity; /* a power of two, or 0 */
    size_t count;
} Archive;

/* Never 0. Its upper half chooses a task, and its lower a slot. */
uint64_t key_hash(const Word *record, size_t key_size);

void archive_init(Archive *archive, size_t key_size);
void archive_clear(Archive *archive);

static inline Dossier *archive_at(const Archive *archive, size_t place)
{
    return (Dossier *)(void *)(archive->slots + place * archive->stride);
}

/* For a record that is soon to be looked up. */
static inline void archive_prefetch(const Archive *archive, const Word *record)
{
    if (archive->capacity > 0)
        __builtin_prefetch(
            archive_at(archive, key_hash(record, archive->key_size) & (archive->capacity - 1)));
}

/* A little after that. */
void archive_prefetch_bags(const Archive *archive, const Word *record);

/* Of the record's key; NULL if there is none. The second makes one. Both last until the archive changes. */
Dossier *archive_find(const Archive *archive, const Word *record);
Dossier *archive_open(Archive *archive, const Word *record);

/* Makes room for so many keys in all. Adding another archive's in their order is slow without. */
void archive_reserve(Archive *archive, size_t count);

/* Forgets it if both its bags are empty. */
void archive_release(Archive *archive, Dossier *dossier);
