#include "supervisor/depot.h"

Depot *depot_new(const Premises *premises, const char *topology_id, int64_t revision)
{
    Depot *depot = g_new(Depot, 1);
    *depot = (Depot){.topology_id = g_strdup(topology_id),
                     .revision = revision,
                     .dir = g_build_filename(premises->dist_dir, topology_id, NULL),
                     .premises = premises,
                     .customers = g_ptr_array_new()};
    return depot;
}

Depot *depot_adopt(const Premises *premises, const char *topology_id, int64_t revision)
{
    Depot *depot = depot_new(premises, topology_id, revision);
    if (!stock_open(&depot->stock, depot->dir, premises->node.settings->conf, NULL))
        g_clear_pointer(&depot, depot_free);
    return depot;
}

void depot_join(Depot *depot, Customer *customer)
{
    g_ptr_array_add(depot->customers, customer);
}

void depot_leave(Depot *depot, Customer *customer)
{
    g_ptr_array_remove(depot->customers, customer);
}

/* ---- Fetching ---- */

static void on_done(void *pointer, Stock stock, const GError *error);

static void start_fetch(Depot *depot)
{
    json_object_put(depot->last_sought);
    depot->last_sought = conf_copy(depot->wanted);
    g_clear_handle_id(&depot->blob_retry, g_source_remove);
    depot->fetch = fetch_start(&(FetchOrder){.upstream = depot->premises->upstream,
                                             .topology_id = depot->topology_id,
                                             .code_dir = depot->dir,
                                             .settings = depot->premises->node.settings->conf,
                                             .conf = depot->stock.conf,
                                             .blobs = depot->wanted,
                                             .done = on_done,
                                             .caller = depot});
}

static void follow_blobs(Depot *depot)
{
    if (depot->stock.conf != NULL && depot->fetch == NULL &&
        !json_object_equal(depot->last_sought, depot->wanted))
        start_fetch(depot);
}

static gboolean on_blob_retry(void *pointer)
{
    Depot *depot = pointer;
    depot->blob_retry = 0;
    start_fetch(depot);
    return G_SOURCE_REMOVE;
}

static void announce_stock(Depot *depot, const GError *error)
{
    for (unsigned i = 0; i < depot->customers->len; i++) {
        const Customer *customer = depot->customers->pdata[i];
        customer->fetched(customer->owner, error);
    }
}

static void announce_blobs(Depot *depot, const GError *error)
{
    json_object *settings = depot->premises->node.settings->conf;
    int pause_secs = conf_int(settings, "supervisor.localizer.update.blob.interval.secs", 0);
    if (error != NULL)
        depot->blob_retry = g_timeout_add_seconds((guint)pause_secs, on_blob_retry, depot);
    for (unsigned i = 0; i < depot->customers->len; i++) {
        const Customer *customer = depot->customers->pdata[i];
        customer->blobs_updated(customer->owner, i == 0 ? error : NULL);
    }
}

static void on_done(void *pointer, Stock stock, const GError *error)
{
    Depot *depot = pointer;
    bool was_empty = depot->stock.conf == NULL;
    depot->fetch = NULL;
    if (was_empty)
        depot->stock = stock;
    if (depot->is_closing) {
        depot->premises->on_depot_idle(depot->premises->owner);
        return;
    }
    if (was_empty)
        announce_stock(depot, error);
    else
        announce_blobs(depot, error);
    follow_blobs(depot);
}

void depot_fetch(Depot *depot)
{
    if (depot->fetch == NULL)
        start_fetch(depot);
}

void depot_want_blobs(Depot *depot, json_object *versions)
{
    json_object_put(depot->wanted);
    depot->wanted = conf_copy(versions);
    follow_blobs(depot);
}

/* ---- Closing ---- */

bool depot_close(Depot *depot)
{
    depot->is_closing = true;
    g_clear_handle_id(&depot->blob_retry, g_source_remove);
    if (depot->fetch != NULL)
        fetch_cancel(depot->fetch);
    return depot->fetch == NULL;
}

void depot_free(Depot *depot)
{
    g_clear_handle_id(&depot->blob_retry, g_source_remove);
    g_clear_pointer(&depot->fetch, fetch_abandon);
    stock_close(&depot->stock);
    g_ptr_array_unref(depot->customers);
    json_object_put(depot->wanted);
    json_object_put(depot->last_sought);
    g_free(depot->topology_id);
    g_free(depot->dir);
    g_free(depot);
}
