#include "store/shelf.h"

#include "base/error.h"
#include "base/files.h"

struct Shelf {
    char *dir;
    Store *store;
    GHashTable *blobs; /* BlobRecord, by key */
    int64_t latest_version;
};

static void remember(Shelf *shelf, const BlobRecord *blob)
{
    BlobRecord *copy = blob_record_copy(blob);
    shelf->latest_version = MAX(shelf->latest_version, copy->version);
    g_hash_table_replace(shelf->blobs, copy->key, copy);
}

Shelf *shelf_open(const char *dir, Store *store, GError **error)
{
    g_autoptr(GPtrArray) blobs = store->blobs(store, error);
    if (blobs == NULL)
        return NULL;
    Shelf *shelf = g_new(Shelf, 1);
    *shelf = (Shelf){
        .dir = g_strdup(dir),
        .store = store,
        .blobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)blob_record_free),
    };
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < blobs->len; i++) {
        remember(shelf, blobs->pdata[i]);
        g_hash_table_add(wanted, shelf_path(shelf, blobs->pdata[i]));
    }
    files_sweep(dir, wanted);
    return shelf;
}

void shelf_free(Shelf *shelf)
{
    g_hash_table_unref(shelf->blobs);
    g_free(shelf->dir);
    g_free(shelf);
}

const BlobRecord *shelf_find(const Shelf *shelf, const char *key)
{
    return g_hash_table_lookup(shelf->blobs, key);
}

char *shelf_path_in(const char *dir, const BlobRecord *blob)
{
    return g_strdup_printf("%s/%" G_GINT64_FORMAT, dir, blob->version);
}

char *shelf_path(const Shelf *shelf, const BlobRecord *blob)
{
    return shelf_path_in(shelf->dir, blob);
}

GPtrArray *shelf_list(const Shelf *shelf)
{
    GPtrArray *blobs = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, shelf->blobs);
    for (void *blob; g_hash_table_iter_next(&each, NULL, &blob);)
        g_ptr_array_add(blobs, blob);
    return blobs;
}

static bool save(Shelf *shelf, const BlobRecord *blob, GError **error)
{
    if (!shelf->store->put_blob(shelf->store, blob, error))
        return false;
    remember(shelf, blob);
    return true;
}

bool shelf_put(Shelf *shelf, const char *key, const char *acl, const char *file, int64_t now_ms,
               GError **error)
{
    const BlobRecord *earlier = shelf_find(shelf, key);
    g_autofree char *earlier_path = earlier != NULL ? shelf_path(shelf, earlier) : NULL;
    const BlobRecord blob = {
        .key = (char *)key, .version = MAX(now_ms, shelf->latest_version + 1), .acl = (char *)acl};
    g_autofree char *path = shelf_path(shelf, &blob);
    g_autoptr(GError) cause = NULL;
    if (!files_share(file, path, &cause) || !files_sync(shelf->dir, &cause) || !save(shelf, &blob, &cause)) {
        /* If the record may exist, the next opening decides. */
        if (!g_error_matches(cause, BORA_ERROR, ERROR_IN_DOUBT))
            files_remove(path);
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (earlier_path != NULL)
        files_remove(earlier_path);
    return true;
}

bool shelf_set_acl(Shelf *shelf, const BlobRecord *blob, const char *acl, GError **error)
{
    return save(shelf, &(BlobRecord){.key = blob->key, .version = blob->version, .acl = (char *)acl}, error);
}

bool shelf_remove(Shelf *shelf, const BlobRecord *blob, GError **error)
{
    if (!shelf->store->remove_blob(shelf->store, blob->key, error))
        return false;
    g_autofree char *path = shelf_path(shelf, blob);
    files_remove(path);
    g_hash_table_remove(shelf->blobs, blob->key);
    return true;
}
