#include "drpc/need.h"

#include <string.h>
#include <wire_storm_types.h>

#define SPOUT_CLASS "org.apache.storm.drpc.DRPCSpout"

/* A serialized object names its superclasses and its members' classes, so this finds a subclass too, and the
 * spout inside a Trident stream. */
static gboolean is_drpc_spout(G_GNUC_UNUSED void *id, void *component, G_GNUC_UNUSED void *nothing)
{
    const WireCode *code = ((const WireComponent *)component)->code;
    if (code->__isset_java_object)
        return g_strcmp0(code->java_object->class_name, SPOUT_CLASS) == 0;
    const GByteArray *bytes = code->serialized_java;
    return bytes != NULL && bytes->len > 0 &&
           memmem(bytes->data, bytes->len, SPOUT_CLASS, strlen(SPOUT_CLASS)) != NULL;
}

static bool is_covered_by_localhost(const char *address)
{
    return g_str_equal(address, "127.0.0.1") || g_str_equal(address, "::1");
}

bool drpc_is_listed(json_object *conf, const char *host)
{
    g_auto(GStrv) servers = conf_strings(conf, "drpc.servers");
    for (GStrv server = servers; *server != NULL; server++)
        if (g_str_equal(*server, host) ||
            (g_str_equal(host, "localhost") && is_covered_by_localhost(*server)) ||
            (g_str_equal(*server, "localhost") && is_covered_by_localhost(host)))
            return true;
    return false;
}

bool drpc_is_needed(const WireTopology *code, json_object *conf)
{
    const char *const here[] = {
        "localhost", "127.0.0.1", "::1", g_get_host_name(), conf_string(conf, "bora.bind.address", NULL),
        NULL};
    g_auto(GStrv) servers = conf_strings(conf, "drpc.servers");
    for (GStrv server = servers; *server != NULL; server++)
        if (!g_strv_contains(here, *server))
            return false;
    return g_hash_table_find(code->spouts, is_drpc_spout, NULL) != NULL;
}
