#include "engine/waker.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    AWAKE,
    ASLEEP,  /* on the futex, which takes one system call fewer */
    POLLING, /* the descriptor, among others */
    WOKEN,
};

bool waker_init(Waker *waker, GError **error)
{
    atomic_init(&waker->state, AWAKE);
    waker->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return waker->fd >= 0 ||
           error_from_errno(error, "cannot get a descriptor for each executor (raise `ulimit -n`)");
}

void waker_clear(Waker *waker)
{
    if (waker->fd >= 0)
        close(waker->fd);
}

void waker_wake(Waker *waker)
{
    int state = atomic_exchange(&waker->state, WOKEN);
    if (state == ASLEEP)
        syscall(SYS_futex, &waker->state, FUTEX_WAKE_PRIVATE, 1);
    else if (state == POLLING)
        eventfd_write(waker->fd, 1);
}

bool waker_is_woken(const Waker *waker)
{
    return atomic_load(&waker->state) == WOKEN;
}

bool waker_take(Waker *waker)
{
    return atomic_exchange(&waker->state, AWAKE) == WOKEN;
}

static void sleep_alone(Waker *waker, Nanos deadline)
{
    struct timespec until = clock_timespec(deadline);
    if (atomic_compare_exchange_strong(&waker->state, &(int){AWAKE}, ASLEEP))
        syscall(SYS_futex, &waker->state, FUTEX_WAIT_BITSET_PRIVATE, ASLEEP,
                deadline != NEVER ? &until : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
    waker_take(waker);
}

void waker_sleep(Waker *waker, Nanos deadline, struct pollfd *fds, size_t count)
{
    if (count <= 1) {
        sleep_alone(waker, deadline);
        return;
    }
    fds[0] = (struct pollfd){.fd = waker->fd, .events = POLLIN};
    bool woken = !atomic_compare_exchange_strong(&waker->state, &(int){AWAKE}, POLLING);
    Nanos left = woken ? 0 : deadline - clock_now();
    struct timespec timeout = clock_timespec(MAX(left, 0));
    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    ppoll(fds, count, woken || deadline != NEVER ? &timeout : NULL, NULL);
    waker_take(waker);
    if (fds[0].revents != 0)
        eventfd_read(waker->fd, &(eventfd_t){0});
}
