/* A chorus, as its own files share it. Every call here needs its lock. */
#pragma once

#include "availability/chorus.h"
#include "availability/sunion.h"
#include "engine/warden.h"
#include "state/mail.h"
#include "state/wiring.h"

#define NO_RANK UINT32_MAX

/* A replica of a channel's destination, as one of its source knows it. */
typedef struct {
    uint64_t needs;   /* it may yet ask for anything from this boundary on */
    uint64_t sent[2]; /* on the present link: the stable boundary, and the tentative one */
    bool is_heard;    /* on that link */
    bool has_lapsed;  /* nothing is kept for it, since it is away and could take another's state */
} Reader;

typedef struct {
    Buckets kept[2]; /* stable, and tentative */
    uint64_t oldest; /* it no longer has all that it sent before this boundary */
    Reader readers[AVAILABILITY_MOST_REPLICAS];
} Outlet;

/* A replica of a channel's source, as one of its destination knows it. */
typedef struct {
    Buckets arriving; /* until their boundary comes */
    uint64_t oldest;  /* as it has said on the present link */
    uint64_t life;
    bool is_reborn; /* and nothing new has come from this life yet */
    bool is_told;   /* on that link, of these two */
    uint64_t told_needs;
    uint64_t told_has;
    uint64_t n_taken;
} Writer;

typedef struct {
    Writer writers[AVAILABILITY_MOST_REPLICAS];
    uint32_t latest; /* the one that was first with the stable boundary */
} Intake;

/* Letters carry these numbers. */
typedef enum {
    MOOD_STABLE,
    MOOD_TENTATIVE,
    MOOD_HEALED, /* still tentative, until it has its turn to reconcile */
    MOOD_RECONCILING,
    N_MOODS,
} Mood;

/* Another replica of the same task. */
typedef struct {
    Mood mood;
    uint64_t wants;
    bool is_short;
    Nanos heard_at; /* 0 if not on the present link */
    uint64_t given; /* the boundary of the state that is on its way to it, or 0 */
    Nanos given_at;
    Buffer arriving;
} Sibling;

typedef enum {
    PHASE_IDLE,
    PHASE_EXECUTING, /* an epoch's tuples, and then its notification */
    PHASE_SAVING,
    PHASE_RESETTING,
    PHASE_RESTORING,
} Phase;

typedef struct {
    Task *task; /* NULL if none of its replicas runs here */
    const Junction *junction;
    uint32_t place; /* among its task's replicas */
    Mood mood;

    uint64_t stable; /* the boundaries of what it has executed, and so of its output */
    uint64_t done;
    uint64_t undone; /* the one that it had reached before it last reconciled */
    uint64_t n_reconciliations;
    Nanos healed_at;

    uint64_t epoch;    /* that it is executing, or else `done` */
    Buffer checkpoint; /* at `stable`, while it is tentative or being restored: a timepiece, and the pieces */
    Span unrestored;   /* of that */
    Nanos save_at;     /* after a snapshot has failed, when to try again */
    Phase phase;
    bool has_turn; /* to reconcile */
    bool is_lost;  /* its code has died, and its lane has yet to see to it */

    Sunion sunion;
    Intake *intakes;  /* by input */
    Outlet *outlets;  /* by channel */
    size_t n_bytes;   /* in those */
    Nanos full_since; /* 0 while it has room */
    bool has_complained;

    bool is_short;  /* without what it wants, it could go on only by losing something */
    uint64_t wants; /* the state of a sibling that has passed this boundary; 0 for none */
    Buffer adopted; /* such a state, for its lane to take up */
    uint64_t adopted_at;
    Sibling siblings[AVAILABILITY_MOST_REPLICAS];
} Replica;

struct Chorus {
    Warden warden;
    ChorusOptions options;
    Nanos bound;
    Nanos beat;
    Wiring wiring;
    Waker waker;
    Mail mail;

    /* It is taken under an outbox's lock. Those of tasks and mailbags are taken under it. */
    pthread_mutex_t lock;
    uint32_t *homes;
    bool *is_linked;   /* by rank */
    Replica *replicas; /* by task */
    Nanos next_beat;
    Buffer scratch;
};

static inline bool replica_is_tentative(const Replica *replica)
{
    return replica->mood == MOOD_TENTATIVE || replica->mood == MOOD_HEALED;
}

static inline bool replica_is_full(const Chorus *chorus, const Replica *replica)
{
    return replica->n_bytes >= chorus->options.buffer_limit;
}

static inline Stance replica_stance(const Replica *replica)
{
    return replica->task->component->availability.stance;
}

static inline uint32_t count_replicas(const Chorus *chorus, const Task *task)
{
    return CLAMP(task->component->availability.n_replicas, 1, chorus->options.n_ranks);
}

static inline uint32_t rank_of_replica(const Chorus *chorus, const Task *task, uint32_t place)
{
    uint32_t home = chorus->homes[task->id];
    return home != NO_RANK ? (home + place) % chorus->options.n_ranks : NO_RANK;
}

/* Of the task's replica in that worker; or else no less than their count. */
static inline uint32_t place_of_replica(const Chorus *chorus, const Task *task, uint32_t rank)
{
    uint32_t home = chorus->homes[task->id];
    return home != NO_RANK ? (rank + chorus->options.n_ranks - home) % chorus->options.n_ranks : NO_RANK;
}

static inline bool reaches_replica(const Chorus *chorus, const Task *task, uint32_t place)
{
    uint32_t rank = rank_of_replica(chorus, task, place);
    return rank != NO_RANK && chorus->is_linked[rank];
}

/* ---- chorus.c ---- */

void chorus_complain(const Chorus *chorus, const Replica *replica, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* ---- feeds.c: the channels between replicas ---- */

/* Keeps a bundle of what the task has emitted in that epoch. */
void *feeds_keep(const Chorus *chorus, Replica *replica, const Channel *channel, uint64_t epoch, size_t size);

/* After its boundaries have risen. */
void feeds_send(Chorus *chorus, Replica *replica);

/* Drops its output from `stable` on. With `starts_there`, it has none before either. */
void feeds_take_back(Replica *replica, bool starts_there);

/* Tells its sources what it needs, and sees to a buffer that is full. */
void feeds_beat(Chorus *chorus, Replica *replica, Nanos now);
void feeds_hear_link(Chorus *chorus, Replica *replica, uint32_t rank);
void feeds_receive(Chorus *chorus, Letter *letter, Nanos now);

/* The boundary from which an input can go on, if the tuples that it lacks before that are gone; or else 0. */
uint64_t feeds_find_gap(const Chorus *chorus, const Replica *replica, uint32_t input);

/* ---- siblings.c: among the replicas of one task ---- */

void siblings_beat(Chorus *chorus, Replica *replica, Nanos now);
void siblings_hear_link(const Chorus *chorus, Replica *replica, uint32_t rank);
void siblings_receive(Chorus *chorus, Letter *letter, Nanos now);

/* It cannot go on as it is, before it has passed this boundary. */
void siblings_ask(Replica *replica, uint64_t end, bool is_short);

/* Whether it must do nothing until another's state has come. */
bool siblings_are_awaited(const Chorus *chorus, const Replica *replica, Nanos now);

/* Whether one wants its state, and the second call sends its checkpoint to those. */
bool siblings_want(const Chorus *chorus, const Replica *replica, Nanos now);
void siblings_give(Chorus *chorus, Replica *replica, Nanos now);

/* ---- replica_lane.c ---- */

extern const Warden chorus_warden;

/* Whether time alone has given its lane something to do. */
bool replica_is_due(const Replica *replica, Nanos now);
