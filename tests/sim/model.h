/* The users' code of the simulation, and the judge of what the engine does with it.
 *
 * A tuple is [key, [number, hops left, root...]]: `number` counts its sender's emits, and the roots are the
 * spouts' message ids of the trees that it is in. */
#pragma once

#include "base/random.h"
#include "unit/rig.h"
#include "unit/upsets.h"

#define SIM_MESSAGE_TIMEOUT (120 * SECOND)
#define SIM_MOST_TASKS 64
#define SIM_MOST_ROOTS_PER_TUPLE 16

#define SIM_EXPECT(model, condition) \
    ((condition) ? (void)0 : model_fail((model), __FILE__, __LINE__, #condition))

/* A tuple that a bolt has received and not yet settled. */
typedef struct {
    uint32_t hops;
    uint32_t n_roots;
    uint32_t roots[SIM_MOST_ROOTS_PER_TUPLE];
    Lineage lineage; /* for a bolt in the worker */
    char id[24];     /* for a child */
} Input;

typedef struct {
    const char *stream;
    const char *json;
    uint32_t direct_task;
} Emit;

/* One task's code, and how it reaches the engine. */
typedef struct Code Code;
struct Code {
    Task *task;
    void (*emit)(Code *code, const Emit *emit, Input **anchors, size_t n_anchors);
    void (*emit_root)(Code *code, const Emit *emit, uint32_t root);
    void (*settle)(Code *code, NoteKind kind, Input *input);
    Input *held; /* to be joined with the next input */
};

typedef struct {
    uint32_t spout;
    Nanos born;
    int unsettled;    /* inputs that bolts hold */
    bool doomed;      /* a bolt failed one of its tuples, or died with it */
    bool abandoned;   /* a bolt dropped one, so only a time-out can end it */
    bool orphaned;    /* its spout's child died */
    uint64_t crossed; /* the tasks between which its tuples were sent across workers */
    bool acked;
    bool failed;
} Root;

typedef struct {
    unsigned long acks, fails, time_outs, deaths, hangs, joins, overdrafts, flushes_by_age, cycles;
    unsigned long losses, kills, moves, merges, breaks, cuts;
    unsigned long covered_turns, fresh_starts;
    UpsetTally upsets;
} Tally;

typedef struct {
    uint64_t seed;
    Random random;
    Rig rig;
    Nanos now;
    GArray *roots;
    uint32_t unended; /* roots that their spouts await */
    uint32_t emits;
    int64_t numbers[SIM_MOST_TASKS];
    int64_t last_number[SIM_MOST_TASKS][SIM_MOST_TASKS];
    Nanos troubled_until[SIM_MOST_TASKS]; /* a fault may fail the trees that were born before this */
    Tally *tally;
} Model;

/* Makes a random topology and its engine. */
void model_init(Model *model, uint64_t seed, Tally *tally);
void model_clear(Model *model);
_Noreturn void model_fail(const Model *model, const char *file, int line, const char *condition);

bool model_chance(Model *model, uint32_t one_in);

/* Mostly microseconds, and sometimes many milliseconds. */
Nanos model_delay(Model *model);

/* Spouts. Returns whether it emitted. */
bool model_next_tuple(Model *model, Code *code);
void model_outcome(Model *model, const Code *code, uint32_t id, bool acked);

/* A tuple of these roots was emitted to a task of another worker. */
void model_cross(Model *model, const uint32_t *roots, uint32_t n_roots, uint32_t source,
                 uint32_t destination);

/* Bolts. model_execute takes the input that model_receive makes. */
Input *model_receive(Model *model, const Code *code, uint32_t source, const Value *tuple);
void model_execute(Model *model, Code *code, Input *input);
void model_tick(Model *model, Code *code);

/* A child died, holding this input; then, holding whatever its code held. */
void model_lose(Model *model, Input *input);
void model_die(Model *model, Code *code);

/* Every root has been emitted, and has ended. */
bool model_is_done(const Model *model);
