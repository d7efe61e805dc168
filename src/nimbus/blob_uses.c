#include "nimbus/blob_uses.h"

#include "base/conf.h"
#include "base/error.h"

#include <wire_storm_types.h>

#define MAP "topology.blobstore.map"

static bool check_flag(json_object *entry, const char *key, const char *flag, GError **error)
{
    json_object *value = json_object_object_get(entry, flag);
    if (value == NULL)
        return true;
    const char *text = json_object_get_string(value);
    if (!g_str_equal(text, "true") && !g_str_equal(text, "false"))
        return error_set(error, ERROR_INVALID, "'%s' in " MAP " has %s = %s: give true or false", key, flag,
                         text);
    json_object_object_add(entry, flag, json_object_new_boolean(g_str_equal(text, "true")));
    return true;
}

/* The name is that of a link in the worker's directory. */
static bool check_local_name(json_object *entry, const char *key, GHashTable *taken, GError **error)
{
    const char *name =
        json_object_object_get(entry, "localname") != NULL ? conf_string(entry, "localname", "") : key;
    if (name[0] == '\0' || strlen(name) > NAME_MAX || strchr(name, '/') != NULL || g_str_equal(name, ".") ||
        g_str_equal(name, ".."))
        return error_set(error, ERROR_INVALID,
                         "'%s' in " MAP " would be called '%s': make its localname a plain file name", key,
                         name);
    return g_hash_table_add(taken, (char *)name) ||
           error_set(error, ERROR_INVALID,
                     "two blobs in " MAP " would be called '%s': give each its own localname", name);
}

static bool add_mapped(json_object *uses, json_object *map, GError **error)
{
    if (!json_object_is_type(map, json_type_object))
        return error_set(error, ERROR_INVALID, MAP " must be a map from blob keys to their options");
    g_autoptr(GHashTable) local_names = g_hash_table_new(g_str_hash, g_str_equal);
    json_object_iter entry;
    json_object_object_foreachC (map, entry) {
        if (!json_object_is_type(entry.val, json_type_object))
            return error_set(error, ERROR_INVALID, "'%s' in " MAP " needs a map of options: give {} for none",
                             entry.key);
        if (!check_local_name(entry.val, entry.key, local_names, error) ||
            !check_flag(entry.val, entry.key, "uncompress", error) ||
            !check_flag(entry.val, entry.key, "workerRestart", error))
            return false;
        json_object_object_add(uses, entry.key, json_object_new_boolean(false));
    }
    return true;
}

static void add_keys(json_object *uses, const GPtrArray *keys, bool go_with_topology)
{
    for (unsigned i = 0; i < keys->len; i++)
        json_object_object_add(uses, keys->pdata[i], json_object_new_boolean(go_with_topology));
}

json_object *blob_uses_find(json_object *conf, const WireTopology *wire, GError **error)
{
    g_autoptr(json_object) uses = json_object_new_object();
    /* Storm's client uploads --jars anew each time, and reuses --artifacts. */
    add_keys(uses, wire->dependency_jars, true);
    add_keys(uses, wire->dependency_artifacts, false);
    json_object *map = json_object_object_get(conf, MAP);
    return map == NULL || add_mapped(uses, map, error) ? g_steal_pointer(&uses) : NULL;
}
