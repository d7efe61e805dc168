/* Changes to a collection: records of one size, each with the round of a loop in which it changes, and by how
 * much. One is a run of 64-bit words: the record's, filled up with zeros, and then the other two. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t Word;

/* A zeroed one is empty. Every call needs the `width` of its records, in words. */
typedef struct {
    Word *words;
    uint32_t count;
    uint32_t capacity;
} Bag;

static inline size_t width_of(size_t bytes)
{
    return (bytes + sizeof(Word) - 1) / sizeof(Word);
}

static inline Word *bag_at(const Bag *bag, size_t width, size_t index)
{
    return bag->words + index * (width + 2);
}

static inline uint32_t change_round(const Word *change, size_t width)
{
    return (uint32_t)change[width];
}

static inline int64_t change_count(const Word *change, size_t width)
{
    return (int64_t)change[width + 1];
}

static inline int words_compare(const Word *one, const Word *other, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (one[i] != other[i])
            return one[i] < other[i] ? -1 : 1;
    return 0;
}

void bag_clear(Bag *bag);

/* Makes room for so many more. */
void bag_reserve(Bag *bag, size_t width, size_t count);

static inline void bag_add(Bag *bag, size_t width, const Word *record, uint32_t round, int64_t count)
{
    if (bag->count == bag->capacity)
        bag_reserve(bag, width, 1);
    Word *change = bag_at(bag, width, bag->count++);
    for (size_t i = 0; i < width; i++)
        change[i] = record[i];
    change[width] = round;
    change[width + 1] = (Word)count;
}

/* Whole changes, as bytes that need not be aligned. */
void bag_append(Bag *bag, size_t width, const void *changes, size_t count);

/* Sorts it by record and then round, and sums the changes that agree in both. Those that cancel go. */
void bag_consolidate(Bag *bag, size_t width);
