#include "policy/liveness.h"

#define MAX_STRIKES 10
#define STEADY_PERIODS 10          /* of Patience.silence, without a gap, after which strikes are forgiven */
#define SHORTEST_LULL (3 * SECOND) /* nodes beat every second */
#define SUSPICION (1800 * SECOND)

typedef struct {
    uint64_t round; /* the latest in which it was asked about */
    Nanos heard;
    bool is_silent;
} Pulse;

typedef struct {
    Pulse pulse;
    Nanos suspect_until;
} NodeWatch;

/* A worker is known by its first task, which a move keeps. */
typedef struct {
    Pulse pulse;
    char *topology_id;
    int64_t first_task;

    char *node; /* a change in one of these four means a launch */
    int64_t since_secs;
    uint32_t n_tasks;
    int revision;

    Nanos launched;
    Nanos steady_since;
    int64_t time_secs;
    unsigned strikes;
} WorkerWatch;

struct Liveness {
    Patience patience;
    GHashTable *nodes;   /* id -> NodeWatch */
    GHashTable *workers; /* a set of WorkerWatch */
    Nanos excused_until;
    uint64_t round;
    Nanos heard;        /* when any node last was */
    Nanos earliest;     /* of the deadlines so far in this round */
    Nanos next_verdict; /* the same, of the last round */
};

static unsigned watch_hash(const void *pointer)
{
    const WorkerWatch *watch = pointer;
    return g_str_hash(watch->topology_id) * 31 + (unsigned)watch->first_task;
}

static gboolean watch_equal(const void *one, const void *other)
{
    const WorkerWatch *a = one;
    const WorkerWatch *b = other;
    return a->first_task == b->first_task && g_str_equal(a->topology_id, b->topology_id);
}

static void watch_free(void *pointer)
{
    WorkerWatch *watch = pointer;
    g_free(watch->topology_id);
    g_free(watch->node);
    g_free(watch);
}

static WorkerWatch *find_watch(const Liveness *liveness, const char *topology_id, int64_t first_task)
{
    return g_hash_table_lookup(liveness->workers,
                               &(WorkerWatch){.topology_id = (char *)topology_id, .first_task = first_task});
}

Liveness *liveness_new(Patience patience)
{
    Liveness *liveness = g_new(Liveness, 1);
    *liveness = (Liveness){
        .patience = patience,
        .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .workers = g_hash_table_new_full(watch_hash, watch_equal, watch_free, NULL),
        .excused_until = NEVER,
        .earliest = NEVER,
        .next_verdict = NEVER,
    };
    return liveness;
}

void liveness_free(Liveness *liveness)
{
    g_hash_table_unref(liveness->nodes);
    g_hash_table_unref(liveness->workers);
    g_free(liveness);
}

void liveness_excuse(Liveness *liveness, Nanos from)
{
    Nanos until = from + liveness->patience.silence;
    if (liveness->excused_until == NEVER || until > liveness->excused_until)
        liveness->excused_until = until;
}

/* ---- Hearing ---- */

/* Returns whether it was silent. */
static bool revive(Pulse *pulse)
{
    bool was_silent = pulse->is_silent;
    pulse->is_silent = false;
    return was_silent;
}

static bool hear_worker(Liveness *liveness, const char *node, const Beat *beat, Nanos now)
{
    WorkerWatch *watch = find_watch(liveness, beat->topology_id, beat->first_task);
    if (watch == NULL || watch->time_secs == beat->time_secs || !g_str_equal(watch->node, node))
        return false;
    if (now - watch->pulse.heard >= liveness->patience.silence)
        watch->steady_since = now;
    if (now - watch->steady_since >= STEADY_PERIODS * liveness->patience.silence)
        watch->strikes = 0;
    watch->time_secs = beat->time_secs;
    watch->pulse.heard = now;
    return revive(&watch->pulse);
}

/* After a lull in which nobody was heard, the fault may have been the listener's. Without an excuse for the
 * others, the first node to get through would be given all their work. */
