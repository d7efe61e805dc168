/* `bora up`: a master, its Thrift service, a supervisor and a DRPC server, wired together in one process.
 *
 * Clients' threads change the master. The main thread then carries its assignments to the supervisor. */
#include "cli/commands.h"

#include "base/error.h"
#include "base/log.h"
#include "cli/command_line.h"
#include "cli/daemon.h"
#include "drpc/drpc.h"
#include "nimbus/master_blobs.h"
#include "nimbus/service.h"
#include "policy/zookeeper_need.h"
#include "store/demand.h"
#include "store/sqlite.h"
#include "supervisor/supervisor.h"
#include "web/site.h"

#include <glib-unix.h>
#include <sys/eventfd.h>

#define SOURCE "bora"

typedef struct {
    const Settings *settings;
    int changed; /* an eventfd that the master raises */
    Store *store;
    Master *master;
    Supervisor *supervisor;
    Drpc *drpc; /* NULL if it is turned off */
    Desk desk;
    Service service;
    Website *site; /* may be NULL */
    guint timer;
} Machine;

/* ---- Between the master and the supervisor ---- */

static bool fetch(void *master, const char *topology_id, const char *dir, GError **error)
{
    return master_export(master, topology_id, dir, error);
}

static bool fetch_blob(void *master, const char *key, const char *path, int64_t *version, GError **error)
{
    return master_export_blob(master, key, path, version, error);
}

static void report_error(void *master, const char *topology_id, const char *component, const char *message,
                         const char *host, int port)
{
    master_report_error(master, topology_id, component, message, host, port);
}

static void raise_changed(void *machine)
{
    eventfd_write(((Machine *)machine)->changed, 1);
}

static gboolean on_timer(void *pointer)
{
    Machine *machine = pointer;
    machine->timer = 0;
    raise_changed(machine);
    return G_SOURCE_REMOVE;
}

static gboolean on_changed(int changed, G_GNUC_UNUSED GIOCondition condition, void *pointer)
{
    Machine *machine = pointer;
    eventfd_read(changed, &(eventfd_t){0});
    Nanos wait = master_advance(machine->master);
    g_clear_handle_id(&machine->timer, g_source_remove);
    machine->timer = g_timeout_add((guint)MIN(wait / MILLISECOND, INT_MAX), on_timer, machine);

    g_autoptr(GPtrArray) placements =
        master_placements(machine->master, supervisor_node(machine->supervisor)->id);
    g_autofree Assignment *assignments = g_new(Assignment, placements->len);
    for (unsigned i = 0; i < placements->len; i++) {
        const Placement *placement = placements->pdata[i];
        assignments[i] = (Assignment){.topology_id = placement->topology_id,
                                      .port = placement->port,
                                      .active = placement->active,
                                      .revision = placement->revision,
                                      .layout = placement->layout,
                                      .directives = placement->directives};
    }
    supervisor_assign(machine->supervisor, assignments, placements->len);
    return G_SOURCE_CONTINUE;
}

/* ---- Starting and stopping ---- */

static void register_node(Machine *machine)
{
    json_object *conf = machine->settings->conf;
    const Node *node = supervisor_node(machine->supervisor);
    g_autoptr(NodeRecord) record = demand_node(conf, node->id, node->hostname);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_ptr_array_add(nodes, record);
    master_set_nodes(machine->master, nodes);
}

static bool start(Machine *machine, GError **error)
{
    const Settings *settings = machine->settings;
    if (!drpc_start_embedded(settings->conf, &machine->drpc, error))
        return false;
    g_autofree char *database = g_build_filename(settings->local_dir, "bora.db", NULL);
    machine->store = sqlite_store_open(database, error);
    if (machine->store == NULL)
        return false;

    machine->changed = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (machine->changed < 0)
        return error_from_errno(error, "cannot create an eventfd");
    machine->master = master_open(settings, machine->store, raise_changed, machine, error);
    if (machine->master == NULL)
        return false;
    machine->supervisor = supervisor_open(settings,
                                          &(Upstream){.fetch = fetch,
                                                      .fetch_blob = fetch_blob,
                                                      .report_error = report_error,
                                                      .master = machine->master,
                                                      .has_one_node = true},
                                          error);
    if (machine->supervisor == NULL)
        return false;
    register_node(machine);

    machine->desk = (Desk){supervisor_roster(machine->supervisor), settings->artifacts_dir};
    machine->service = (Service){.master = machine->master,
                                 .fleet = fleet_new(supervisor_node(machine->supervisor)->id, &machine->desk),
                                 .conf = settings->conf,
                                 .started = clock_now()};
    return site_open_master(settings, (Insider){service_answer, &machine->service}, &machine->desk,
                            &machine->site, error);
}

static void serve(Machine *machine, Daemon *daemon)
{
    guint watch = g_unix_fd_add(machine->changed, G_IO_IN, on_changed, machine);
    daemon_run(daemon);
    log_info(SOURCE, "stopping; the topologies resume at the next start");
    g_source_remove(watch);
    g_clear_handle_id(&machine->timer, g_source_remove);
}

static void stop(Machine *machine)
{
    g_clear_pointer(&machine->site, site_close);
    if (machine->drpc != NULL)
        drpc_close(machine->drpc);
    g_clear_pointer(&machine->service.fleet, fleet_free);
    g_clear_pointer(&machine->supervisor, supervisor_close);
    g_clear_pointer(&machine->drpc, drpc_stop);
    g_clear_pointer(&machine->master, master_free);
    g_clear_pointer(&machine->store, store_close);
    if (machine->changed >= 0)
        close(machine->changed);
}

int command_up(int argc, char **argv)
{
    const CommandSpec spec = {
        .name = "up",
        .summary = "Runs a master, a supervisor and a DRPC server until SIGTERM or SIGINT. Submit to it with "
                   "`storm jar`.",
        .details = "storm.yaml is read from $STORM_CONF_DIR, else $STORM_HOME/conf, else ~/.storm.",
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;
    zookeeper_heed_given(settings->conf, settings->origins);

    g_autoptr(GError) error = NULL;
    Machine machine = {.settings = settings, .changed = -1};
    g_autoptr(Daemon) daemon = daemon_open(settings, DAEMON_BOTH, &error);
    bool started = daemon != NULL && start(&machine, &error) &&
                   daemon_serve(daemon, service_answer, &machine.service, &error);
    if (started)
        serve(&machine, daemon);
    else
        command_fail(EXIT_FAILURE, error);
    stop(&machine);
    return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
