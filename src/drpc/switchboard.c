#include "drpc/switchboard.h"

#include "base/log.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define LONGEST_LOGGED_NAME 100
#define PAUSE_WITHOUT_DESCRIPTORS (10 * MILLISECOND)

struct Switchboard {
    pthread_mutex_t lock;
    Broker *broker;
    Throttle complaints;
};

/* On the stack of the thread that waits, which also keeps its own time-out. */
typedef struct {
    Party party;
    int wake; /* an eventfd, or -1 if there is none */
} Waiter;

Switchboard *switchboard_new(const BrokerOptions *options)
{
    Switchboard *board = g_new(Switchboard, 1);
    *board = (Switchboard){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .broker = broker_new(options),
                           .complaints = {.burst = 5, .period = 10 * SECOND}};
    return board;
}

void switchboard_free(Switchboard *board)
{
    broker_free(board->broker);
    g_free(board);
}

/* A waiter cannot leave while the lock is held. */
static void wake_and_unlock(Switchboard *board)
{
    for (Party *party; (party = broker_next_done(board->broker)) != NULL;)
        if (((Waiter *)party)->wake >= 0)
            eventfd_write(((Waiter *)party)->wake, 1);
    pthread_mutex_unlock(&board->lock);
}

/* Returns false if the client has hung up. */
static bool doze(int wake, int socket, Nanos time)
{
    struct pollfd watched[] = {{.fd = socket, .events = POLLRDHUP}, {.fd = wake, .events = POLLIN}};
    const struct timespec limit = clock_timespec(wake >= 0 ? time : MIN(time, PAUSE_WITHOUT_DESCRIPTORS));
    return ppoll(watched, G_N_ELEMENTS(watched), &limit, NULL) <= 0 || watched[0].revents == 0;
}

/* Takes over the lock, and releases it. Returns false if the client hung up first. */
static bool await(Switchboard *board, Waiter *waiter, int socket)
{
    bool is_there = true;
    for (;;) {
        Nanos now = clock_now();
        Nanos until = broker_review(board->broker, &waiter->party, now);
        if (waiter->party.is_done || !is_there)
            break;
        if (waiter->wake < 0)
            waiter->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        wake_and_unlock(board);
        is_there = doze(waiter->wake, socket, until - now);
        pthread_mutex_lock(&board->lock);
    }
    if (!waiter->party.is_done)
        broker_leave(board->broker, &waiter->party);
    wake_and_unlock(board);
    if (waiter->wake >= 0)
        close(waiter->wake);
    return waiter->party.is_done;
}

static void complain(Switchboard *board, GBytes *name, const Reply *reply)
{
    pthread_mutex_lock(&board->lock);
    bool admitted = throttle_admit(&board->complaints, clock_now());
    pthread_mutex_unlock(&board->lock);
    if (!admitted)
        return;
    g_autofree char *function = reply_printable(name, LONGEST_LOGGED_NAME);
    g_autofree char *reason = reply_printable(reply->text, 1000);
    log_warn("drpc", "a call of '%s' failed: %s", function, reason);
}

Reply switchboard_call(Switchboard *board, GBytes *name, GBytes *arguments, int socket)
{
    Waiter caller = {.wake = -1};
    Reply *reply = &caller.party.reply;
    pthread_mutex_lock(&board->lock);
    broker_call(board->broker, &caller.party, name, arguments, clock_now());
    if (!await(board, &caller, socket)) {
        reply_clear(reply);
        return reply_failure(VERDICT_INTERNAL_ERROR,
                             "the caller closed its side of the connection, which withdraws its request");
    }
    if (reply->verdict == VERDICT_SERVER_TIMEOUT || reply->verdict == VERDICT_QUEUE_FULL)
        complain(board, name, reply);
    return *reply;
}

Reply switchboard_fetch(Switchboard *board, GBytes *name, int socket)
{
    Waiter fetcher = {.wake = -1};
    pthread_mutex_lock(&board->lock);
    broker_fetch(board->broker, &fetcher.party, name, clock_now());
    await(board, &fetcher, socket);
    return fetcher.party.reply;
}

void switchboard_answer(Switchboard *board, uint64_t id, Verdict verdict, GBytes *text)
{
    pthread_mutex_lock(&board->lock);
    broker_answer(board->broker, id, verdict, text);
    wake_and_unlock(board);
}

void switchboard_close(Switchboard *board)
{
    pthread_mutex_lock(&board->lock);
    broker_close(board->broker);
    wake_and_unlock(board);
}
