/* What a leader does: gathers its files before it starts, and then keeps the listings true to its records. */
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "nimbus/replica_state.h"
#include "store/shelf.h"

/* Labels, borrowed, by the file that they describe. */
static GHashTable *index_labels(GHashTable *listings)
{
    GHashTable *labels = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, listings);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const Listing *listing = value;
        if (listing->label != NULL)
            g_hash_table_insert(labels, listing->label->file, listing->label);
    }
    return labels;
}

/* ---- Taking over ---- */

static bool check_none_has_more(Replica *replica, GHashTable *listings, GError **error)
{
    g_autoptr(GArray) holdings = g_array_new(false, false, sizeof(Holding));
    const char *example = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, listings);
    for (void *listing; g_hash_table_iter_next(&each, NULL, &listing);) {
        Holding holding = {listing, vault_held(replica->vault, listing)};
        g_array_append_val(holdings, holding);
        if (!plan_is_current(holding) && listing_count(listing) > 0)
            example = holding.listing->key;
    }
    const char *better = plan_better_leader((const Holding *)holdings->data, holdings->len, replica->self);
    return better == NULL ||
           error_set(error, ERROR_UNAVAILABLE,
                     "this master has yet to copy blobs that the one at %s has, such as '%s'", better,
                     example);
}

/* Storm's masters raise a sequence number for less than a change. */
static bool is_shelved_already(const Shelf *shelf, const Listing *listing, const char *copy)
{
    int64_t size;
    g_autofree char *digest = listing->label != NULL ? vault_digest(copy, &size, NULL) : NULL;
    return digest != NULL && g_str_equal(digest, listing->label->digest) &&
           shelf_find(shelf, listing->key) != NULL;
}

static bool shelve_storms_blob(Replica *replica, Shelf *shelf, const Listing *listing, GError **error)
{
    if (listing_is_labelled(listing) || master_key_is_topologys(listing->key))
        return true;
    g_autoptr(BlobRecord) blob = NULL;
    g_autofree char *copy = vault_find(replica->vault, listing, &blob);
    if (copy == NULL || is_shelved_already(shelf, listing, copy))
        return true;
    log_info(SOURCE, "taking over the blob '%s' from Storm", blob->key);
    return shelf_put(shelf, blob->key, blob->acl, copy, wall_clock_ms(), error);
}

static bool shelve_storms_blobs(Replica *replica, Store *store, GHashTable *listings, GError **error)
{
    g_autofree char *dir = vault_master_path(replica->vault, MASTER_SHELF_DIR);
    Shelf *shelf = shelf_open(dir, store, error);
    bool shelved = shelf != NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, listings);
    for (void *listing; shelved && g_hash_table_iter_next(&each, NULL, &listing);)
        shelved = shelve_storms_blob(replica, shelf, listing, error);
    g_clear_pointer(&shelf, shelf_free);
    return shelved;
}

