/* A spout's pending tuple trees, found by root and kept in order of age. One thread at a time uses a forest.
 *
 * Roots count upward and most trees end young, so a tree's place is its root's in a ring: it needs no links
 * and no search. The few that do not fit that order stand aside, in ledgers. Planting or renewing a tree may
 * move the others. */
#pragma once

#include "engine/ledger.h"

#include <stdbool.h>

/* A root is its spout's task above a counter that starts at random, so no late ack can match a new tree. */
#define ROOT_COUNTER_BITS 48

static inline uint64_t root_make(uint32_t task, uint64_t counter)
{
    return (uint64_t)task << ROOT_COUNTER_BITS | (counter & (((uint64_t)1 << ROOT_COUNTER_BITS) - 1));
}

static inline uint32_t root_task(uint64_t root)
{
    return (uint32_t)(root >> ROOT_COUNTER_BITS);
}

typedef struct {
    uint64_t root; /* 0 in a vacant place */
    Nanos since;   /* when it was planted or renewed */

    /* The tracker's. */
    uint64_t sum;
    uint32_t message;
    uint32_t stream;
    Nanos born; /* by postmark */
    uint64_t visited;
} Tree;

typedef struct {
    Tree *ring;
    uint64_t mask;  /* its size, which is a power of two, less 1 */
    uint64_t first; /* the ring's trees have the roots from this one, */
    uint64_t end;   /* up to this */
    uint32_t n_in_ring;
    Ledger overtaken; /* by so many others that their places were needed */
    Ledger displaced; /* renewed, or planted out of turn */
} Forest;

void forest_init(Forest *forest);
void forest_clear(Forest *forest);

static inline uint32_t forest_count(const Forest *forest)
{
    return forest->n_in_ring + forest->overtaken.count + forest->displaced.count;
}

static inline Tree *forest_place_of(const Forest *forest, uint64_t root)
{
    return &forest->ring[root & forest->mask];
}

/* The less usual halves of the calls that follow. */
Tree *forest_find_place(Forest *forest, uint64_t root, Nanos now);
Tree *forest_find_aside(const Forest *forest, uint64_t root);
void forest_remove_aside(Forest *forest, uint64_t root);

/* Places side by side for new roots that count up from this one: at least one, and at most *count, which it
 * sets. The caller fills each in, with `now` for its `since`. */
static inline Tree *forest_plant_row(Forest *forest, uint64_t root, uint32_t *count, Nanos now)
{
    uint64_t used = root - forest->first;
    if (root != forest->end || used > forest->mask) {
        *count = 1;
        return forest_find_place(forest, root, now);
    }
    uint64_t place = root & forest->mask;
    uint64_t room = forest->mask + 1 - (used > place ? used : place);
    *count = *count < room ? *count : (uint32_t)room;
    forest->end += *count;
    forest->n_in_ring += *count;
    return &forest->ring[place];
}

/* NULL if there is none. */
static inline Tree *forest_find(const Forest *forest, uint64_t root)
{
    Tree *tree = forest_place_of(forest, root);
    return tree->root == root ? tree : forest_find_aside(forest, root);
}

static inline void forest_remove(Forest *forest, Tree *tree)
{
    if (tree == forest_place_of(forest, tree->root)) {
        tree->root = 0;
        forest->n_in_ring--;
    } else {
        forest_remove_aside(forest, tree->root);
    }
}

/* Makes the tree the youngest. */
void forest_renew(Forest *forest, Tree *tree, Nanos now);

/* NULL if there is none. */
Tree *forest_oldest(Forest *forest);

/* `visit` may remove the tree that it is given, and change nothing else in the forest. */
void forest_walk(Forest *forest, void (*visit)(void *context, Tree *tree), void *context);
