#include "base/biased_lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool biased_lock_enable_barrier(void)
{
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void biased_lock_barrier(void)
{
    /* It fails only for want of memory. */
    while (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        sched_yield();
}

void biased_lock_init(BiasedLock *lock)
{
    *lock = (BiasedLock){.is_biased = biased_lock_enable_barrier()};
}

void biased_lock_visit(BiasedLock *lock)
{
    atomic_store(&lock->is_visited, true);
    /* After this the owner has either shown that it holds the lock, or will see the visit. */
    if (lock->is_biased)
        biased_lock_barrier();
    while (atomic_load(&lock->is_owned))
        sched_yield();
}

void biased_lock_end_visit(BiasedLock *lock)
{
    atomic_store(&lock->is_visited, false);
}
