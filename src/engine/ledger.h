/* A table of things that are pending, found by a key that counts upward and kept in order of age.
 *
 * Keys that count need no hashing, and neighbours in time are neighbours in memory. Because everything in one
 * ledger has the same time-out, the order of age is also the order of expiry: no timer wheel is needed.
 * Adding an entry may move the others. One thread owns a ledger. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

/* The first member of the owner's entry type. Links are indexes; entry 0 heads the ring of ages. */
typedef struct {
    uint64_t key;
    Nanos since;
    uint32_t chain; /* next in its bucket, or among the free entries */
    uint32_t older;
    uint32_t newer;
} LedgerEntry;

typedef struct {
    uint8_t *entries;
    uint32_t *buckets;
    size_t entry_size;
    uint32_t capacity; /* of both arrays: a power of two */
    uint32_t count;
    uint32_t first_free;
} Ledger;

void ledger_init(Ledger *ledger, size_t entry_size);
void ledger_clear(Ledger *ledger);

/* The key must be new. The owner fills in the rest of the entry. */
void *ledger_add(Ledger *ledger, uint64_t key, Nanos now);

/* These return NULL if there is none. */
static inline void *ledger_find(const Ledger *ledger, uint64_t key)
{
    for (uint32_t index = ledger->buckets[key & (ledger->capacity - 1)]; index != 0;) {
        LedgerEntry *entry = (LedgerEntry *)(void *)(ledger->entries + index * ledger->entry_size);
        if (entry->key == key)
            return entry;
        index = entry->chain;
    }
    return NULL;
}

void *ledger_oldest(const Ledger *ledger);
void *ledger_newer(const Ledger *ledger, const LedgerEntry *entry);

/* Makes the entry the youngest. */
void ledger_renew(Ledger *ledger, LedgerEntry *entry, Nanos now);
void ledger_remove(Ledger *ledger, LedgerEntry *entry);
