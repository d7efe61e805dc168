/* Whether this machine and the rest of its cluster can find each other. */
#include "doctor/checks.h"

#include "rpc/client.h"

#include <gio/gio.h>
#include <wire_storm_types.h>

#define PATIENCE_SECS 5

/* ---- This machine's name ---- */

static void check_name(Checkup *checkup)
{
    const char *remedy =
        "set storm.local.hostname to a name or an address at which other machines reach this one";
    const char *name = conf_string(checkup->settings->conf, "storm.local.hostname", g_get_host_name());
    g_autoptr(GResolver) resolver = g_resolver_get_default();
    GList *addresses = g_resolver_lookup_by_name(resolver, name, NULL, NULL);
    if (addresses != NULL)
        checkup_pass(checkup, "hostname", "others are to reach this machine as %s", name);
    else
        checkup_fault(checkup, GRADE_WARNING, "hostname", remedy, "%s does not resolve", name);
    g_resolver_free_addresses(addresses);
}

/* ---- ZooKeeper ---- */

/* Its answer to `srvr`, the one command that it allows by default. */
static char *ask_zookeeper(const char *host, int port, GError **error)
{
    g_autoptr(GSocketClient) dialler = g_socket_client_new();
    g_socket_client_set_timeout(dialler, PATIENCE_SECS);
    g_socket_client_set_enable_proxy(dialler, false);
    g_autoptr(GSocketConnectable) address = g_network_address_new(host, (guint16)port);
    g_autoptr(GSocketConnection) connection = g_socket_client_connect(dialler, address, NULL, error);
    if (connection == NULL)
        return NULL;
    GIOStream *stream = G_IO_STREAM(connection);
    char answer[1024];
    size_t size;
    if (!g_output_stream_write_all(g_io_stream_get_output_stream(stream), "srvr", 4, NULL, NULL, error) ||
        !g_input_stream_read_all(g_io_stream_get_input_stream(stream), answer, sizeof answer, &size, NULL,
                                 error))
        return NULL;
    return g_strndup(answer, size);
}

/* NULL if the server is well. */
static char *zookeeper_trouble(const char *host, int port)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *answer = ask_zookeeper(host, port, &error);
    if (answer == NULL)
        return g_strdup_printf("%s:%d does not answer (%s)", host, port, error->message);
    if (strstr(answer, "Mode: ") != NULL || strstr(answer, "whitelist") != NULL)
        return NULL;
    return g_strdup_printf("%s:%d %s", host, port,
                           strstr(answer, "not currently serving") != NULL
                               ? "runs, but has no quorum"
                               : "does not answer as ZooKeeper does");
}

/* The daemons need one server that serves. `bora up` needs it only for Trident. */
static void check_zookeeper(Checkup *checkup)
{
    g_auto(GStrv) servers = conf_strings(checkup->settings->conf, "storm.zookeeper.servers");
    int port = conf_int(checkup->settings->conf, "storm.zookeeper.port", 0);
    g_autoptr(GPtrArray) troubles = g_ptr_array_new_with_free_func(g_free);
    for (GStrv server = servers; *server != NULL; server++) {
        char *trouble = zookeeper_trouble(*server, port);
        if (trouble != NULL)
            g_ptr_array_add(troubles, trouble);
        else
            checkup_pass(checkup, "zookeeper", "%s:%d answers", *server, port);
    }
    if (servers[0] == NULL)
        g_ptr_array_add(troubles, g_strdup("no server is listed"));
    bool is_fatal = troubles->len >= g_strv_length(servers) && (checkup->roles & ROLES_IN_CLUSTER);
    for (unsigned i = 0; i < troubles->len; i++)
        checkup_fault(
            checkup, is_fatal ? GRADE_FAILURE : GRADE_WARNING, "zookeeper",
            "start most of the ensemble, and check storm.zookeeper.servers and storm.zookeeper.port", "%s",
            (const char *)troubles->pdata[i]);
}

/* ---- The master ---- */

static void check_master(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GObject) leader = g_object_new(WIRE_TYPE_NIMBUS_SUMMARY, NULL);
    g_autoptr(Client) client = client_new(checkup->settings->conf, NULL, &error);
    if (client != NULL)
        client_set_manner(client, PATIENCE_SECS, "nothing can be submitted or assigned");
    if (client != NULL && client_call(client, &(Call){"getLeader", .result.object = leader}, &error)) {
        checkup_pass(checkup, "master", "the leader answers at %s", client_address(client));
        return;
    }
    /* A machine that is to be a master may be the first. */
    checkup_fault(checkup, checkup->roles & (ROLE_NIMBUS | ROLE_UP) ? GRADE_WARNING : GRADE_FAILURE, "master",
                  "start one, and check nimbus.seeds and nimbus.thrift.port", "%s", error->message);
}

void check_peers(Checkup *checkup)
{
    bool is_in_cluster = checkup->roles & ROLES_IN_CLUSTER;
    if (is_in_cluster)
        check_name(checkup);
    if (is_in_cluster || ((checkup->roles & ROLE_UP) && checkup_is_set(checkup, "storm.zookeeper.servers")))
        check_zookeeper(checkup);
    if (checkup->roles & (ROLE_SUPERVISOR | ROLE_CLIENT))
        check_master(checkup);
}
