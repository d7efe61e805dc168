/* The hash behind a fields grouping. It equals Java's for the same values, so that a key reaches the same
 * task whichever language emitted it, and the same task as on Storm. */
#pragma once

#include "tuple/value.h"

/* Java's Arrays.deepHashCode over the items of `tuple` that stand at `places`. */
int32_t hash_keys(const Value *tuple, const uint32_t *places, uint32_t count);

/* Which of `count` tasks a hash chooses: Java's floorMod. */
static inline uint32_t hash_choose(int32_t hash, uint32_t count)
{
    int32_t remainder = hash % (int32_t)count;
    return (uint32_t)(remainder < 0 ? remainder + (int32_t)count : remainder);
}

/* Both of those, for each of many tuples. */
void hash_choose_each(const Value *const *tuples, uint32_t n_tuples, const uint32_t *places,
                      uint32_t n_places, uint32_t n_tasks, uint32_t *chosen);
