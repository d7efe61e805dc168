/* The master's nodes, and what it gives them to do. */
#include "nimbus/master_state.h"

#include "base/log.h"
#include "store/event_switches.h"
#include "store/log_levels.h"
#include "store/whereabouts.h"

#define RETRY_AFTER_STORE_FAILURE (5 * SECOND)
#define MOST_WORKERS_LOGGED 16

/* ---- Carrying out decisions, with the lock held ---- */

/* Its dependencies go first: after a crash in between, nothing else would know of them. */
static bool remove_topology(Master *master, TopologyRecord *topology, GError **error)
{
    if (!state_remove_dependencies(master, topology, error) ||
        !master->store->remove_topology(master->store, topology->id, error))
        return false;
    log_info(SOURCE, "removed %s", topology->id);
    state_remove_files(master, topology, topology->revision);
    state_remove_files(master, topology, topology->rebalance.revision);
    g_hash_table_remove(master->profiles, topology->id);
    g_ptr_array_remove(master->topologies, topology);
    return true;
}

static void log_layout(Master *master, const TopologyRecord *topology)
{
    const GPtrArray *sites = schedule_layout(master->schedule, topology)->sites;
    g_autoptr(GString) slots = g_string_new(sites->len == 0 ? "no slot" : "");
    for (unsigned i = 0; i < MIN(sites->len, MOST_WORKERS_LOGGED); i++) {
        const Site *site = sites->pdata[i];
        g_string_append_printf(slots, "%s%s:%d", i > 0 ? ", " : "", site->host, site->port);
    }
    if (sites->len > MOST_WORKERS_LOGGED)
        g_string_append_printf(slots, " and %u more", sites->len - MOST_WORKERS_LOGGED);
    log_info(SOURCE, "assigned %s to %s", topology->id, slots->str);
}

static bool change_topology(Master *master, const Decision *decision, GError **error)
{
    TopologyRecord *topology = decision->topology;
    if (!state_update(master, topology, decision->wanted, error))
        return false;
    const TopologyRecord *before = decision->wanted;
    if (topology->revision != before->revision)
        state_remove_files(master, topology, before->revision);
    if (decision->kind == DECISION_END_REBALANCE)
        log_info(SOURCE, "rebalanced %s: %d tasks in %d executors", topology->id, topology->n_tasks,
                 topology->n_executors);
    if (decision->cause != NULL)
        log_warn(SOURCE, "%s: %s", topology->id, decision->cause);
    if (g_strcmp0(topology->layout, before->layout) != 0)
        log_layout(master, topology);
    if (decision->reasons != NULL)
        log_info(SOURCE, "%s: %s", topology->id, decision->reasons);
    return true;
}

static bool carry_out(Master *master, const Decision *decision, GError **error)
{
    TopologyRecord *topology = decision->topology;
    if (decision->kind != DECISION_EXPLAIN)
        g_clear_pointer(&master->duties, g_hash_table_unref);
    if (decision->kind == DECISION_REMOVE)
        return remove_topology(master, topology, error);
    if (decision->kind == DECISION_EXPLAIN) {
        g_free(topology->shortfall);
        topology->shortfall = g_strdup(decision->wanted->shortfall);
    } else if (!change_topology(master, decision, error)) {
        return false;
    }
    if (topology->shortfall != NULL)
        log_warn(SOURCE, "%s: %s", topology->id, topology->shortfall);
    return true;
}

/* Removals go on after a failure: on a full disk, they are what makes room for the rest. */
Nanos state_schedule(Master *master)
{
    Nanos wait;
    g_autoptr(GArray) decisions =
        schedule_decide(master->schedule, master->topologies, clock_now(), wall_clock_ms(), &wait);
    bool all_done = true;
    for (unsigned i = 0; i < decisions->len; i++) {
        const Decision *decision = &g_array_index(decisions, Decision, i);
        g_autoptr(GError) error = NULL;
        if ((all_done || decision->kind == DECISION_REMOVE) && !carry_out(master, decision, &error)) {
            log_error(SOURCE, "scheduling will be tried again: %s", error->message);
            all_done = false;
        }
    }
    return all_done ? wait : RETRY_AFTER_STORE_FAILURE;
}

