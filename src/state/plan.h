/* What the workers tell each other when they must agree anew on who runs what: each one's report, and the
 * plan that their leader makes of those. Both carry a view, which names that one agreement. */
#pragma once

#include "state/checkpoint.h"
#include "state/geography.h"

/* Below its round, a view has random bits and this one. Only a majority takes checkpoints, and no two share a
 * round.
 */
#define VIEW_MAJORITY 1U

static inline bool view_is_majority(uint64_t view)
{
    return (view & VIEW_MAJORITY) != 0;
}

/* Where a task runs. One that waits keeps its last. */
typedef struct {
    uint32_t holder;
    uint32_t twin; /* or RANK_NONE */
    uint64_t life;
} Berth;

/* What is in force. A worker that has yet to take part has view 0. */
typedef struct {
    uint64_t view;
    Buffer ancestors; /* uint64_t: the latest views that it follows from, oldest first */
    bool *members;    /* by rank */
    Berth *berths;    /* by task */
    Horizon horizon;  /* a worker keeps this up to date */
} Accord;

/* With every task at home. */
void accord_init(Accord *accord, const Wiring *wiring, const Geography *geography);
void accord_clear(Accord *accord);
bool accord_follows(const Accord *accord, uint64_t view);

/* What a task can go on from. */
typedef enum {
    FOOTING_NONE,
    FOOTING_RUNNING,
    FOOTING_HALTED,  /* at its latest marker, so its queued input can be sent anew */
    FOOTING_JOURNAL, /* the end of its durable log */
    FOOTING_CHECKPOINT,
    FOOTING_ORIGIN, /* the topology's start, and so its savepoint if it has one */
    FOOTING_BLANK,  /* nothing: it takes up its input wherever its senders are */
} Footing;

static inline bool footing_is_live(Footing footing)
{
    return footing == FOOTING_RUNNING || footing == FOOTING_HALTED;
}

/* One footing that a worker has for one task. */
typedef struct {
    Footing footing;
    uint32_t rank;
    bool is_twin;
    Docket *docket; /* of one that is live, the id is its latest checkpoint's */
    Buffer bases;   /* uint64_t, by channel: the count from which it can send again. Empty if it has no log */
} Offer;

/* Takes the docket. */
Offer *offer_new(Footing footing, uint32_t rank, Docket *docket);
void offer_free(Offer *offer);

typedef struct {
    Accord accord;
    bool has_lost_link; /* since it followed that */
    GPtrArray *offers;
} Report;

/* A report is an accord, a u8 for `has_lost_link`, and then any number of offers. */
void accord_write(const Accord *accord, const Wiring *wiring, const Geography *geography, Buffer *out);
void offer_write(const Offer *offer, Buffer *out);

/* NULL if it is malformed. */
Report *report_read(Span bytes, uint32_t rank, const Wiring *wiring, const Geography *geography);
void report_free(Report *report);

typedef struct {
    Footing holders; /* FOOTING_NONE if it waits */
    Footing twins;
    CheckpointId id;
} Start;

typedef struct {
    Accord accord;
    uint64_t earliest; /* epoch that any task goes back to; UINT64_MAX if none does */
    bool is_seamless;  /* no tuple and no ack is lost or comes twice */
    Start *starts;     /* by task */
    Position *resumes; /* by channel number: where its receiver goes on */
    GString *trouble;  /* why tasks wait for good; empty if none does */
    GPtrArray *harms;  /* what the owner must be told of promises that it breaks. They stay with the leader */
} Plan;

Plan *plan_new(const Wiring *wiring, const Geography *geography);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

void plan_write(const Plan *plan, const Wiring *wiring, const Geography *geography, Buffer *out);
Plan *plan_read(Span bytes, const Wiring *wiring, const Geography *geography);
