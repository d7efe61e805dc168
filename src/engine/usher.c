#include "engine/usher.h"

#include "base/memory.h"

#define MOST_ADMITTED_AT_ONCE 16

typedef struct {
    const Patron *patron;
    Nanos until; /* it is free from then on */
} Seat;

struct Usher {
    Waker waker;
    pthread_mutex_t lock; /* guards the rest */
    Patron *first;        /* in the line */
    Patron *last;
    bool is_watched; /* the watcher will look again without being woken */
    bool had_line;   /* since it last did */
    uint32_t n_seats;
    Seat seats[];
};

/* Those to wake once the lock is free: a thread that is woken may take its waker's core at once. */
typedef struct {
    Waker *wakers[MOST_ADMITTED_AT_ONCE];
    uint32_t count;
} Admitted;

Usher *usher_new(uint32_t n_seats, GError **error)
{
    Usher *usher = memory_apart(sizeof *usher + n_seats * sizeof(Seat));
    usher->n_seats = n_seats;
    pthread_mutex_init(&usher->lock, NULL);
    if (!waker_init(&usher->waker, error))
        g_clear_pointer(&usher, usher_free);
    return usher;
}

void usher_free(Usher *usher)
{
    waker_clear(&usher->waker);
    pthread_mutex_destroy(&usher->lock);
    g_free(usher);
}

static Seat *soonest_free(Usher *usher, Nanos now)
{
    Seat *soonest = usher->seats;
    for (Seat *seat = soonest + 1; seat < usher->seats + usher->n_seats && soonest->until > now; seat++)
        soonest = seat->until < soonest->until ? seat : soonest;
    return soonest;
}

/* Returns when the first of those that are left can be admitted. */
static Nanos admit(Usher *usher, Nanos now, Admitted *admitted)
{
    for (Patron *patron; (patron = usher->first) != NULL;) {
        Seat *seat = soonest_free(usher, now);
        Nanos due_at = MIN(seat->until, patron->in_line_since + USHER_LONGEST_WAIT);
        if (due_at > now || admitted->count == MOST_ADMITTED_AT_ONCE)
            return due_at;
        if (seat->until <= now)
            *seat = (Seat){patron, now + USHER_SEAT_TIME};
        usher->first = patron->next;
        atomic_store(&patron->state, PATRON_ADMITTED);
        admitted->wakers[admitted->count++] = patron->waker;
    }
    return NEVER;
}

/* Frees the lock. */
static Nanos admit_and_wake(Usher *usher, Nanos now)
{
    Admitted admitted;
    admitted.count = 0;
    Nanos due_at = admit(usher, now, &admitted);
    bool needs_watcher = due_at != NEVER && !usher->is_watched;
    usher->is_watched |= needs_watcher;
    usher->had_line |= due_at != NEVER;
    pthread_mutex_unlock(&usher->lock);
    if (needs_watcher)
        waker_wake(&usher->waker);
    for (uint32_t i = 0; i < admitted.count; i++)
        waker_wake(admitted.wakers[i]);
    return due_at;
}

void usher_call(Usher *usher, Patron *patron, Nanos now)
{
    PatronState state = atomic_load(&patron->state);
    if (state == PATRON_OUTSIDE && atomic_compare_exchange_strong(&patron->state, &state, PATRON_IN_LINE)) {
        pthread_mutex_lock(&usher->lock);
        patron->next = NULL;
        patron->in_line_since = now;
        *(usher->first == NULL ? &usher->first : &usher->last->next) = patron;
        usher->last = patron;
        admit_and_wake(usher, now);
    } else if (state == PATRON_ADMITTED) {
        waker_wake(patron->waker); /* it may have just found that it has no work */
    }
}

void usher_leave(Usher *usher, Patron *patron, Nanos now)
{
    if (atomic_load(&patron->state) != PATRON_ADMITTED)
        return;
    pthread_mutex_lock(&usher->lock);
    for (Seat *seat = usher->seats; seat < usher->seats + usher->n_seats; seat++) {
        if (seat->patron == patron)
            *seat = (Seat){0};
    }
    atomic_store(&patron->state, PATRON_OUTSIDE);
    admit_and_wake(usher, now);
}

Nanos usher_review(Usher *usher, Nanos now)
{
    pthread_mutex_lock(&usher->lock);
    return admit_and_wake(usher, now);
}

/* While lines keep forming it sleeps by the clock, so that lanes need not wake it. */
static bool goes_on_watching(Usher *usher)
{
    pthread_mutex_lock(&usher->lock);
    bool goes_on = usher->is_watched = usher->had_line;
    usher->had_line = false;
    pthread_mutex_unlock(&usher->lock);
    return goes_on;
}

void usher_watch(Usher *usher)
{
    for (;;) {
        Nanos now = clock_now();
        Nanos due_at = usher_review(usher, now);
        waker_sleep(&usher->waker, goes_on_watching(usher) ? MIN(due_at, now + USHER_SEAT_TIME) : NEVER, NULL,
                    0);
    }
}
