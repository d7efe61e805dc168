/* A leader's right to write to ZooKeeper, for one term. Any thread may call.
 *
 * Every change goes in one multi with two checks: that the leader's election znode still exists, and that no
 * later term has begun. So a deposed leader writes nothing, whatever it believes. Once a check has failed, or
 * a change was left in doubt, the fence is broken and refuses the rest with ERROR_UNAVAILABLE: memory may no
 * longer agree with ZooKeeper, and must be read again in a new term. */
#pragma once

#include "store/zoo.h"

#define ZNODE_BORA "/bora" /* what Storm has no words for */

typedef struct Fence Fence;

/* Begins a term, which ends any earlier one. Reads that follow see all that those wrote. `ticket` is the
 * election znode's path. `broke` is called once, on the thread that finds the fence broken. */
Fence *fence_open(Zoo *zoo, const char *ticket, void (*broke)(void *listener), void *listener,
                  GError **error);
void fence_free(Fence *fence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fence, fence_free)

Zoo *fence_zoo(const Fence *fence);

void fence_break(Fence *fence);

/* As far as this process knows. */
bool fence_holds(Fence *fence);

/* Asks ZooKeeper, for a process that may have been asleep while it was deposed. */
bool fence_confirm(Fence *fence, GError **error);

/* Starts a change, for fence_commit. */
ZooBatch *fence_batch(const Fence *fence);
bool fence_commit(Fence *fence, const ZooBatch *batch, GError **error);

/* Creates an empty znode unless it exists. Its parent must. */
bool fence_make(Fence *fence, const char *path, GError **error);

/* Removes a znode, if it exists, and all below it. That can take several changes. */
bool fence_remove_tree(Fence *fence, const char *path, GError **error);
