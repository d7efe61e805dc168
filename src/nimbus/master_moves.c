#include "nimbus/master_moves.h"

#include "base/error.h"
#include "base/log.h"
#include "nimbus/master_state.h"
#include "nimbus/posting.h"
#include "store/whereabouts.h"

/* ---- Draining nodes ---- */

char *master_find_node(Master *master, const char *name, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (schedule_is_draining(master->schedule, name))
        return g_strdup(name);
    const GPtrArray *nodes = schedule_nodes(master->schedule);
    const NodeRecord *found = NULL;
    unsigned n_found = 0;
    for (unsigned i = 0; i < nodes->len; i++) {
        const NodeRecord *node = nodes->pdata[i];
        if (g_str_equal(node->id, name))
            return g_strdup(name);
        if (g_str_equal(node->host, name)) {
            found = node;
            n_found++;
        }
    }
    if (n_found == 1)
        return g_strdup(found->id);
    if (n_found == 0)
        error_set(error, ERROR_NOT_FOUND, "no supervisor has the host or id '%.200s': see `bora nodes`",
                  name);
    else
        error_set(error, ERROR_INVALID, "%u supervisors are on %s: name one by its id, from `bora nodes`",
                  n_found, name);
    return NULL;
}

bool master_set_draining(Master *master, const char *node_id, bool is_draining, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (schedule_is_draining(master->schedule, node_id) == is_draining)
        return true;
    if (!master->store->set_draining(master->store, node_id, is_draining, error))
        return false;
    log_info(SOURCE, "supervisor %s %s", node_id, is_draining ? "is to be drained" : "takes workers again");
    schedule_set_draining(master->schedule, node_id, is_draining);
    state_schedule(master);
    master->changed(master->listener);
    return true;
}

static void resident_clear(void *resident)
{
    topology_record_free(((Resident *)resident)->topology);
}

GArray *master_residents(Master *master, const char *node_id, bool *is_draining)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    *is_draining = schedule_is_draining(master->schedule, node_id);
    GArray *residents = g_array_new(false, false, sizeof(Resident));
    g_array_set_clear_func(residents, resident_clear);
    for (unsigned i = 0; i < master->topologies->len; i++) {
        const TopologyRecord *topology = master->topologies->pdata[i];
        bool recovers = schedule_shape(master->schedule, topology)->recovers;
        Departure departure = schedule_departure(master->schedule, topology);
        const GPtrArray *sites = schedule_layout(master->schedule, topology)->sites;
        for (unsigned n = 0; n < sites->len; n++) {
            const Site *site = sites->pdata[n];
            if (g_str_equal(site->node, node_id))
                g_array_append_vals(
                    residents, &(Resident){topology_record_copy(topology), site->port, recovers, departure},
                    1);
        }
    }
    return residents;
}

Layout *master_foresee(Master *master, const char *id, char **reasons)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    TopologyRecord *topology = state_find(master, BY_ID, id, NULL);
    return topology != NULL
               ? schedule_foresee(master->schedule, master->topologies, topology, clock_now(), reasons)
               : NULL;
}

/* ---- For the steward ---- */

static bool spans_nodes(const Layout *layout)
{
    const Site *const *sites = (const Site *const *)layout->sites->pdata;
    for (unsigned i = 1; i < layout->sites->len; i++)
        if (!g_str_equal(sites[i]->node, sites[0]->node))
            return true;
    return false;
}

static Chores recovery_chores_of(Master *master, const TopologyRecord *topology)
{
    const Shape *shape = schedule_shape(master->schedule, topology);
    if (!shape->recovers || topology->status == STATUS_KILLED)
        return 0;
    if (schedule_departure(master->schedule, topology) == DEPARTURE_VACATING)
        return CHORE_DRAIN;
    return shape_has_remote(shape) && spans_nodes(schedule_layout(master->schedule, topology)) ? CHORE_LEND
                                                                                               : 0;
}

static Chores chores_of(Master *master, const TopologyRecord *topology)
{
    Chores chores = recovery_chores_of(master, topology);
    if (topology->status == STATUS_ACTIVE && topology->layout != NULL)
        chores |= CHORE_MEASURE;
    if (topology->status == STATUS_ACTIVE && schedule_shape(master->schedule, topology)->sheds &&
        spans_nodes(schedule_layout(master->schedule, topology)))
        chores |= CHORE_SHED;
    return chores;
}

