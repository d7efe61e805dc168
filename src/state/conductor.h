/* Decides a topology's epochs: when each begins, who makes a checkpoint and where its copy goes, whether it
 * counts, and when tasks halt in order to move. Every worker has a conductor, and that of a view's first
 * member acts. It does no I/O but to post letters, and reads no clock.
 *
 * A task moves in three steps. One epoch takes its whole state to the new place, where it is restored. At a
 * later one it halts, and only its changes follow. Then a new view starts it there. A new twin is set up in
 * the same way. */
#pragma once

#include "state/agenda.h"
#include "state/cadence.h"
#include "state/mail.h"
#include "state/plan.h"

typedef struct {
    uint32_t rank;  /* that has had each of a task's checkpoints, */
    uint64_t since; /* from this epoch on */
} Aim;

typedef struct {
    uint64_t epoch;
    int64_t time_ms;
} Commit;

typedef struct {
    const Wiring *wiring;
    const Geography *geography;
    const Plan *plan; /* in force, or the last that was */
    Mail *mail;

    bool acts;
    Nanos may_move_at;
    Nanos may_begin_at;
    Nanos pause; /* after the latest epoch */
    bool is_urged;
    GPtrArray *requests; /* for savepoints */
    Rhythm *rhythms;     /* by component */
    Aim *aims;           /* by task */
    Buffer commits;      /* those above the floor. Every worker keeps them, since it may be the next to act */

    Agenda agenda; /* the latest */
    Minutes minutes;
    uint32_t n_awaited; /* workers */
    bool *is_awaited;   /* by rank */
    bool has_halts;
    Nanos began;
} Conductor;

/* Fill in the members up to `mail` first. */
void conductor_init(Conductor *conductor);
void conductor_clear(Conductor *conductor);

static inline uint32_t conductor_rank(const Accord *accord)
{
    uint32_t rank = 0;
    while (!accord->members[rank])
        rank++;
    return rank;
}

/* The channels have closed; and have opened under a plan. `follows_on` says that this worker has missed none.
 */
void conductor_stop(Conductor *conductor);
void conductor_resume(Conductor *conductor, bool follows_on, Nanos now);

/* An epoch has been committed. */
void conductor_note_commit(Conductor *conductor, const Horizon *horizon);

/* Asks the conductor that acts for a global epoch, which is for a savepoint unless that is NULL. */
void conductor_urge(const Conductor *conductor, const char *savepoint, bool is_quiet);

/* Takes a LETTER_DONE or a LETTER_URGE of the view in force. */
void conductor_receive(Conductor *conductor, Letter *letter, Nanos now);

/* Returns when to call it again, unless there is news. */
Nanos conductor_advance(Conductor *conductor, Nanos now, int64_t wall_ms);

/* Whether the epoch that has just ended left tasks halted, so that a new view must follow. */
static inline bool conductor_needs_view(const Conductor *conductor)
{
    return conductor->acts && conductor->has_halts && conductor->n_awaited == 0;
}
