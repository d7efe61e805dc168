/* Matches DRPC's callers with the spouts that fetch their requests, and with the answers that come back.
 *
 * It does no I/O, reads no clock and takes no lock. After any call, broker_next_done gives the parties whose
 * wait has ended. A function exists only while someone waits on it, so names take no room of their own. */
#pragma once

#include "base/clock.h"
#include "drpc/reply.h"

#include <stdbool.h>

/* How long a fetch is held while its spout may have a failure to report, which it cannot do meanwhile. */
#define BROKER_BRIEF_HOLD MILLISECOND

/* A caller or a fetcher. It starts zeroed, and the broker borrows it until it is done or has left. Its owner
 * clears the reply in either case. */
typedef struct {
    bool is_done;
    Reply reply;

    /* The broker's. */
    struct Function *function;
    GQueue *queue; /* the one that `link` is in */
    GList link;
    Nanos since;
} Party;

typedef struct {
    Nanos timeout;
    Nanos hold;            /* of a fetch that finds no request; may be 0 */
    unsigned max_queued;   /* the requests for one function that await a fetch */
    unsigned max_requests; /* all, fetched or not */
    size_t max_arguments;  /* in bytes */
    uint64_t first_id;     /* above 0 */
} BrokerOptions;

typedef struct Broker Broker;

Broker *broker_new(const BrokerOptions *options);
void broker_free(Broker *broker); /* once nobody waits */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Broker, broker_free)

/* Bytes are borrowed, here and below. */
void broker_call(Broker *broker, Party *caller, GBytes *name, GBytes *arguments, Nanos now);
void broker_fetch(Broker *broker, Party *fetcher, GBytes *name, Nanos now);

/* Ends a request that has been fetched. An unknown id is ignored: its caller has had an answer, or has left.
 */
void broker_answer(Broker *broker, uint64_t id, Verdict verdict, GBytes *text);

/* Ends the party's wait if its time is up. Returns when to ask again, or NEVER if it is done. */
Nanos broker_review(Broker *broker, Party *party, Nanos now);

/* For a party that is not done. A request that has not been fetched never will be. */
void broker_leave(Broker *broker, Party *party);

/* Ends every wait, now and from now on. */
void broker_close(Broker *broker);

/* Each party once, and then NULL. */
Party *broker_next_done(Broker *broker);
