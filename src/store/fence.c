#include "store/fence.h"

#include "base/error.h"

#include <stdatomic.h>

#define ZNODE_TERM ZNODE_BORA "/term" /* empty: its version counts the terms */
#define N_CHECKS 2
#define REMOVALS_PER_BATCH 256

struct Fence {
    Zoo *zoo;
    char *ticket;
    int64_t session;
    int term;
    atomic_bool is_broken;
    void (*broke)(void *listener);
    void *listener;
};

ZooBatch *fence_batch(const Fence *fence)
{
    ZooBatch *batch = zoo_batch_new();
    zoo_batch_check(batch, fence->ticket, ZOO_ANY_VERSION);
    zoo_batch_check(batch, ZNODE_TERM, fence->term);
    return batch;
}

/* The term is not the ticket's own version, because a change of a ticket would use up the watch of the Storm
 * master that waits behind it. */
Fence *fence_open(Zoo *zoo, const char *ticket, void (*broke)(void *listener), void *listener, GError **error)
{
    g_autoptr(Fence) fence = g_new(Fence, 1);
    *fence = (Fence){.zoo = zoo,
                     .ticket = g_strdup(ticket),
                     .session = zoo_session(zoo),
                     .broke = broke,
                     .listener = listener};
    ZooStat stat;
    if (!zoo_make_path(zoo, ZNODE_TERM, error) || !zoo_stat(zoo, ZNODE_TERM, &stat, error))
        return NULL;
    fence->term = stat.version;
    g_autoptr(ZooBatch) batch = fence_batch(fence);
    zoo_batch_write(batch, ZNODE_TERM, NULL, fence->term++);
    return zoo_commit(zoo, batch, NULL, error) ? g_steal_pointer(&fence) : NULL;
}

void fence_free(Fence *fence)
{
    g_free(fence->ticket);
    g_free(fence);
}

Zoo *fence_zoo(const Fence *fence)
{
    return fence->zoo;
}

void fence_break(Fence *fence)
{
    if (!atomic_exchange(&fence->is_broken, true) && fence->broke != NULL)
        fence->broke(fence->listener);
}

bool fence_holds(Fence *fence)
{
    if (zoo_session(fence->zoo) != fence->session)
        fence_break(fence);
    return !atomic_load(&fence->is_broken);
}

static bool refuse(Fence *fence, GError **error)
{
    fence_break(fence);
    return error_set(error, ERROR_UNAVAILABLE, "this master no longer leads, and changed nothing: try again");
}

bool fence_confirm(Fence *fence, GError **error)
{
    return (fence_holds(fence) && zoo_stat(fence->zoo, fence->ticket, NULL, NULL)) || refuse(fence, error);
}

bool fence_commit(Fence *fence, const ZooBatch *batch, GError **error)
{
    if (!fence_holds(fence))
        return refuse(fence, error);
    int culprit;
    g_autoptr(GError) failure = NULL;
    if (zoo_commit(fence->zoo, batch, &culprit, &failure))
        return true;
    if ((culprit >= 0 && culprit < N_CHECKS) || failure->code == ERROR_UNAVAILABLE)
        return refuse(fence, error);
    if (failure->code == ERROR_IN_DOUBT)
        fence_break(fence);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool fence_make(Fence *fence, const char *path, GError **error)
{
    if (zoo_stat(fence->zoo, path, NULL, NULL))
        return true;
    g_autoptr(ZooBatch) batch = fence_batch(fence);
    zoo_batch_add(batch, path, NULL, ZOO_MODE_PERSISTENT);
    g_autoptr(GError) failure = NULL;
    if (fence_commit(fence, batch, &failure) || failure->code == ERROR_EXISTS)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* Children come before their parents. */
static bool list_tree(Zoo *zoo, const char *path, GPtrArray *paths, GError **error)
{
    g_auto(GStrv) names = zoo_list(zoo, path, error);
    if (names == NULL)
        return false;
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *child = g_strconcat(path, "/", *name, NULL);
        if (!list_tree(zoo, child, paths, error))
            return false;
    }
    g_ptr_array_add(paths, g_strdup(path));
    return true;
}

static bool remove_listed(Fence *fence, const char *path, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!list_tree(fence->zoo, path, paths, error))
        return false;
    for (guint first = 0; first < paths->len; first += REMOVALS_PER_BATCH) {
        g_autoptr(ZooBatch) batch = fence_batch(fence);
        for (guint i = first; i < MIN(paths->len, first + REMOVALS_PER_BATCH); i++)
            zoo_batch_remove(batch, paths->pdata[i], ZOO_ANY_VERSION);
        if (!fence_commit(fence, batch, error))
            return false;
    }
    return true;
}

/* Others may add and remove znodes there meanwhile. */
bool fence_remove_tree(Fence *fence, const char *path, GError **error)
{
    for (int tries_left = 5;; tries_left--) {
        g_autoptr(GError) failure = NULL;
        bool exists = zoo_stat(fence->zoo, path, NULL, &failure);
        if (exists ? remove_listed(fence, path, &failure) : failure->code == ERROR_NOT_FOUND)
            return true;
        if (tries_left == 0 || (failure->code != ERROR_NOT_FOUND && failure->code != ERROR_CONFLICT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}
