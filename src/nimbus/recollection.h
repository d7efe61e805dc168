/* What a master remembers of its own recent moves, by name, between one policy/scene.h and the next. It is
 * not stored, so a new master begins with a rest for everything. Any thread may call. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

typedef struct Recollection Recollection;

Recollection *recollection_new(Nanos cooldown, Nanos now);
void recollection_free(Recollection *recollection);

Nanos recollection_cooldown(const Recollection *recollection);

/* Something about one topology, node or executor, which stops mattering at `until`. */
typedef struct {
    Nanos until;
    Nanos since;
    uint32_t task;
    GQuark node;
} Memo;

typedef enum {
    MEMO_TOPOLOGY_REST,
    MEMO_NODE_REST,
    MEMO_SETTLING, /* of a node: it lends and borrows no lanes */
    MEMO_WISH,     /* of a topology, for an executor's first `task`, `since` some time */
    MEMO_SHUN,     /* of an executor, for a `node` */
} MemoKind;

/* Whom a memo is about. */
typedef struct {
    MemoKind kind;
    const char *id;
    uint32_t task; /* an executor's first; otherwise 0 */
} Subject;

/* Zeroed if there is none, but for the end of a rest. */
Memo recollection_get(Recollection *recollection, Subject subject);
void recollection_set(Recollection *recollection, Subject subject, Memo memo);

/* Begins a cool-down. */
void recollection_rest(Recollection *recollection, Subject subject, Nanos now);

/* Forgets what no longer matters. */
void recollection_expire(Recollection *recollection, Nanos now);
