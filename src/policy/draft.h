/* One topology's layout while it is being changed. The pool is charged for all that is in it. Private to
 * policy/. */
#pragma once

#include "policy/pool.h"

/* A worker. */
typedef struct {
    Berth *berth;
    int port;
    unsigned number;  /* in order of opening; it breaks ties */
    const Site *site; /* what the slot had before; NULL if the worker is new */
    bool is_silent;
    bool is_leaving;
    bool restarts; /* it is new or has other tasks, so one more change costs nothing */
    GQueue pieces;
    unsigned load;      /* its executors that are the user's */
    unsigned n_of_part; /* those of the draft's `focus` */
    bool is_preferred;  /* it restarts, and its load is under the draft's `brim` */
    GSequenceIter *rank;
} Crew;

/* A component. */
typedef struct {
    const Part *part;
    Amounts need; /* of one executor */
    struct Piece *pieces;
} Lot;

/* An executor. */
typedef struct Piece {
    GList link; /* in its crew's queue */
    const Lot *lot;
    TaskRange tasks;
    Crew *crew;       /* NULL while it has no place */
    const Site *home; /* where all its tasks are running; NULL if there is no such place */
} Piece;

typedef struct {
    Pool *pool;
    const Job *job;
    const Shape *shape;
    const Costs *costs; /* of that shape; may be NULL */
    Lot *lots;          /* one for each part */
    unsigned n_pieces;
    unsigned n_placed;
    unsigned load;     /* executors that are the user's, placed or not */
    unsigned n_wanted; /* workers */
    GPtrArray *crews;  /* by number; NULL where one has closed */
    unsigned n_crews;
    GPtrArray *lost; /* the job's Sites whose slot is gone */
    bool is_strict;
    bool has_silent;
    bool has_leaving;
    bool differs; /* from the job's layout */

    /* Crews, the best to give an executor to first: the preferred, then fewest of the focus, then least load.
     * NULL unless the draft is in hand. */
    GSequence *ranking;
    unsigned brim;
    const Lot *focus; /* may be NULL */
} Draft;

/* Starts from as much of the job's layout as the slots and the shape allow. If it is strict, executors for
 * which their machine has no room lose their place too. */
void draft_init(Draft *draft, Pool *pool, const Job *job, const Shape *shape, bool is_strict);

/* The first leaves the pool charged. */
void draft_clear(Draft *draft);
void draft_discard(Draft *draft);

/* One draft at a time is in hand, and only that one may be changed. A draft is taken up once. Laying it down
 * closes empty crews. */
void draft_take_up(Draft *draft);
void draft_lay_down(Draft *draft);

/* NULL if the shape has no such executor. */
Piece *draft_piece(const Draft *draft, TaskRange tasks);

/* Of one that has a place. */
bool piece_is_at_home(const Piece *piece);

Crew *draft_open(Draft *draft, Berth *berth);
/* Its executors are left with no place. */
void draft_close(Draft *draft, Crew *crew);

/* To the end of the crew's queue. NULL leaves the executor with no place. */
void draft_move(Draft *draft, Piece *piece, Crew *crew);

void draft_set_brim(Draft *draft, unsigned brim);

/* Also moves the lot's executors to the ends of their queues. */
void draft_focus(Draft *draft, const Lot *lot);

/* The best ranked crew with room for `need`, on a machine that is not silent; or NULL. */
Crew *draft_find_taker(const Draft *draft, const double *need);

Layout *draft_to_layout(const Draft *draft);
