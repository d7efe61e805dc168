#include "nimbus/orders.h"

#include "store/whereabouts.h"

/* SIZE_MAX if the site does not have it. */
static size_t find_executor(const Site *site, TaskRange tasks)
{
    for (unsigned i = 0; i < site->executors->len; i++) {
        if (g_array_index(site->executors, TaskRange, i).first == tasks.first)
            return i;
    }
    return SIZE_MAX;
}

static void lodge(const Portrait *portrait, const GArray *moves, TopologyRecord *wanted)
{
    g_autoptr(json_object) lodgings = whereabouts_lodgings(wanted->whereabouts);
    for (unsigned i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        TaskRange tasks = portrait->picture->executors[move->executor].tasks;
        const Site *site = portrait->posting->layout->sites->pdata[move->to_worker];
        bool is_home = find_executor(site, tasks) != SIZE_MAX;
        for (uint32_t task = tasks.first; task < tasks.first + tasks.count; task++)
            whereabouts_lodge(lodgings, task, is_home ? NULL : site);
    }
    g_free(wanted->whereabouts);
    wanted->whereabouts = whereabouts_with_lodgings(portrait->posting->record, lodgings);
}

/* `n_taken` has, by machine, how many of its free slots earlier moves have taken. */
static void move_worker(const Tableau *tableau, const Move *move, Site *site, uint32_t *n_taken)
{
    const NodeRecord *node = tableau_node(tableau, move->to);
    g_autoptr(GArray) ports = postings_free_ports(tableau->given.postings, node);
    g_assert(n_taken[move->to] < ports->len);
    g_free(site->node);
    g_free(site->host);
    site->node = g_strdup(node->id);
    site->host = g_strdup(node->host);
    site->port = g_array_index(ports, int, n_taken[move->to]++);
}

static void reassign(const Tableau *tableau, const Portrait *portrait, const GArray *moves, uint32_t *n_taken,
                     TopologyRecord *wanted)
{
    g_autoptr(Layout) layout = layout_from_text(wanted->layout, NULL);
    wanted->placed_secs = MAX(tableau->given.wall_ms / 1000, wanted->placed_secs + 1);
    for (unsigned i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        Site *site = layout->sites->pdata[move->worker];
        if (move->executor == SCENE_NONE) {
            move_worker(tableau, move, site, n_taken);
            site->since_secs = wanted->placed_secs;
            continue;
        }
        TaskRange tasks = portrait->picture->executors[move->executor].tasks;
        Site *receiver = layout->sites->pdata[move->to_worker];
        size_t place = find_executor(site, tasks);
        if (place == SIZE_MAX)
            continue;
        g_array_remove_index(site->executors, (unsigned)place);
        g_array_append_val(receiver->executors, tasks);
        site->since_secs = receiver->since_secs = wanted->placed_secs;
    }
    layout_sort(layout);
    g_free(wanted->layout);
    wanted->layout = layout_to_text(layout);
}

GPtrArray *orders_write(const Tableau *tableau, const GArray *moves)
{
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)topology_record_free);
    g_autofree uint32_t *n_taken = g_new0(uint32_t, tableau->scene.n_machines);
    for (uint32_t index = 0; index < tableau->scene.n_topologies; index++) {
        g_autoptr(GArray) own = g_array_new(false, false, sizeof(Move));
        for (unsigned i = 0; i < moves->len; i++) {
            if (g_array_index(moves, Move, i).topology == index)
                g_array_append_val(own, g_array_index(moves, Move, i));
        }
        if (own->len == 0)
            continue;
        const Portrait *portrait = tableau->sitters->pdata[index];
        TopologyRecord *wanted = topology_record_copy(portrait->posting->record);
        if (tableau->scene.topologies[index].is_live)
            lodge(portrait, own, wanted);
        else
            reassign(tableau, portrait, own, n_taken, wanted);
        g_ptr_array_add(records, wanted);
    }
    return records;
}