bool liveness_hear(Liveness *liveness, const char *node, const Beat *beats, size_t n_beats, Nanos now)
{
    NodeWatch *watch = g_hash_table_lookup(liveness->nodes, node);
    if (watch == NULL || liveness->excused_until == NEVER)
        return false;
    if (now - liveness->heard >= MAX(liveness->patience.silence / 2, SHORTEST_LULL))
        liveness_excuse(liveness, now);
    liveness->heard = watch->pulse.heard = now;

    bool has_news = revive(&watch->pulse) || now >= liveness->next_verdict;
    for (size_t i = 0; i < n_beats; i++)
        has_news |= hear_worker(liveness, node, &beats[i], now);
    return has_news;
}

/* ---- Judging ---- */

static bool judge(Liveness *liveness, Pulse *pulse, Nanos deadline)
{
    deadline = MAX(deadline, liveness->excused_until);
    pulse->round = liveness->round;
    pulse->is_silent = deadline <= liveness->heard;
    if (!pulse->is_silent)
        liveness->earliest = MIN(liveness->earliest, deadline);
    return pulse->is_silent;
}

Health liveness_of_node(Liveness *liveness, const char *node, Nanos now)
{
    NodeWatch *watch = g_hash_table_lookup(liveness->nodes, node);
    if (watch == NULL) {
        watch = g_new(NodeWatch, 1);
        *watch = (NodeWatch){.pulse.heard = now, .suspect_until = now};
        g_hash_table_insert(liveness->nodes, g_strdup(node), watch);
    }
    if (judge(liveness, &watch->pulse, watch->pulse.heard + liveness->patience.silence))
        return HEALTH_SILENT;
    return now < watch->suspect_until ? HEALTH_SUSPECT : HEALTH_SOUND;
}

static bool is_same_launch(const WorkerWatch *watch, const Watched *worker)
{
    return watch->since_secs == worker->site->since_secs && watch->revision == worker->revision &&
           watch->n_tasks == site_count_tasks(worker->site) &&
           g_strcmp0(watch->node, worker->site->node) == 0;
}

static void note_launch(Liveness *liveness, WorkerWatch *watch, const Watched *worker, Nanos now)
{
    if (watch->pulse.is_silent && !g_str_equal(watch->node, worker->site->node)) {
        watch->strikes = MIN(watch->strikes + 1, MAX_STRIKES);
        NodeWatch *left = g_hash_table_lookup(liveness->nodes, watch->node);
        if (left != NULL)
            left->suspect_until = now + SUSPICION;
    }
    g_free(watch->node);
    watch->node = g_strdup(worker->site->node);
    watch->since_secs = worker->site->since_secs;
    watch->n_tasks = site_count_tasks(worker->site);
    watch->revision = worker->revision;
    watch->launched = watch->steady_since = watch->pulse.heard = now;
}

static Nanos doubled(Nanos time, unsigned times)
{
    return MIN(time, NEVER >> (MAX_STRIKES + 2)) << times;
}

bool liveness_is_silent(Liveness *liveness, const Watched *worker, Nanos now)
{
    uint32_t first_task = g_array_index(worker->site->executors, TaskRange, 0).first;
    WorkerWatch *watch = find_watch(liveness, worker->topology_id, first_task);
    if (watch == NULL) {
        watch = g_new(WorkerWatch, 1);
        *watch = (WorkerWatch){.topology_id = g_strdup(worker->topology_id), .first_task = first_task};
        g_hash_table_add(liveness->workers, watch);
    }
    if (!is_same_launch(watch, worker))
        note_launch(liveness, watch, worker, now);

    Nanos to_start = watch->launched + doubled(liveness->patience.launch, watch->strikes);
    Nanos to_beat =
        watch->pulse.heard + doubled(MAX(liveness->patience.silence, worker->silence), watch->strikes);
    return judge(liveness, &watch->pulse, MAX(to_start, to_beat));
}

static gboolean was_passed_over(G_GNUC_UNUSED void *key, void *pulse, void *liveness)
{
    return ((const Pulse *)pulse)->round != ((const Liveness *)liveness)->round;
}

void liveness_end_round(Liveness *liveness)
{
    g_hash_table_foreach_remove(liveness->nodes, was_passed_over, liveness);
    g_hash_table_foreach_remove(liveness->workers, was_passed_over, liveness);
    liveness->round++;
    liveness->next_verdict = liveness->earliest;
    liveness->earliest = NEVER;
}
