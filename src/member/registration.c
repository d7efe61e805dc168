#include "member/registration.h"

#include "base/error.h"
#include "base/log.h"
#include "store/znodes.h"

#define SOURCE "supervisor"

static GBytes *describe(const Registration *registration, const GArray *used_ports)
{
    g_autoptr(WireRegistration) wire = znode_registration_from_node(registration->node, wall_clock_ms());
    for (unsigned i = 0; i < used_ports->len; i++)
        g_array_append_vals(wire->used_ports, &(int64_t){g_array_index(used_ports, int, i)}, 1);
    json_object_iter label;
    if (json_object_is_type(registration->labels, json_type_object))
        json_object_object_foreachC (registration->labels, label)
            if (label.val != NULL && !g_hash_table_contains(wire->labels, label.key))
                g_hash_table_insert(wire->labels, g_strdup(label.key),
                                    g_strdup(json_object_get_string(label.val)));
    return znode_pack(wire);
}

static bool take_over(Zoo *zoo, const char *path, GBytes *contents, GError **error)
{
    g_autoptr(ZooBatch) batch = zoo_batch_new();
    zoo_batch_remove(batch, path, ZOO_ANY_VERSION);
    zoo_batch_add(batch, path, contents, ZOO_MODE_EPHEMERAL);
    return zoo_commit(zoo, batch, NULL, error);
}

/* The znode is never there without its contents: a stock Nimbus exits on one that it cannot decode. */
bool registration_write(Registration *registration, Zoo *zoo, const GArray *used_ports, GError **error)
{
    const char *id = registration->node->id;
    g_autofree char *path = znode_path(ZNODE_SUPERVISORS, id);
    g_autoptr(GBytes) contents = describe(registration, used_ports);
    int64_t session = zoo_session(zoo);
    g_autoptr(GError) cause = NULL;
    ZooStat stat;
    bool exists = zoo_stat(zoo, path, &stat, &cause);
    if (!exists && cause->code != ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (exists && stat.owner == session)
        return zoo_write(zoo, path, contents, ZOO_ANY_VERSION, error);

    if (exists && session != 0 && registration->session == session)
        log_error(SOURCE,
                  "another supervisor has registered as %s too: if storm.local.dir was copied from another "
                  "machine, stop one of the two and empty its storm.local.dir",
                  id);
    if (exists ? !take_over(zoo, path, contents, error)
               : !zoo_add(zoo, path, contents, ZOO_MODE_EPHEMERAL | ZOO_MODE_PARENTS, NULL, error))
        return false;
    log_info(SOURCE, "registered as %s, with %u slots on %s", id, registration->node->ports->len,
             registration->node->host);
    registration->session = session;
    return true;
}
