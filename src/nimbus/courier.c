#include "nimbus/courier.h"

#include "nimbus/members_service.h"

#define MAX_ROUNDS 8 /* under way at once; as many more may wait */

struct Courier {
    const Fleet *fleet;
    GHashTable *layouts; /* the text of each, by topology id, at the last call */
    GThreadPool *rounds;
};

/* A round is an array of these. */
typedef struct {
    NodeRecord *node;
    WireNodeAssignments *assignments;
    Call call;
} Parcel;

static void parcel_clear(void *pointer)
{
    Parcel *parcel = pointer;
    node_record_free(parcel->node);
    g_object_unref(parcel->assignments);
}

static void make_round(void *pointer, void *courier)
{
    g_autoptr(GArray) parcels = pointer;
    g_autoptr(GArray) errands = errands_new();
    for (unsigned i = 0; i < parcels->len; i++) {
        const Parcel *parcel = &g_array_index(parcels, Parcel, i);
        const Errand errand = {.node = parcel->node->id,
                               .host = parcel->node->host,
                               .port = parcel->node->server_port,
                               .call = &parcel->call};
        g_array_append_val(errands, errand);
    }
    fleet_ask(((const Courier *)courier)->fleet, errands, FLEET_PATIENCE);
}

static GHashTable *layouts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

Courier *courier_new(const Fleet *fleet)
{
    Courier *courier = g_new(Courier, 1);
    *courier = (Courier){.fleet = fleet, .layouts = layouts_new()};
    courier->rounds =
        g_thread_pool_new_full(make_round, courier, (GDestroyNotify)g_array_unref, MAX_ROUNDS, false, NULL);
    return courier;
}

void courier_free(Courier *courier)
{
    g_thread_pool_free(courier->rounds, true, true);
    g_hash_table_unref(courier->layouts);
    g_free(courier);
}

/* Adds the nodes of each layout in `one` that `other` does not have. */
static void add_differences(GHashTable *node_ids, GHashTable *one, GHashTable *other)
{
    GHashTableIter entries;
    void *id, *text;
    for (g_hash_table_iter_init(&entries, one); g_hash_table_iter_next(&entries, &id, &text);) {
        bool differs = g_strcmp0(text, g_hash_table_lookup(other, id)) != 0;
        g_autoptr(Layout) layout = differs ? layout_from_text(text, NULL) : NULL;
        for (unsigned i = 0; layout != NULL && i < layout->sites->len; i++)
            g_hash_table_add(node_ids, g_strdup(((const Site *)layout->sites->pdata[i])->node));
    }
}

/* The set of the ids of the nodes that have news. */
static GHashTable *catch_up(Courier *courier, Master *master)
{
    g_autoptr(GHashTable) before = courier->layouts;
    courier->layouts = layouts_new();
    g_autoptr(GPtrArray) topologies = master_topologies(master);
    for (unsigned i = 0; i < topologies->len; i++) {
        TopologyRecord *topology = topologies->pdata[i];
        g_hash_table_insert(courier->layouts, g_strdup(topology->id), g_steal_pointer(&topology->layout));
    }
    GHashTable *node_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_differences(node_ids, before, courier->layouts);
    add_differences(node_ids, courier->layouts, before);
    return node_ids;
}

void courier_deliver(Courier *courier, Master *master)
{
    g_autoptr(GHashTable) node_ids = catch_up(courier, master);
    if (g_hash_table_size(node_ids) == 0 || g_thread_pool_unprocessed(courier->rounds) >= MAX_ROUNDS)
        return;
    GArray *parcels = g_array_new(false, false, sizeof(Parcel));
    g_array_set_clear_func(parcels, parcel_clear);
    g_autoptr(GHashTable) known = members_known_new();
    g_autoptr(GPtrArray) nodes = master_nodes(master);
    for (unsigned i = 0; i < nodes->len; i++) {
        const NodeRecord *node = nodes->pdata[i];
        if (!g_hash_table_contains(node_ids, node->id))
            continue;
        Parcel parcel = {node_record_copy(node), g_object_new(WIRE_TYPE_NODE_ASSIGNMENTS, NULL), {0}};
        members_describe_node(parcel.assignments, master, node->id, known);
        parcel.call =
            (Call){.method = "sendSupervisorAssignments", .arguments = {{.object = parcel.assignments}}};
        g_array_append_val(parcels, parcel);
    }
    g_thread_pool_push(courier->rounds, parcels, NULL);
}