/* ---- Nodes ---- */

void master_set_nodes(Master *master, const GPtrArray *nodes)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    schedule_set_nodes(master->schedule, nodes);
    state_schedule(master);
    master->changed(master->listener);
}

GPtrArray *master_nodes(Master *master)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    const GPtrArray *nodes = schedule_nodes(master->schedule);
    GPtrArray *copies = g_ptr_array_new_full(nodes->len, (GDestroyNotify)node_record_free);
    for (unsigned i = 0; i < nodes->len; i++)
        g_ptr_array_add(copies, node_record_copy(nodes->pdata[i]));
    return copies;
}

void master_grant_grace(Master *master, Nanos grace)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    schedule_grant_grace(master->schedule, grace, clock_now());
    master->changed(master->listener);
}

void master_hear(Master *master, const char *node_id, const Beat *beats, size_t n_beats)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (schedule_hear(master->schedule, node_id, beats, n_beats, clock_now()))
        master->changed(master->listener);
}

/* ---- Placements ---- */

typedef struct {
    const TopologyRecord *topology;
    int port;
} Duty;

static GHashTable *list_duties(Master *master)
{
    GHashTable *by_node =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < master->topologies->len; i++) {
        const TopologyRecord *topology = master->topologies->pdata[i];
        const GPtrArray *sites = schedule_layout(master->schedule, topology)->sites;
        for (unsigned n = 0; n < sites->len; n++) {
            const Site *site = sites->pdata[n];
            GArray *duties = g_hash_table_lookup(by_node, site->node);
            if (duties == NULL) {
                duties = g_array_new(false, false, sizeof(Duty));
                g_hash_table_insert(by_node, g_strdup(site->node), duties);
            }
            g_array_append_vals(duties, &(Duty){topology, site->port}, 1);
        }
    }
    return by_node;
}

static void add_unless_empty(json_object *directives, const char *name, json_object *member)
{
    if (json_object_object_length(member) > 0)
        json_object_object_add(directives, name, member);
    else
        json_object_put(member);
}

static char *write_directives(const Master *master, const TopologyRecord *topology, int64_t now_ms)
{
    if (topology->blob_uses == NULL && topology->credentials == NULL && topology->log_levels == NULL &&
        topology->event_switches == NULL && topology->whereabouts == NULL)
        return NULL;
    g_autoptr(json_object) directives = json_object_new_object();
    add_unless_empty(directives, "blobs", state_blob_versions(master, topology));
    add_unless_empty(directives, "credentials", record_field_read(topology->credentials));
    add_unless_empty(directives, "log_levels", log_levels_directive(topology->log_levels, now_ms));
    add_unless_empty(directives, "events", event_switches_directive(topology->event_switches));
    whereabouts_direct(topology->whereabouts, directives);
    return g_strdup(conf_text(directives));
}

static void placement_free(void *pointer)
{
    Placement *placement = pointer;
    g_free(placement->topology_id);
    g_free(placement->layout);
    g_free(placement->directives);
    g_free(placement);
}

GPtrArray *master_placements(Master *master, const char *node_id)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (master->duties == NULL)
        master->duties = list_duties(master);
    const GArray *duties = g_hash_table_lookup(master->duties, node_id);
    int64_t now_ms = wall_clock_ms();
    GPtrArray *placements = g_ptr_array_new_with_free_func(placement_free);
    for (unsigned i = 0; duties != NULL && i < duties->len; i++) {
        const Duty *duty = &g_array_index(duties, Duty, i);
        const TopologyRecord *topology = duty->topology;
        Placement placement = {
            .topology_id = g_strdup(topology->id),
            .port = duty->port,
            .active = topology->status == STATUS_ACTIVE,
            .revision = topology->revision,
            .layout = g_strdup(topology->layout),
            .directives = write_directives(master, topology, now_ms),
        };
        g_ptr_array_add(placements, g_memdup2(&placement, sizeof placement));
    }
    return placements;
}
