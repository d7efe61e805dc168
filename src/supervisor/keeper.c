#include "supervisor/keeper.h"

#include "base/log.h"
#include "supervisor/inquest.h"
#include "supervisor/keeper_home.h"
#include "supervisor/keeper_server.h"
#include "supervisor/slot_timer.h"

#define SOURCE "zookeeper"
/* A rebalance leaves it with no client for a moment. */
#define LINGER_MS 3000

struct Keeper {
    const Node *node;
    GPtrArray *clients;
    Slot slot;
    guint timer;
    guint linger;
    int wanted_port;
    KeeperHome *home;     /* NULL until a launch has got it */
    KeeperServer *server; /* NULL between servers */
    bool is_serving;
    char *cause; /* of the failure under way; NULL until it is known */
};

static void step(Keeper *keeper, SlotEvent event);

static void blame(Keeper *keeper, const char *cause)
{
    if (keeper->cause == NULL)
        keeper->cause = g_strdup(cause);
}

/* Returns whether it is gone. */
static bool blame_missing_home(Keeper *keeper)
{
    if (keeper_home_is_intact(keeper->home))
        return false;
    g_autofree char *cause = g_strdup_printf(
        "%s was removed or replaced while in use, so Trident may repeat its transactions", keeper->home->dir);
    blame(keeper, cause);
    return true;
}

static void on_heartbeat(void *pointer)
{
    Keeper *keeper = pointer;
    if (blame_missing_home(keeper)) {
        keeper_server_kill(keeper->server);
        return;
    }
    bool is_first = keeper->slot.state == SLOT_STARTING;
    step(keeper, SLOT_HEARTBEAT);
    if (!is_first)
        return;
    keeper->is_serving = true;
    log_info(SOURCE, "serving on " MANIFEST_ZOOKEEPER_HOST ":%d, pid %d, with its data in %s",
             keeper->home->access.port, keeper_server_pid(keeper->server), keeper->home->dir);
    for (unsigned i = 0; i < keeper->clients->len; i++) {
        const KeeperClient *client = keeper->clients->pdata[i];
        client->serving(client->owner);
    }
}

static void on_fatal(void *keeper, const char *cause)
{
    blame_missing_home(keeper);
    blame(keeper, cause);
}

static void fail(Keeper *keeper, const char *why)
{
    keeper->is_serving = false;
    for (unsigned i = 0; i < keeper->clients->len; i++) {
        const KeeperClient *client = keeper->clients->pdata[i];
        client->failed(client->owner, why);
    }
    step(keeper, SLOT_EXITED);
}

static void on_exited(void *pointer, const char *how)
{
    Keeper *keeper = pointer;
    on_fatal(keeper, how);
    g_autofree char *cause = g_steal_pointer(&keeper->cause);
    const char *log = keeper_server_log(keeper->server);
    g_autofree char *why = log != NULL ? g_strdup_printf("%s; its log is %s", cause, log) : g_strdup(cause);
    g_clear_pointer(&keeper->server, keeper_server_free);
    fail(keeper, why);
}

static void launch(Keeper *keeper)
{
    static const KeeperServerEvents events = {on_heartbeat, on_fatal, on_exited};
    g_autoptr(GError) error = NULL;
    /* A new port restarts the workers, whose sessions and lifeline went with the directory. */
    if (keeper->home != NULL && !keeper_home_is_intact(keeper->home)) {
        g_clear_pointer(&keeper->home, keeper_home_close);
        keeper->wanted_port = 0;
    }
    if (keeper->home == NULL)
        keeper->home = keeper_home_open(keeper->node->settings, keeper->wanted_port, &error);
    if (keeper->home != NULL)
        keeper->server = keeper_server_start(keeper->node, keeper->home, &events, keeper, &error);
    if (keeper->server == NULL)
        fail(keeper, error->message);
}

static gboolean on_deadline(void *pointer)
{
    Keeper *keeper = pointer;
    keeper->timer = 0;
    step(keeper, SLOT_DEADLINE);
    return G_SOURCE_REMOVE;
}

static void step(Keeper *keeper, SlotEvent event)
{
    Nanos now = clock_now();
    SlotState before = keeper->slot.state;
    SlotAction action = slot_step(&keeper->slot, event, now);
    slot_timer_set(&keeper->timer, &keeper->slot, now, on_deadline, keeper);
    if (action == SLOT_LAUNCH) {
        launch(keeper);
    } else if (action == SLOT_KILL) {
        g_autofree char *limit = inquest_describe_limit(&keeper->slot, before);
        blame(keeper, limit);
        keeper_server_kill(keeper->server);
    }
}

/* Gives up all that it holds. The next client starts it afresh. */
static void rest(Keeper *keeper)
{
    json_object *conf = keeper->node->settings->conf;
    g_clear_handle_id(&keeper->timer, g_source_remove);
    g_clear_handle_id(&keeper->linger, g_source_remove);
    g_clear_pointer(&keeper->server, keeper_server_free);
    g_clear_pointer(&keeper->home, keeper_home_close);
    g_clear_pointer(&keeper->cause, g_free);
    keeper->is_serving = false;
    keeper->wanted_port = 0;
    keeper->slot = (Slot){
        .start_limit = conf_int(conf, "supervisor.worker.start.timeout.secs", 0) * SECOND,
        .silence_limit = conf_int(conf, "supervisor.worker.timeout.secs", 0) * SECOND,
        .has_code = true,
    };
}

static gboolean on_unwanted(void *pointer)
{
    Keeper *keeper = pointer;
    keeper->linger = 0;
    if (keeper->server != NULL)
        log_info(SOURCE, "stopping, since no topology needs it");
    rest(keeper);
    return G_SOURCE_REMOVE;
}

Keeper *keeper_new(const Node *node)
{
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){.node = node, .clients = g_ptr_array_new()};
    rest(keeper);
    return keeper;
}

void keeper_join(Keeper *keeper, KeeperClient *client, int port)
{
    bool is_resting = keeper->clients->len == 0 && keeper->linger == 0;
    g_clear_handle_id(&keeper->linger, g_source_remove);
    g_ptr_array_add(keeper->clients, client);
    if (port != 0)
        keeper->wanted_port = port;
    if (is_resting)
        keeper->timer = g_idle_add_full(G_PRIORITY_DEFAULT, on_deadline, keeper, NULL);
}

void keeper_leave(Keeper *keeper, KeeperClient *client)
{
    if (g_ptr_array_remove(keeper->clients, client) && keeper->clients->len == 0)
        keeper->linger = g_timeout_add(LINGER_MS, on_unwanted, keeper);
}

const ZooKeeperAccess *keeper_access(const Keeper *keeper)
{
    return keeper->is_serving ? &keeper->home->access : NULL;
}

void keeper_free(Keeper *keeper)
{
    rest(keeper);
    g_ptr_array_unref(keeper->clients);
    g_free(keeper);
}
