#include "engine/forest.h"

#include <glib.h>

#define FIRST_PLACES 16
/* A ring grows while it is at least this full, as a fraction. An emptier one sets its oldest trees aside. */
#define DENSE 2

typedef struct {
    LedgerEntry entry;
    Tree tree;
} TreeAside;

void forest_init(Forest *forest)
{
    *forest = (Forest){.ring = g_new0(Tree, FIRST_PLACES), .mask = FIRST_PLACES - 1};
    ledger_init(&forest->overtaken, sizeof(TreeAside));
    ledger_init(&forest->displaced, sizeof(TreeAside));
}

void forest_clear(Forest *forest)
{
    g_free(forest->ring);
    ledger_clear(&forest->overtaken);
    ledger_clear(&forest->displaced);
    *forest = (Forest){0};
}

static Tree *tree_of(TreeAside *aside)
{
    return aside != NULL ? &aside->tree : NULL;
}

/* NULL if the ring is empty. */
static Tree *first_in_ring(Forest *forest)
{
    if (forest->n_in_ring == 0) {
        forest->first = forest->end;
        return NULL;
    }
    uint64_t root = forest->first;
    while (forest_place_of(forest, root)->root == 0)
        root++;
    forest->first = root;
    return forest_place_of(forest, root);
}

static void grow(Forest *forest)
{
    uint64_t mask = 2 * forest->mask + 1;
    Tree *ring = g_new0(Tree, mask + 1);
    for (uint64_t root = forest->first; root != forest->end; root++)
        ring[root & mask] = *forest_place_of(forest, root);
    g_free(forest->ring);
    forest->ring = ring;
    forest->mask = mask;
}

static void set_aside(Forest *forest, Tree *tree, Ledger *ledger, Nanos since)
{
    Tree moved = *tree;
    moved.since = since;
    forest_remove(forest, tree);
    *tree_of(ledger_add(ledger, moved.root, since)) = moved;
}

Tree *forest_find_place(Forest *forest, uint64_t root, Nanos now)
{
    if (root < forest->end && forest->n_in_ring > 0)
        return tree_of(ledger_add(&forest->displaced, root, now));
    for (Tree *first; (first = first_in_ring(forest)) != NULL && root - first->root > forest->mask;) {
        if (forest->n_in_ring > forest->mask / DENSE)
            grow(forest);
        else
            set_aside(forest, first, &forest->overtaken, first->since);
    }
    if (forest->n_in_ring++ == 0)
        forest->first = root;
    forest->end = root + 1;
    return forest_place_of(forest, root);
}

Tree *forest_find_aside(const Forest *forest, uint64_t root)
{
    TreeAside *aside = ledger_find(&forest->overtaken, root);
    return tree_of(aside != NULL ? aside : ledger_find(&forest->displaced, root));
}

void forest_remove_aside(Forest *forest, uint64_t root)
{
    Ledger *ledger = ledger_find(&forest->overtaken, root) != NULL ? &forest->overtaken : &forest->displaced;
    ledger_remove(ledger, ledger_find(ledger, root));
}

void forest_renew(Forest *forest, Tree *tree, Nanos now)
{
    set_aside(forest, tree, &forest->displaced, now);
}

Tree *forest_oldest(Forest *forest)
{
    Tree *in_turn = first_in_ring(forest);
    if (forest->overtaken.count > 0)
        in_turn = tree_of(ledger_oldest(&forest->overtaken));
    Tree *displaced = tree_of(ledger_oldest(&forest->displaced));
    return in_turn == NULL || (displaced != NULL && displaced->since < in_turn->since) ? displaced : in_turn;
}

static void walk_aside(const Ledger *ledger, void (*visit)(void *context, Tree *tree), void *context)
{
    for (TreeAside *aside = ledger_oldest(ledger), *next; aside != NULL; aside = next) {
        next = ledger_newer(ledger, &aside->entry);
        visit(context, &aside->tree);
    }
}

void forest_walk(Forest *forest, void (*visit)(void *context, Tree *tree), void *context)
{
    walk_aside(&forest->overtaken, visit, context);
    for (uint64_t root = forest->first; root != forest->end; root++) {
        if (forest_place_of(forest, root)->root != 0)
            visit(context, forest_place_of(forest, root));
    }
    walk_aside(&forest->displaced, visit, context);
}
