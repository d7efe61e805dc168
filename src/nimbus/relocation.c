#include "nimbus/relocation.h"

#include "base/error.h"
#include "base/log.h"
#include "nimbus/canvass.h"
#include "nimbus/explanation.h"
#include "nimbus/master_moves.h"
#include "nimbus/orders.h"
#include "nimbus/prospectus.h"

#define SOURCE "nimbus"
/* Workers that are asked together may still answer either side of a second. */
#define SPARE_SECS 2

GArray *relocation_measure(Master *master, const Fleet *fleet, const GPtrArray *nodes)
{
    return sittings_take(fleet, nodes, master_topologies_with(master, CHORE_MEASURE),
                         sittings_window_secs(master_settings(master)) + SPARE_SECS);
}

/* ---- The cluster as it is ---- */

typedef struct {
    json_object *ledgers;
    GPtrArray *nodes;
    GPtrArray *postings;
    Tableau *tableau;
} Outlook;

/* A node that has a worker with no answer is in doubt anyway, and may be slow to say nothing again. */
static json_object *ask_vacant_nodes(Master *master, const Fleet *fleet, const GArray *sittings)
{
    g_autoptr(GHashTable) occupied = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < sittings->len; i++) {
        const GPtrArray *sites = g_array_index(sittings, Sitting, i).posting->layout->sites;
        for (unsigned n = 0; n < sites->len; n++)
            g_hash_table_add(occupied, ((const Site *)sites->pdata[n])->node);
    }
    g_autoptr(GPtrArray) nodes = master_nodes(master);
    g_autoptr(GPtrArray) vacant = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        if (!g_hash_table_contains(occupied, ((const NodeRecord *)nodes->pdata[i])->id))
            g_ptr_array_add(vacant, nodes->pdata[i]);
    }
    return canvass_cores(fleet, vacant);
}

/* The records are read after all the asking, so that little can change before the moves are stored. */
static Outlook look(Master *master, const Fleet *fleet, const GArray *sittings)
{
    Outlook outlook = {.ledgers = ask_vacant_nodes(master, fleet, sittings)};
    outlook.nodes = master_nodes(master);
    outlook.postings = postings_new(master_topologies(master));
    outlook.tableau = tableau_new(&(Circumstances){outlook.nodes, outlook.postings, sittings, outlook.ledgers,
                                                   master_settings(master), master_recollection(master),
                                                   clock_now(), wall_clock_ms()});
    return outlook;
}

static void outlook_clear(Outlook *outlook)
{
    tableau_free(outlook->tableau);
    g_ptr_array_unref(outlook->postings);
    g_ptr_array_unref(outlook->nodes);
    json_object_put(outlook->ledgers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outlook, outlook_clear)

json_object *relocation_plan(Master *master, const Fleet *fleet, const char *id)
{
    g_autoptr(GPtrArray) nodes = master_nodes(master);
    g_autoptr(GArray) sittings = relocation_measure(master, fleet, nodes);
    g_auto(Outlook) outlook = look(master, fleet, sittings);
    g_autofree char *reasons = NULL;
    g_autoptr(Layout) fresh = id != NULL ? master_foresee(master, id, &reasons) : NULL;
    return prospectus_write(outlook.tableau, &(Inquiry){id, fresh, reasons});
}

/* ---- Acting ---- */

static const char *id_of(const Tableau *tableau, const Move *move)
{
    return ((const Portrait *)tableau->sitters->pdata[move->topology])->posting->record->id;
}

static bool is_among(const GPtrArray *records, unsigned count, const char *id)
{
    for (unsigned i = 0; i < count; i++) {
        if (g_str_equal(((const TopologyRecord *)records->pdata[i])->id, id))
            return true;
    }
    return false;
}

static void announce(const Tableau *tableau, const Ruling *ruling, const Move *move)
{
    g_autofree char *action = explain_move(tableau, move);
    g_autofree char *cause = explain_cause(tableau, ruling, move);
    log_info(SOURCE, "%s: moving %s, since %s", id_of(tableau, move), action, cause);
    const uint32_t machines[] = {move->from, move->to};
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
        recollection_set(tableau->given.recollection,
                         (Subject){MEMO_SETTLING, .id = tableau_node(tableau, machines[i])->id},
                         (Memo){.until = tableau->given.now + ARBITER_SETTLING_TIME});
}

/* Leaves in the ruling only the moves that were ordered. */
static void carry_out(Master *master, const Outlook *outlook, Ruling *ruling)
{
    g_autoptr(GPtrArray) wanted = orders_write(outlook->tableau, ruling->moves);
    g_autoptr(GError) error = NULL;
    unsigned n_stored = master_relocate(master, outlook->nodes, outlook->postings, wanted, &error);
    if (error != NULL && error->code != ERROR_CONFLICT)
        log_warn(SOURCE, "cannot move executors: %s", error->message);
    for (unsigned i = ruling->moves->len; i-- > 0;) {
        if (!is_among(wanted, n_stored, id_of(outlook->tableau, &g_array_index(ruling->moves, Move, i))))
            g_array_remove_index(ruling->moves, i);
    }
    for (unsigned i = 0; i < ruling->moves->len; i++)
        announce(outlook->tableau, ruling, &g_array_index(ruling->moves, Move, i));
}

static bool could_any_move(const GArray *sittings)
{
    for (unsigned i = 0; i < sittings->len; i++) {
        const Picture *picture = g_array_index(sittings, Sitting, i).picture;
        for (uint32_t n = 0; picture->may_move && n < picture->n_components; n++) {
            if (picture->components[n].mobility >= MOBILITY_ALLOWED)
                return true;
        }
    }
    return false;
}

void relocation_act(Master *master, const Fleet *fleet, const GArray *sittings)
{
    if (!conf_bool(master_settings(master), MOBILITY_SWITCH_KEY, true) || !could_any_move(sittings))
        return;
    g_auto(Outlook) outlook = look(master, fleet, sittings);
    g_autoptr(Ruling) ruling = arbiter_decide(&outlook.tableau->scene, 0);
    if (ruling->moves->len > 0)
        carry_out(master, &outlook, ruling);
    arbiter_remember(&outlook.tableau->scene, ruling);
    tableau_remember(outlook.tableau);
}
