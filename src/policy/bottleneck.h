/* What limits a topology, and what would relieve it, judged from the figures of a short interval.
 *
 * A busy bolt is no bottleneck by that alone: something must be waiting for it. And where the wait passes
 * upstream, the blame stays with the last bolt that is saturated. */
#pragma once

#include "topology/topology.h"

/* Shares are of the interval, from 0 to 1. */
typedef struct {
    uint32_t id;
    double busy;
    double rate; /* a second: a bolt's executed tuples, or a spout's emits */

    /* Of a bolt. */
    uint64_t queued_before;
    uint64_t queued;
    double growth;    /* of its queue, a second */
    double unsettled; /* the mean number of tuples that its code had been given, and had yet to ack */
    bool is_held;     /* at either end of the interval, a consumer had no room for more */
    bool is_blocked;  /* even inside `emit`, so that it only looks busy */

    /* Of a spout. */
    double pressed;    /* the share in which a consumer had no room */
    double capped;     /* the share in which it had all the trees that it may */
    double cpu;        /* the cores that its thread has used; 0 if that is not known */
    double ended_rate; /* of its trees */
} TaskLoad;

/* Which of its machine's budgets denies an elastic executor more lanes. */
typedef enum {
    CEILING_NONE,
    CEILING_CORES,
    CEILING_MACHINE_LANES,
} Ceiling;

/* How an executor's worker stands among its machine's topologies. */
typedef struct {
    double weight;
    double cores;  /* that its topology is paced to, or else has as its share */
    double paced;  /* the share of the interval in which its worker's threads were held to that, together */
    bool is_short; /* its topology wants more, and others want theirs */
} Standing;

typedef struct {
    const char *host; /* may be NULL */
    uint32_t host_cores;
    bool is_elastic;
    uint32_t lanes;
    Ceiling ceiling;
    GArray *tasks; /* TaskLoad; not empty */
    uint32_t
        n_parts; /* further shards, of C tasks that have split. Such a task can keep several lanes busy */
    Standing standing;
} ExecutorLoad;

typedef struct {
    uint32_t source; /* an index among the components */
    Grouping grouping;
    double weight; /* in proportion to the work that it has brought */
} InputLoad;

typedef struct {
    const char *id;
    bool is_spout;
    bool runs_apart;   /* each task is a process, and so they all run at once */
    bool has_children; /* each task is Java that drives a process */
    bool is_named;     /* in bora.elastic.components */
    bool is_windowed;
    bool is_trident;
    bool pins_state; /* more tasks could cut some task off from its saved state */
    uint32_t n_tasks;
    uint32_t max_tasks;
    uint32_t max_lanes;
    uint32_t max_pending; /* 0 if the user has set none */
    bool has_own_limit;   /* the component itself sets a spout's max_pending, or a bolt's max_lanes */
    GArray *inputs;       /* InputLoad */
    GArray *executors;    /* ExecutorLoad */
} ComponentLoad;

/* Of the tuples that were seen on their way to one task. */
typedef struct {
    uint32_t task;
    uint32_t n_seen;
    const char *key; /* the commonest; NULL if none had one */
    double share;    /* that had that key */
} TaskKeys;

typedef enum {
    DIAGNOSED_NONE,
    DIAGNOSED_CATCHING_UP, /* a bolt is saturated, but its queue shrinks and it holds nobody back */
    DIAGNOSED_INPUT,       /* a spout is always in its own code, but may only be waiting there */
    DIAGNOSED_SPOUT,       /* it computes, and no bolt is saturated */
    DIAGNOSED_PENDING,     /* a spout waits for its trees, and no bolt is saturated */
    DIAGNOSED_TRANSIT,     /* a spout waits for room, and no bolt is saturated */
    DIAGNOSED_SHARE,       /* its share of a machine holds it back, whichever component needs it most */

    /* From here on, a bolt is the bottleneck. */
    DIAGNOSED_STUCK, /* it has got through no tuple */
    DIAGNOSED_HOT_KEY,
    DIAGNOSED_INELASTIC,   /* its tasks share a thread, and need not */
    DIAGNOSED_SHARDS,      /* it needs more tasks */
    DIAGNOSED_INDIVISIBLE, /* the same, but something bars that */
    DIAGNOSED_CORES,
    DIAGNOSED_MACHINE_LANES,
    DIAGNOSED_EXECUTOR_LANES,
    DIAGNOSED_GROWING, /* it is elastic, and nothing denies it another lane */
} Diagnosed;

typedef enum {
    BAR_NONE,
    BAR_GLOBAL,
    BAR_ALL,
    BAR_DIRECT,
    BAR_WINDOW,
    BAR_TRIDENT,
    BAR_STATE,
    BAR_MAX_TASKS,
} Bar;

/* It borrows from the figures. */
typedef struct {
    Diagnosed verdict;
    const ComponentLoad *component; /* NULL for DIAGNOSED_NONE */
    const ExecutorLoad *executor;   /* of a bolt, or for DIAGNOSED_SHARE */
    const TaskLoad *task;           /* of a bolt, if that one task is saturated */
    double share;                   /* how busy that is, or how long a spout has waited */
    uint64_t queued;                /* for all the bolt's tasks */
    uint32_t n_saturated;           /* how many of them are, each by itself */
    Bar bar;
    uint32_t advised;          /* the number of shards, lanes or pending trees to ask for; 0 for none */
    const char *key;           /* that limits it, or would soon after the remedy; may be NULL */
    double key_share;          /* of the bolt's tuples */
    const ComponentLoad *next; /* a bolt that has no time to spare either; may be NULL */
    bool wants_keys;           /* a hot key can neither be named nor ruled out yet */
} Bottleneck;

/* `components` are ComponentLoad, and `keys` TaskKeys or NULL. */
Bottleneck bottleneck_find(const GArray *components, const GArray *keys);

static inline bool tasks_cost_processes(const ComponentLoad *component)
{
    return component->runs_apart || component->has_children;
}

static inline bool bottleneck_is_bolt(const Bottleneck *bottleneck)
{
    return bottleneck->verdict >= DIAGNOSED_STUCK;
}
