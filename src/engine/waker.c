#include "engine/waker.h"

#include <sys/eventfd.h>
#include <unistd.h>

enum {
    AWAKE,
    ASLEEP,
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
    if (atomic_exchange(&waker->state, WOKEN) == ASLEEP)
        eventfd_write(waker->fd, 1);
}

bool waker_take(Waker *waker)
{
    return atomic_exchange(&waker->state, AWAKE) == WOKEN;
}

void waker_sleep(Waker *waker, Nanos deadline, struct pollfd *fds, size_t count)
{
    struct pollfd alone;
    if (fds == NULL) {
        fds = &alone;
        count = 1;
    }
    fds[0] = (struct pollfd){.fd = waker->fd, .events = POLLIN};

    bool woken = !atomic_compare_exchange_strong(&waker->state, &(int){AWAKE}, ASLEEP);
    if (!woken || count > 1) {
        Nanos left = woken ? 0 : deadline - clock_now();
        struct timespec timeout = clock_timespec(MAX(left, 0));
        for (size_t i = 0; i < count; i++)
            fds[i].revents = 0;
        ppoll(fds, count, woken || deadline != NEVER ? &timeout : NULL, NULL);
    }
    waker_take(waker);
    if (fds[0].revents != 0)
        eventfd_read(waker->fd, &(eventfd_t){0});
}