/* A file of the right name may be from a change that this master began in an earlier term, and never made. */
static bool put_in_place(Replica *replica, const Label *label, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (vault_take(replica->vault, label, &cause))
        return vault_give(replica->vault, label, error);
    if (g_error_matches(cause, BORA_ERROR, ERROR_INVALID)) {
        g_autofree char *path = vault_master_path(replica->vault, label->file);
        files_remove(path);
    } else if (!g_error_matches(cause, BORA_ERROR, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return true;
}

/* A key that stayed taken would keep clients from uploading it again. */
static bool forget_blob(Store *store, const char *key, GError **error)
{
    log_warn(SOURCE, "forgetting the blob '%s', which Storm deleted, or whose upload was lost with a master",
             key);
    return store->remove_blob(store, key, error);
}

/* The last leader recorded this file and went before it could list it, so no other master can get it. What it
 * was to replace stands in, or an update that was cut off would take the blob or the topology with it. */
static bool fall_back(Replica *replica, Store *store, const MasterFile *file, GHashTable *listings,
                      GError **error)
{
    g_autofree char *path = vault_master_path(replica->vault, file->file);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    /* A pending revision replaces what the present one's key names. */
    g_autofree char *key = file->topology_id != NULL
                               ? g_strconcat(file->topology_id, strrchr(file->blob.key, '-'), NULL)
                               : g_strdup(file->blob.key);
    const Listing *listing = catalogue_find(listings, key);
    if (listing == NULL && file->topology_id == NULL)
        return forget_blob(store, key, error);
    g_autofree char *copy = listing != NULL ? vault_find(replica->vault, listing, NULL) : NULL;
    if (copy == NULL)
        return true;
    log_warn(SOURCE, "the blob '%s' keeps its earlier contents, since a change was lost with a master: %s",
             key, file->topology_id != NULL ? "repeat the rebalance" : "upload it again");
    g_autofree char *dir = g_path_get_dirname(path);
    return files_share(copy, path, error) && files_sync(dir, error);
}

bool replica_check_fitness(Replica *replica, GError **error)
{
    g_autoptr(GHashTable) listings = catalogue_read_afresh(replica->catalogue, error);
    return listings != NULL && replica_check_cluster(replica, error) &&
           check_none_has_more(replica, listings, error);
}

bool replica_hand_over(Replica *replica, Store *store, GError **error)
{
    g_autoptr(GHashTable) listings = catalogue_read_afresh(replica->catalogue, error);
    if (listings == NULL || !replica_check_cluster(replica, error) ||
        !check_none_has_more(replica, listings, error) ||
        !shelve_storms_blobs(replica, store, listings, error))
        return false;
    g_autoptr(GPtrArray) files = master_files_in(store, error);
    g_autoptr(GHashTable) labels = index_labels(listings);
    for (unsigned i = 0; files != NULL && i < files->len; i++) {
        const MasterFile *file = files->pdata[i];
        const Label *label = g_hash_table_lookup(labels, file->file);
        if (label != NULL ? !put_in_place(replica, label, error)
                          : !fall_back(replica, store, file, listings, error))
            return false;
    }
    return files != NULL;
}

/* ---- Publishing ---- */

/* `known` is any label of the file, or NULL. The vault gets its link only once the file is listed, since a
 * sweep removes both. */
static bool publish(Replica *replica, const MasterFile *file, const Listing *listing, const Label *known,
                    GError **error)
{
    Publication publication = plan_publication(listing, file);
    if (publication == PUBLISH_NOTHING)
        return true;
    Label label = {.blob = file->blob,
                   .file = file->file,
                   .sequence = (listing != NULL ? listing->sequence : 0) + (publication == PUBLISH_CONTENTS),
                   .size = known != NULL ? known->size : 0};
    g_autofree char *path = vault_master_path(replica->vault, file->file);
    g_autofree char *digest = known == NULL ? vault_digest(path, &label.size, error) : NULL;
    if (known == NULL && digest == NULL)
        return false;
    label.digest = known != NULL ? known->digest : digest;
    if (!catalogue_publish(replica->catalogue, replica->fence, listing, &label, error))
        return false;
    return known != NULL || vault_unite(replica->vault, &label, error);
}

static bool is_in_place(Replica *replica, const MasterFile *file, const Label *known)
{
    g_autofree char *path = vault_master_path(replica->vault, file->file);
    return g_file_test(path, G_FILE_TEST_EXISTS) ||
           (known != NULL && vault_give(replica->vault, known, NULL));
}

static const char *explain_absence(const MasterFile *file, const Label *known)
{
    if (known != NULL)
        return "is not on this master, which will copy it from any that has it: start one that does";
    return file->topology_id != NULL ? "was lost with a master before it could be copied: kill the topology "
                                       "with -w, and submit it again"
                                     : "was lost with a master before it could be copied: upload it again "
                                       "with `storm blobstore update`";
}

/* Returns whether its listing is as true as it can be made. */
static bool keep_listed(Replica *replica, const MasterFile *file, GHashTable *listings, GHashTable *labels)
{
    const char *key = file->blob.key;
    const Label *known = g_hash_table_lookup(labels, file->file);
    bool is_here = is_in_place(replica, file, known);
    g_autoptr(GError) error = NULL;
    if ((is_here || known != NULL) && !publish(replica, file, catalogue_find(listings, key), known, &error)) {
        g_autofree char *trouble = g_strdup_printf("cannot be offered to other masters: %s", error->message);
        if (fence_holds(replica->fence) && !chore_is_stopping())
            replica_note_trouble(replica, key, trouble);
        return false;
    }
    replica_note_trouble(replica, key, is_here ? NULL : explain_absence(file, known));
    return true;
}

/* What has no label is Storm's, and may be the only trace of a blob that no live master has. */
static bool withdraw_the_rest(Replica *replica, GHashTable *listings, GHashTable *keys)
{
    bool all = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, listings);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const Listing *listing = value;
        if (listing->label != NULL && !g_hash_table_contains(keys, listing->key))
            all &= catalogue_withdraw(replica->fence, listing, NULL);
    }
    return all;
}

/* Nothing is withdrawn until all is listed: a revision that takes effect moves from one key to another. */
Nanos replica_publish(void *pointer)
{
    Replica *replica = pointer;
    g_autoptr(GHashTable) listings = catalogue_read(replica->catalogue, NULL);
    if (listings == NULL)
        return clock_now() + RETRY_PAUSE;
    g_autoptr(GPtrArray) files = master_files(replica->master);
    g_autoptr(GHashTable) labels = index_labels(listings);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    bool all = true;
    for (unsigned i = 0; i < files->len; i++) {
        const MasterFile *file = files->pdata[i];
        g_hash_table_add(keys, file->blob.key);
        all &= keep_listed(replica, file, listings, labels);
    }
    return all && withdraw_the_rest(replica, listings, keys) ? NEVER : clock_now() + RETRY_PAUSE;
}
