#include "nimbus/extras_logs.h"

#include "base/error.h"
#include "nimbus/canvass.h"
#include "supervisor/desk_logs.h"

/* Longer than for a question, since a piece is large and only one node is waited for. */
#define PIECE_PATIENCE (3 * SECOND)

static json_object *new_question(const char *subject, const char *topology)
{
    json_object *question = json_object_new_object();
    conf_set_string(question, "ask", subject);
    conf_set_string(question, "topology", topology);
    return question;
}

/* ---- Listing ---- */

/* Asks the nodes of `layout`, or all if that is NULL. */
static GArray *ask_nodes(const Fleet *fleet, const GPtrArray *nodes, const Layout *layout,
                         const char *topology)
{
    GArray *errands = errands_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        const NodeRecord *node = nodes->pdata[i];
        if (layout != NULL && !layout_has_node(layout, node->id))
            continue;
        Errand errand = canvass_errand(node, new_question("logs", topology));
        g_array_append_val(errands, errand);
    }
    fleet_ask(fleet, errands, FLEET_PATIENCE);
    return errands;
}

/* Each node has named its own latest run of the name. */
static const char *choose_id(const GArray *errands, const char *topology)
{
    g_autofree const char **ids = g_new0(const char *, errands->len + 1);
    for (unsigned i = 0, count = 0; i < errands->len; i++) {
        ids[count] = conf_string(g_array_index(errands, Errand, i).answer, "topology", NULL);
        count += ids[count] != NULL;
    }
    return desk_logs_choose(ids, topology);
}

static void add_files(WireLogListing *listing, const Errand *errand)
{
    listing->may_grow |= conf_bool(errand->answer, "running", false);
    json_object *files = json_object_object_get(errand->answer, "files");
    for (size_t i = 0; i < conf_length(files); i++) {
        json_object *file = json_object_array_get_idx(files, i);
        g_ptr_array_add(listing->files,
                        g_object_new(WIRE_TYPE_LOG_FILE, "key", conf_string(file, "key", ""), "size",
                                     conf_count(file, "size"), "node", errand->node, "host", errand->host,
                                     "port", conf_int(file, "port", 0), "utc_offset_secs",
                                     conf_int(errand->answer, "utc_offset_secs", 0), NULL));
    }
}

static void add_unregistered(WireLogListing *listing, const Layout *layout, const GPtrArray *nodes)
{
    for (unsigned i = 0; i < layout->sites->len; i++) {
        const Site *site = layout->sites->pdata[i];
        if (canvass_find_node(nodes, site->node) == NULL)
            g_ptr_array_add(listing->troubles,
                            g_strdup_printf("the supervisor on %s is not registered", site->host));
    }
}

static Posting *find_posting(Master *master, const char *topology)
{
    g_autoptr(TopologyRecord) record = master_find(master, BY_ID, topology, NULL);
    if (record == NULL)
        record = master_find(master, BY_NAME, topology, NULL);
    return record != NULL ? posting_new(record) : NULL;
}

bool extras_logs_list(const Service *service, const WireLogSearch *search, WireLogListing *listing,
                      GError **error)
{
    g_autoptr(Posting) posting = find_posting(service->master, search->topology);
    g_autoptr(GPtrArray) nodes = master_nodes(service->master);
    g_autoptr(GArray) errands =
        ask_nodes(service->fleet, nodes, posting != NULL && !search->everywhere ? posting->layout : NULL,
                  posting != NULL ? posting->record->id : search->topology);
    const char *id = posting != NULL ? posting->record->id : choose_id(errands, search->topology);
    for (unsigned i = 0; i < errands->len; i++) {
        const Errand *errand = &g_array_index(errands, Errand, i);
        if (errand->trouble != NULL)
            g_ptr_array_add(listing->troubles, g_strdup(errand->trouble));
        else if (id != NULL && g_strcmp0(conf_string(errand->answer, "topology", NULL), id) == 0)
            add_files(listing, errand);
    }
    if (id == NULL) {
        const GPtrArray *troubles = listing->troubles;
        return error_set(error, ERROR_NOT_FOUND, "there is no topology '%s', and no logs of one%s%s",
                         search->topology, troubles->len > 0 ? " within reach: " : "",
                         troubles->len > 0 ? (const char *)troubles->pdata[0] : "");
    }
    listing->topology_id = g_strdup(id);
    if (posting != NULL) {
        listing->may_grow = true;
        listing->n_workers = (int)posting->layout->sites->len;
        add_unregistered(listing, posting->layout, nodes);
    }
    return true;
}

/* ---- Reading ---- */

void extras_logs_read(const Service *service, const WireLogRange *range, WireLogPiece *piece)
{
    g_autoptr(GPtrArray) nodes = master_nodes(service->master);
    const NodeRecord *node = canvass_find_node(nodes, range->node);
    if (node == NULL) {
        piece->bytes = g_byte_array_new();
        g_object_set(piece, "trouble", "its supervisor is not registered", NULL);
        return;
    }
    json_object *question = new_question("log", range->topology_id);
    conf_set_string(question, "key", range->key);
    conf_set_int(question, "offset", range->offset);
    conf_set_int(question, "size", range->size);
    g_autoptr(GArray) errands = errands_new();
    const Errand asked = canvass_errand(node, question);
    fleet_ask(service->fleet, g_array_append_val(errands, asked), PIECE_PATIENCE);

    const Errand *errand = &g_array_index(errands, Errand, 0);
    gsize size = 0;
    guchar *bytes = g_base64_decode(conf_string(errand->answer, "bytes", ""), &size);
    piece->bytes = g_byte_array_new_take(bytes, size);
    if (errand->trouble != NULL)
        g_object_set(piece, "trouble", errand->trouble, NULL);
}
