#include "flow/bag.h"

#include "base/memory.h"
#include "bora_flow.h"

#include <stdlib.h>
#include <string.h>

#define FEW 24 /* are sorted by insertion */

void bag_clear(Bag *bag)
{
    free(bag->words);
    *bag = (Bag){0};
}

void bag_reserve(Bag *bag, size_t width, size_t count)
{
    size_t needed = bag->count + count;
    if (needed <= bag->capacity)
        return;
    size_t capacity = 2 * (size_t)bag->capacity > needed ? 2 * (size_t)bag->capacity : needed + 1;
    if (capacity > UINT32_MAX)
        abort();
    bag->words = memory_resize(bag->words, capacity * (width + 2) * sizeof(Word));
    bag->capacity = (uint32_t)capacity;
}

void bag_append(Bag *bag, size_t width, const void *changes, size_t count)
{
    if (count == 0)
        return;
    bag_reserve(bag, width, count);
    memcpy(bag_at(bag, width, bag->count), changes, count * (width + 2) * sizeof(Word));
    bag->count += (uint32_t)count;
}

static void copy_words(Word *to, const Word *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

static void sort_few(const Bag *bag, size_t width)
{
    Word held[BORA_MOST_RECORD_BYTES / sizeof(Word) + 3];
    for (uint32_t i = 1; i < bag->count; i++) {
        if (words_compare(bag_at(bag, width, i - 1), bag_at(bag, width, i), width + 1) <= 0)
            continue;
        copy_words(held, bag_at(bag, width, i), width + 2);
        uint32_t place = i;
        for (; place > 0 && words_compare(bag_at(bag, width, place - 1), held, width + 1) > 0; place--)
            copy_words(bag_at(bag, width, place), bag_at(bag, width, place - 1), width + 2);
        copy_words(bag_at(bag, width, place), held, width + 2);
    }
}

static int compare_changes(const void *one, const void *other, void *width)
{
    return words_compare(one, other, *(const size_t *)width + 1);
}

void bag_consolidate(Bag *bag, size_t width)
{
    if (bag->count <= FEW)
        sort_few(bag, width);
    else
        qsort_r(bag->words, bag->count, (width + 2) * sizeof(Word), compare_changes, &width);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < bag->count; i++) {
        const Word *change = bag_at(bag, width, i);
        Word *last = n_kept > 0 ? bag_at(bag, width, n_kept - 1) : NULL;
        if (last != NULL && words_compare(last, change, width + 1) == 0) {
            last[width + 1] += change[width + 1];
            n_kept -= last[width + 1] == 0;
        } else if (change[width + 1] != 0) {
            copy_words(bag_at(bag, width, n_kept++), change, width + 2);
        }
    }
    bag->count = n_kept;
}
