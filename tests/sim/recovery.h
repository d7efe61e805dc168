/* Real engines and wards, on real files, with simulated threads, links and users' code.
 *
 * Spouts emit numbers. A tuple is [key, [number, laps, stamp]]: `laps` counts its ways round a cycle, and the
 * stamp of a bolt with state depends on the order of all that it has seen. */
#pragma once

#include "state/ward.h"
#include "unit/rig.h"

#define MOST_WORKERS 5
#define MOST_TASKS 32
#define MOST_COMPONENTS 12
#define N_NUMBERS 600
#define MOST_LAPS 2
#define HISTORY SECOND
#define PATIENCE SECOND

#define EXPECT(world, condition) ((condition) ? (void)0 : world_fail((world), __FILE__, __LINE__, #condition))

typedef struct World World;
typedef struct Worker Worker;

/* All that a task's code remembers. */
typedef struct {
    uint32_t next;                       /* a spout's number */
    uint64_t order;                      /* a hash of its inputs and ticks */
    uint64_t stamps_out;                 /* their sum */
    uint64_t stamps_in[MOST_COMPONENTS]; /* by the sender's component */
} Totals;

typedef struct {
    Task *task;
    bool is_open;
    Outbox outbox;
    Totals totals;
    uint32_t counts[N_NUMBERS];
    Buffer failed;  /* the numbers that a spout is to emit again */
    Buffer changes; /* the numbers that it has counted since its last snapshot */
} Code;

/* A simulated thread. It runs only at its deadline or when woken, so a lost wake-up stalls. */
typedef struct Thread Thread;
struct Thread {
    Worker *worker;
    void (*step)(Thread *thread);
    Waker *waker; /* NULL while it cannot be woken */
    Nanos wake_at;
    Lane *lane;
    Work work; /* that it is in the middle of */
};

typedef struct {
    Nanos due;
    bool is_news;
    LinkNews news;
    uint64_t life;
    Buffer letters;
} Packet;

struct Worker {
    World *world;
    uint32_t rank;
    char *dir;
    bool is_disk_full;
    bool is_draining;
    Nanos starts_at; /* while it is dead */

    Engine *engine; /* NULL while it is dead */
    Ward *ward;
    Code codes[MOST_TASKS];
    GArray *threads;
    GQueue inboxes[MOST_WORKERS]; /* Packet, by sender */
    uint64_t links[MOST_WORKERS]; /* the life of each, as it believes; 0 while it is down */
};

typedef struct {
    unsigned long kills, takeovers, breaks, cuts, deaths, moves, wipes, full_disks, damages;
    unsigned long restores, changes, twins, foretastes, in_cycles, complaints, failed_trees, escrows;
    unsigned long judged[MODE_ACTIVE + 1], precisions[PRECISION_EXACT + 1], durables, histories, undisturbed;
} Census;

struct World {
    uint64_t seed;
    Random random;
    Nanos now;
    Census *census;
    Rig rig;
    char *dir;
    size_t log_limit;
    bool may_complain;
    char *complaint; /* that no ward should have had */

    uint32_t n_workers;
    Worker workers[MOST_WORKERS];
    uint32_t homes[MOST_TASKS];
    uint32_t lodgings[MOST_TASKS];
    uint64_t last_link;
    uint64_t links[MOST_WORKERS][MOST_WORKERS];
    Nanos cut_until[MOST_WORKERS][MOST_WORKERS];

    /* The sources. A number is that of the spout task whose place among them is its remainder. */
    uint32_t n_sources;
    uint32_t sources[MOST_TASKS];
    uint32_t n_allowed;
    Nanos first_emits[N_NUMBERS];
    bool is_acked[N_NUMBERS];

    uint32_t n_starts[MOST_TASKS]; /* as a primary */
    Nanos last_start[MOST_COMPONENTS];
};

_Noreturn void world_fail(const World *world, const char *file, int line, const char *condition);
bool world_chance(World *world, uint32_t one_in);
Nanos world_delay(World *world);

/* recovery_graph.c: makes a random topology with random modes, and deals its tasks to the workers. */
void graph_invent(World *world, bool has_only_standbys);
void graph_print(const World *world);
bool graph_has(const World *world, bool (*test)(const Component *component));
bool component_has_escrow(const Component *component);
bool component_is_durable(const Component *component);

/* recovery_code.c */
void code_work(Worker *worker, const Work *work);
void code_clear(Code *code);

/* recovery_world.c */
void world_begin(World *world);
void world_end(World *world);
void world_run(World *world, Nanos duration);
void world_kill(World *world, Worker *worker, Nanos absence);
void world_break(World *world, uint32_t one, uint32_t other, LinkNews news, Nanos notice, Nanos duration);
void world_redirect(World *world);

/* The caller owns the result. */
json_object *worker_status(const Worker *worker);

/* recovery_judge.c. The code that answers for the task, or NULL. */
const Code *judge_find(const World *world, uint32_t task);

/* Whether all that has been allowed has been emitted and executed. */
bool judge_is_quiet(const World *world);

/* Checks each component's promise. No fault has come since `n_troubled` numbers were allowed. */
void judge_promises(World *world, uint32_t n_troubled);
