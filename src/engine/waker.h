/* Lets one thread sleep in the kernel until any other has work for it. Waking a thread that is not asleep
 * costs no system call, and is remembered, so no wake-up is lost. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <poll.h>
#include <stdatomic.h>

typedef struct {
    atomic_int state;
    int fd;
} Waker;

bool waker_init(Waker *waker, GError **error);
void waker_clear(Waker *waker);

/* Any thread. */
void waker_wake(Waker *waker);

/* The owning thread. Returns at a wake-up, at `deadline`, or when one of `fds` is ready. fds[0] is the
 * waker's to fill; `fds` may be NULL. */
void waker_sleep(Waker *waker, Nanos deadline, struct pollfd *fds, size_t count);

/* The owning thread. Takes a wake-up that came since the last sleep or take, if there is one. */
bool waker_take(Waker *waker);

/* The same without taking it. */
bool waker_is_woken(const Waker *waker);

/* In each round of a short wait that does not sleep. */
static inline void waker_relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
