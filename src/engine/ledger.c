#include "engine/ledger.h"

#include <glib.h>

#define FIRST_CAPACITY 16

static LedgerEntry *entry_at(const Ledger *ledger, uint32_t index)
{
    return (LedgerEntry *)(void *)(ledger->entries + index * ledger->entry_size);
}

static uint32_t *bucket_of(const Ledger *ledger, uint64_t key)
{
    return &ledger->buckets[key & (ledger->capacity - 1)];
}

static void link_in_bucket(Ledger *ledger, uint32_t index)
{
    LedgerEntry *entry = entry_at(ledger, index);
    uint32_t *bucket = bucket_of(ledger, entry->key);
    entry->chain = *bucket;
    *bucket = index;
}

static void link_as_youngest(Ledger *ledger, uint32_t index)
{
    LedgerEntry *head = entry_at(ledger, 0);
    LedgerEntry *entry = entry_at(ledger, index);
    entry->older = head->older;
    entry->newer = 0;
    entry_at(ledger, head->older)->newer = index;
    head->older = index;
}

/* Returns the entry's index. */
static uint32_t unlink_from_ages(Ledger *ledger, const LedgerEntry *entry)
{
    LedgerEntry *older = entry_at(ledger, entry->older);
    uint32_t index = older->newer;
    older->newer = entry->newer;
    entry_at(ledger, entry->newer)->older = entry->older;
    return index;
}

/* For a ledger with no free entry. */
static void grow(Ledger *ledger, uint32_t capacity)
{
    uint32_t used = ledger->capacity;
    ledger->entries = g_realloc_n(ledger->entries, capacity, ledger->entry_size);
    ledger->capacity = capacity;
    g_free(ledger->buckets);
    ledger->buckets = g_new0(uint32_t, capacity);
    for (uint32_t index = 1; index < used; index++)
        link_in_bucket(ledger, index);
    for (uint32_t index = used; index < capacity; index++)
        entry_at(ledger, index)->chain = (index + 1) % capacity;
    ledger->first_free = used;
}

void ledger_init(Ledger *ledger, size_t entry_size)
{
    *ledger = (Ledger){.entries = g_malloc0(entry_size), .entry_size = entry_size, .capacity = 1};
    grow(ledger, FIRST_CAPACITY);
}

void ledger_clear(Ledger *ledger)
{
    g_free(ledger->entries);
    g_free(ledger->buckets);
    *ledger = (Ledger){0};
}

void *ledger_add(Ledger *ledger, uint64_t key, Nanos now)
{
    if (ledger->first_free == 0)
        grow(ledger, ledger->capacity * 2);
    uint32_t index = ledger->first_free;
    LedgerEntry *entry = entry_at(ledger, index);
    ledger->first_free = entry->chain;
    entry->key = key;
    entry->since = now;
    link_in_bucket(ledger, index);
    link_as_youngest(ledger, index);
    ledger->count++;
    return entry;
}

void *ledger_oldest(const Ledger *ledger)
{
    return ledger->count > 0 ? entry_at(ledger, entry_at(ledger, 0)->newer) : NULL;
}

void *ledger_newer(const Ledger *ledger, const LedgerEntry *entry)
{
    return entry->newer != 0 ? entry_at(ledger, entry->newer) : NULL;
}

void ledger_renew(Ledger *ledger, LedgerEntry *entry, Nanos now)
{
    entry->since = now;
    link_as_youngest(ledger, unlink_from_ages(ledger, entry));
}

void ledger_remove(Ledger *ledger, LedgerEntry *entry)
{
    uint32_t index = unlink_from_ages(ledger, entry);
    uint32_t *link = bucket_of(ledger, entry->key);
    while (*link != index)
        link = &entry_at(ledger, *link)->chain;
    *link = entry->chain;
    entry->chain = ledger->first_free;
    ledger->first_free = index;
    ledger->count--;
}
