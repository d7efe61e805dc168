/* A cluster in simulated time. The decisions are the product's own: election, schedule, placement, liveness,
 * follower and slot. ZooKeeper, the network, processes and the wiring between the decisions are modelled. */
#pragma once

#include "base/random.h"
#include "member/follower.h"
#include "nimbus/election.h"
#include "nimbus/schedule.h"
#include "policy/shape.h"
#include "supervisor/slot.h"

#define SIM_MASTERS 3
#define SIM_MOST_SLOTS 4
#define SIM_SESSION (6 * SECOND)
#define SIM_BLAME (25 * SECOND)               /* for how long after its end a fault may still cause a move */
#define SIM_LONGEST_DELAY (300 * MILLISECOND) /* of a message that is not lost, pushes apart */

#define CLUSTER_EXPECT(world, condition) \
    ((condition) ? (void)0 : world_fail((world), __FILE__, __LINE__, #condition))

typedef struct World World;

/* A topology, as ZooKeeper has it. */
typedef struct {
    char id[12];
    TopologyRecord *record; /* NULL until it is stored, and once it is removed */
    Layout *layout;
    Shape *shape;
    bool reserves;
    int64_t latest_since;
    Nanos crashes_until; /* its workers die at launch */
} Stored;

/* A process's tie to ZooKeeper. */
typedef struct {
    bool has_session;
    bool is_connected; /* as the process believes */
    Nanos heard;
    Nanos cut_until;
} Session;

/* A worker's whole assignment. */
typedef struct {
    Stored *topology; /* NULL for none */
    uint64_t tasks;   /* a hash */
} Share;

/* One slot of a machine. */
typedef struct {
    Share stored; /* what ZooKeeper says of it */
    unsigned n_changes;
    Nanos changed;

    Share wanted; /* what the follower last said */
    Share tenant; /* what `slot` is about */
    Slot slot;
    Share process;           /* what is running */
    unsigned n_changes_seen; /* n_changes at its launch */
    Nanos last_well;
    Nanos blamed_until; /* its worker was down for longer than a supervisor vouches */
    bool is_hung;
    bool is_ending;
} Berth;

typedef struct {
    NodeRecord record;
    double capacity;
    double reserved;
    Berth berths[SIM_MOST_SLOTS];
    GPtrArray *known; /* Stored: those that have ever had a site here */

    Session session;
    bool is_registered;
    Follower *follower; /* NULL while the supervisor is down */
    unsigned life;      /* counts the supervisor's deaths */
    Nanos wake_at;
    bool visit_registers;

    Nanos down_until;
    Nanos mute_until;   /* cut off from the masters */
    Nanos broken_until; /* no worker lives there */
    Nanos blamed_until; /* it has given a reason to move its workers */
} Host;

typedef struct {
    Session session;
    int64_t ticket; /* 0 for none */
    Election election;
    Schedule *schedule; /* these four are for while it leads */
    GPtrArray *topologies;
    int64_t term;
    bool is_in_doubt;
    unsigned life;
    Nanos wake_at;
    bool has_stale_nodes;
    Nanos skew;

    Nanos down_until;
    Nanos paused_until;
    Nanos deaf_until; /* cut off from the supervisors */
} Chief;

typedef struct {
    unsigned long writes, refused_writes, doubtful_writes, terms, expiries, moves, merges, moves_for_silence,
        rebalances, regroupings, shortfalls, launches, adoptions, lost_pushes;
} ClusterTally;

struct World {
    uint64_t seed;
    Random random;
    Nanos now;
    GArray *events; /* a heap */
    uint64_t n_posted;
    ClusterTally *tally;
    bool is_stormy;

    Nanos zookeeper_down_until;
    int64_t n_tickets;
    int64_t term;
    GPtrArray *stored; /* Stored, by the number that is its id */
    Nanos written;

    Host *hosts; /* by the number that is its id */
    unsigned n_hosts;
    Chief chiefs[SIM_MASTERS];
};

/* ---- cluster_world.c: time and ZooKeeper ---- */

typedef void (*Handler)(World *world, void *subject, GArray *cargo);

void world_init(World *world, uint64_t seed, unsigned n_hosts, ClusterTally *tally);
void world_clear(World *world);
G_NORETURN void world_fail(const World *world, const char *file, int line, const char *condition);

uint32_t world_below(World *world, uint32_t bound);
Nanos world_delay(World *world);

/* The event is dropped if *life has changed by then. It owns `cargo`. Both may be NULL. */
void world_post(World *world, Nanos delay, Handler handler, void *subject, const unsigned *life,
                GArray *cargo);
void world_run(World *world, Nanos duration);

Stored *world_topology(const World *world, const char *id);
Host *world_host(const World *world, const char *id);

bool zookeeper_reaches(const World *world, const Session *session);
void zookeeper_expire_host(World *world, Host *host);
void zookeeper_expire_chief(World *world, Chief *chief);
void zookeeper_register(World *world, Host *host);
int zookeeper_place(const World *world, const Chief *chief);

/* Behind the fence. A NULL `record` removes the topology. */
bool zookeeper_write(World *world, Chief *chief, const TopologyRecord *before, const TopologyRecord *record);

/* ---- cluster_chief.c: masters ---- */

void chief_wake(World *world, Chief *chief, Nanos delay);
void chief_crash(Chief *chief);

/* One that believes that it leads, and that the host can reach; or NULL. A NULL host is a client. */
Chief *chief_find(World *world, const Host *host);

void chief_submit(World *world, Chief *chief);
void chief_kill(World *world, Chief *chief);
void chief_rebalance(World *world, Chief *chief);

/* ---- cluster_host.c: supervisors and workers ---- */

void host_tick(World *world, void *subject, GArray *cargo);
void host_on_watch(World *world, void *subject, GArray *cargo);
void host_on_push(World *world, void *subject, GArray *cargo);
void host_on_connection(World *world, Host *host);
void host_crash_supervisor(Host *host);
void host_crash_worker(World *world, Host *host, Berth *berth);

/* ---- cluster_checks.c ---- */

Share share_of(Stored *topology, const Site *site);
bool share_equals(Share one, Share other);

/* Checks a write, and makes it. */
void check_and_store(World *world, Stored *topology, const TopologyRecord *record);
void check_stop(World *world, const Berth *berth);

/* What keeps the cluster from being as it should be once faults have ended; NULL if nothing does. */
const char *find_unrest(const World *world);
