/* What a component keeps through a failure, as its settings ask and its code allows. docs/recovery.md has the
 * rules. Sealing a topology settles all of this, or refuses it with the reason. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PROTECTION_PREFIX "bora.recovery."
#define PROTECTION_COMPONENTS_KEY PROTECTION_PREFIX "components"
#define PROTECTION_DIR_KEY PROTECTION_PREFIX "dir"
#define PROTECTION_REMOTE_KEY "bora.elastic.remote"
#define PROTECTION_SAVEPOINT_KEY "bora.savepoint.dir"

/* In order of cost. */
typedef enum {
    MODE_NONE, /* in a topology that leaves recovery to its spouts, as on Storm */
    MODE_AMNESIA,
    MODE_UPSTREAM,
    MODE_PASSIVE,
    MODE_ACTIVE,
} Mode;

typedef enum {
    PRECISION_GAPS,
    PRECISION_AT_LEAST_ONCE,
    PRECISION_EXACT,
} Precision;

/* What its code remembers from one tuple to the next. */
typedef enum {
    MEMORY_UNKNOWN, /* for a spout: its source sends again what was not acked */
    MEMORY_NONE,
    MEMORY_HISTORY, /* only what its latest inputs would rebuild */
    MEMORY_SNAPSHOT,
} Memory;

typedef struct {
    Mode mode;
    Precision precision; /* that it gets, given all that feeds it */
    Memory memory;
    bool is_declared; /* its `memory` is its owner's word, and not a guess from its kind of code */
    bool is_durable;  /* a spout whose tuples go to a log on disk */
    bool is_remote;   /* a bolt whose shards may run in other workers than their own */
    bool is_strict;   /* it rolls back, rather than keep what a sender has taken back */
    int64_t history_ms;
    int64_t reach_ms;    /* the longest sum of histories on a path from it, its own included */
    int64_t deadline_ms; /* 0 for none */
    int64_t interval_ms; /* between its checkpoints; 0 to go by their cost */
    const char *reason;  /* for its mode; static text that can follow "since" */
} Protection;

/* As settings spell them. */
const char *mode_name(Mode mode);
const char *precision_name(Precision precision);

/* Whether a recovery counts on its remembering nothing. */
static inline bool protection_is_stateless(const Protection *protection)
{
    return protection->memory == MEMORY_NONE && protection->mode > MODE_AMNESIA;
}

static inline bool protection_takes_snapshots(const Protection *protection)
{
    return protection->memory == MEMORY_SNAPSHOT && protection->mode >= MODE_PASSIVE;
}