json_object *master_settings(const Master *master)
{
    return master->settings->conf;
}

Recollection *master_recollection(const Master *master)
{
    return master->recollection;
}

Chores master_chores(Master *master)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    Chores chores = 0;
    for (unsigned i = 0; i < master->topologies->len; i++)
        chores |= chores_of(master, master->topologies->pdata[i]);
    return chores;
}

GPtrArray *master_topologies_with(Master *master, Chores chore)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    GPtrArray *copies = g_ptr_array_new_with_free_func((GDestroyNotify)topology_record_free);
    for (unsigned i = 0; i < master->topologies->len; i++)
        if (chores_of(master, master->topologies->pdata[i]) & chore)
            g_ptr_array_add(copies, topology_record_copy(master->topologies->pdata[i]));
    return copies;
}

static TopologyRecord *find_unchanged(const Master *master, const TopologyRecord *seen, GError **error)
{
    TopologyRecord *topology = state_find(master, BY_ID, seen->id, NULL);
    if (topology != NULL && topology->revision == seen->revision &&
        g_strcmp0(topology->layout, seen->layout) == 0 &&
        g_strcmp0(topology->whereabouts, seen->whereabouts) == 0)
        return topology;
    error_set(error, ERROR_CONFLICT, "%s has changed meanwhile", seen->id);
    return NULL;
}

bool master_lodge(Master *master, const TopologyRecord *seen, json_object *lodgings, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    TopologyRecord *topology = find_unchanged(master, seen, error);
    if (topology == NULL)
        return false;
    g_autoptr(TopologyRecord) wanted = topology_record_copy(topology);
    g_free(wanted->whereabouts);
    wanted->whereabouts = whereabouts_with_lodgings(topology, lodgings);
    if (!state_update(master, topology, wanted, error))
        return false;
    master->changed(master->listener);
    return true;
}

bool master_release(Master *master, const TopologyRecord *seen, unsigned site)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    const TopologyRecord *topology = find_unchanged(master, seen, NULL);
    if (topology == NULL)
        return false;
    schedule_release(master->schedule, topology, site);
    state_schedule(master);
    bool has_changed = find_unchanged(master, seen, NULL) == NULL;
    if (has_changed)
        master->changed(master->listener);
    return has_changed;
}

static bool is_as_seen(const Master *master, const GPtrArray *nodes, const GPtrArray *postings)
{
    const GPtrArray *present = schedule_nodes(master->schedule);
    bool is_same = present->len == nodes->len && master->topologies->len == postings->len;
    for (unsigned i = 0; is_same && i < nodes->len; i++) {
        const NodeRecord *node = present->pdata[i], *seen = nodes->pdata[i];
        is_same = g_str_equal(node->id, seen->id) && node->started_ms == seen->started_ms &&
                  node->is_draining == seen->is_draining;
    }
    for (unsigned i = 0; is_same && i < postings->len; i++) {
        const TopologyRecord *seen = ((const Posting *)postings->pdata[i])->record;
        const TopologyRecord *topology = find_unchanged(master, seen, NULL);
        is_same = topology != NULL && topology->status == seen->status &&
                  g_strcmp0(topology->shape, seen->shape) == 0;
    }
    return is_same;
}

/* Only its places are taken from `placed`, whose credentials and log levels may be out of date. */
static bool store_places(Master *master, const TopologyRecord *placed, GError **error)
{
    TopologyRecord *topology = state_find(master, BY_ID, placed->id, NULL);
    g_autoptr(TopologyRecord) wanted = topology_record_copy(topology);
    g_free(wanted->layout);
    g_free(wanted->whereabouts);
    wanted->layout = g_strdup(placed->layout);
    wanted->whereabouts = g_strdup(placed->whereabouts);
    wanted->placed_secs = placed->placed_secs;
    return state_update(master, topology, wanted, error);
}

unsigned master_relocate(Master *master, const GPtrArray *nodes, const GPtrArray *postings,
                         const GPtrArray *wanted, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&master->lock);
    if (!is_as_seen(master, nodes, postings)) {
        error_set(error, ERROR_CONFLICT, "the cluster has changed meanwhile");
        return 0;
    }
    unsigned n_stored = 0;
    while (n_stored < wanted->len && store_places(master, wanted->pdata[n_stored], error))
        n_stored++;
    g_clear_pointer(&master->duties, g_hash_table_unref);
    master->changed(master->listener);
    return n_stored;
}
