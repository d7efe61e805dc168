/* A lock between an owner, who takes it for each tuple, and one visitor, who seldom does.
 *
 * An atomic exchange would make the owner wait each time for all its earlier stores, many of which miss the
 * cache. Here the owner only stores and loads, and the visitor has the kernel order those: see membarrier(2).
 * Each holds the lock for microseconds. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool is_owned;
    atomic_bool is_visited;
    bool is_biased; /* false where the kernel refuses */
} BiasedLock;

/* The visitor's means, which Java's twin of this lock needs too. The first returns false if the kernel
 * refuses. The second has every thread of the process run a full memory barrier. */
bool biased_lock_enable_barrier(void);
void biased_lock_barrier(void);

void biased_lock_init(BiasedLock *lock);

void biased_lock_visit(BiasedLock *lock);
void biased_lock_end_visit(BiasedLock *lock);

static inline void biased_lock_release(BiasedLock *lock)
{
    atomic_store_explicit(&lock->is_owned, false, memory_order_release);
}

static inline void biased_lock_take(BiasedLock *lock)
{
    for (;;) {
        if (lock->is_biased)
            atomic_store_explicit(&lock->is_owned, true, memory_order_relaxed);
        else
            atomic_store(&lock->is_owned, true);
        atomic_signal_fence(memory_order_seq_cst);
        if (!atomic_load(&lock->is_visited))
            return;
        biased_lock_release(lock);
        while (atomic_load(&lock->is_visited))
            sched_yield();
    }
}
