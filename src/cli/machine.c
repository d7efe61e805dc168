#include "cli/machine.h"

#include "base/error.h"
#include "nimbus/master_blobs.h"
#include "nimbus/steward.h"
#include "store/demand.h"
#include "store/sqlite.h"

#include <glib-unix.h>
#include <sys/eventfd.h>

/* ---- Between the master and the supervisor ---- */

static bool fetch(void *pointer, const char *topology_id, const char *dir, GError **error)
{
    const Machine *machine = pointer;
    return master_export(machine->master, topology_id, dir, error) &&
           (machine->furnisher.furnish == NULL ||
            machine->furnisher.furnish(machine->furnisher.context, dir, error));
}

static bool fetch_blob(void *machine, const char *key, const char *path, int64_t *version, GError **error)
{
    return master_export_blob(((Machine *)machine)->master, key, path, version, error);
}

static void report_error(void *machine, const char *topology_id, const char *component, const char *message,
                         const char *host, int port)
{
    master_report_error(((Machine *)machine)->master, topology_id, component, message, host, port);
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
    Nanos until_round = steward_advance(machine->steward);
    wait = MIN(wait, until_round);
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
                                                      .master = machine,
                                                      .has_one_node = true},
                                          error);
    if (machine->supervisor == NULL)
        return false;
    register_node(machine);

    machine->desk = (Desk){supervisor_roster(machine->supervisor), settings->artifacts_dir,
                           supervisor_scheduler(machine->supervisor)};
    machine->service = (Service){.master = machine->master,
                                 .fleet = fleet_new(supervisor_node(machine->supervisor)->id, &machine->desk),
                                 .conf = settings->conf,
                                 .started = clock_now()};
    machine->steward = steward_new(machine->master, machine->service.fleet, raise_changed, machine);
    machine->watch = g_unix_fd_add(machine->changed, G_IO_IN, on_changed, machine);
    return true;
}

Machine *machine_open(const Settings *settings, Furnisher furnisher, GError **error)
{
    g_autoptr(Machine) machine = g_new(Machine, 1);
    *machine = (Machine){.settings = settings, .furnisher = furnisher, .changed = -1};
    return start(machine, error) ? g_steal_pointer(&machine) : NULL;
}

void machine_close(Machine *machine)
{
    g_clear_handle_id(&machine->watch, g_source_remove);
    g_clear_handle_id(&machine->timer, g_source_remove);
    g_clear_pointer(&machine->steward, steward_free);
    g_clear_pointer(&machine->service.fleet, fleet_free);
    g_clear_pointer(&machine->supervisor, supervisor_close);
    g_clear_pointer(&machine->master, master_free);
    g_clear_pointer(&machine->store, store_close);
    if (machine->changed >= 0)
        close(machine->changed);
    g_free(machine);
}
