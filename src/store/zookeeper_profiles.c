/* Profiles, each in a znode that outlasts its topology. */
#include "base/error.h"
#include "store/zookeeper_state.h"

#define MAX_PACKED_BYTES (256 << 10) /* ZooKeeper drops a connection that sends it over 1 MiB */

static char *profile_path(const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    return znode_path(ZNODE_PROFILES, escaped);
}

bool zookeeper_profile(Store *store, const char *name, char **text, GError **error)
{
    g_autofree char *path = profile_path(name);
    g_autoptr(GBytes) contents = NULL;
    *text = NULL;
    if (!zoo_read_if_any(((ZookeeperStore *)store)->zoo, path, &contents, NULL, error))
        return false;
    if (contents == NULL)
        return true;
    g_autoptr(json_object) document = document_unpack(contents, path, error);
    *text = g_strdup(conf_string(document, "profile", NULL));
    return document != NULL;
}

/* Of the one that was written longest ago. */
static char *find_stalest(Zoo *zoo, GStrv names, GError **error)
{
    g_autofree char *stalest = NULL;
    int64_t least_zxid = INT64_MAX;
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *path = znode_path(ZNODE_PROFILES, *name);
        ZooStat stat;
        if (!zoo_stat(zoo, path, &stat, error))
            return NULL;
        if (stat.changed_zxid < least_zxid) {
            least_zxid = stat.changed_zxid;
            g_free(stalest);
            stalest = g_steal_pointer(&path);
        }
    }
    return g_steal_pointer(&stalest);
}

bool zookeeper_put_profile(Store *store, const char *name, const char *text, GError **error)
{
    const ZookeeperStore *self = (ZookeeperStore *)store;
    g_autoptr(json_object) document = json_object_new_object();
    conf_set_string(document, "profile", text);
    g_autoptr(GBytes) contents = document_pack(document);
    if (g_bytes_get_size(contents) > MAX_PACKED_BYTES)
        return error_set(error, ERROR_INVALID,
                         "it has too many components for a znode: declare their costs instead");
    g_auto(GStrv) names = zoo_list(self->zoo, ZNODE_PROFILES, error);
    if (names == NULL)
        return false;

    g_autofree char *path = profile_path(name);
    g_autoptr(ZooBatch) batch = fence_batch(self->fence);
    if (g_strv_contains((const char *const *)names, strrchr(path, '/') + 1)) {
        zoo_batch_write(batch, path, contents, ZOO_ANY_VERSION);
        return fence_commit(self->fence, batch, error);
    }
    if (g_strv_length(names) >= STORE_MOST_PROFILES) {
        g_autofree char *stalest = find_stalest(self->zoo, names, error);
        if (stalest == NULL)
            return false;
        zoo_batch_remove(batch, stalest, ZOO_ANY_VERSION);
    }
    zoo_batch_add(batch, path, contents, ZOO_MODE_PERSISTENT);
    return fence_commit(self->fence, batch, error);
}
