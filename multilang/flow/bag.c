#include "flow/bag.h"

#include "base/hints.h"
#include "base/memory.h"
#include "bora_flow.h"

#include <stdlib.h>
#include <string.h>

#define FEW 16 /* are sorted by insertion */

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

static inline void copy_words(Word *to, const Word *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

/* The sorts are inlined for each narrow width, which makes them twice as fast. */
static ALWAYS_INLINE void sort_few(Word *changes, size_t count, size_t width)
{
    size_t stride = width + 2;
    Word held[BORA_MOST_RECORD_BYTES / sizeof(Word) + 3];
    for (Word *next = changes + stride; next < changes + count * stride; next += stride) {
        if (words_compare(next - stride, next, width + 1) <= 0)
            continue;
        copy_words(held, next, stride);
        Word *place = next;
        for (; place > changes && words_compare(place - stride, held, width + 1) > 0; place -= stride)
            copy_words(place, place - stride, stride);
        copy_words(place, held, stride);
    }
}

/* In place, by way of a copy of the first run. */
static ALWAYS_INLINE void merge(Word *first, Word *second, const Word *end, Word *spare, size_t width)
{
    size_t stride = width + 2;
    if (words_compare(second - stride, second, width + 1) <= 0)
        return;
    const Word *spare_end = spare + (second - first);
    memcpy(spare, first, (size_t)(second - first) * sizeof(Word));
    for (; spare < spare_end && second < end; first += stride) {
        bool takes_second = words_compare(second, spare, width + 1) < 0;
        copy_words(first, takes_second ? second : spare, stride);
        second += takes_second ? stride : 0;
        spare += takes_second ? 0 : stride;
    }
    memcpy(first, spare, (size_t)(spare_end - spare) * sizeof(Word));
}

static ALWAYS_INLINE void sort(const Bag *bag, size_t width)
{
    size_t count = bag->count;
    for (size_t first = 0; first < count; first += FEW)
        sort_few(bag_at(bag, width, first), count - first < FEW ? count - first : FEW, width);
    if (count <= FEW)
        return;
    Word *spare = memory_resize(NULL, count * (width + 2) * sizeof(Word));
    for (size_t run = FEW; run < count; run *= 2)
        for (size_t first = 0; first + run < count; first += 2 * run)
            merge(bag_at(bag, width, first), bag_at(bag, width, first + run),
                  bag_at(bag, width, count - first < 2 * run ? count : first + 2 * run), spare, width);
    free(spare);
}

static ALWAYS_INLINE void consolidate(Bag *bag, size_t width)
{
    sort(bag, width);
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

void bag_consolidate(Bag *bag, size_t width)
{
    if (width == 1)
        consolidate(bag, 1);
    else if (width == 2)
        consolidate(bag, 2);
    else
        consolidate(bag, width);
}
