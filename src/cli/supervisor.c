/* `bora supervisor`: runs the workers that a cluster's master assigns to this machine. */
#include "cli/commands.h"

#include "base/log.h"
#include "cli/command_line.h"
#include "cli/daemon.h"
#include "member/catalog.h"
#include "member/member.h"
#include "supervisor/supervisor.h"
#include "web/site.h"

#include <unistd.h>

#define SOURCE "bora"

static bool refuse_fetch(G_GNUC_UNUSED void *master, G_GNUC_UNUSED const char *topology_id,
                         G_GNUC_UNUSED const char *dir, GError **error)
{
    return error_set(error, ERROR_NOT_FOUND, "the workers are being stopped");
}

static void log_report(G_GNUC_UNUSED void *master, const char *topology_id,
                       G_GNUC_UNUSED const char *component, const char *message,
                       G_GNUC_UNUSED const char *host, int port)
{
    log_warn(SOURCE, "%s, on slot %d: %s", topology_id, port, message);
}

static int stop_workers(const Settings *settings)
{
    g_autoptr(GError) error = NULL;
    Supervisor *supervisor =
        supervisor_open(settings, &(Upstream){.fetch = refuse_fetch, .report_error = log_report}, &error);
    if (supervisor == NULL)
        return command_fail(EXIT_FAILURE, error);
    supervisor_close(supervisor);
    log_info(SOURCE, "no worker is left");
    return EXIT_SUCCESS;
}

/* The member's threads use the settings until the process ends, so this ends it. */
static G_NORETURN void supervise(const Settings *settings, Daemon *daemon)
{
    g_autoptr(GError) error = NULL;
    Member *member = member_open(settings, &error);
    Website *site = NULL;
    bool started = member != NULL && site_open_supervisor(settings, member, &site, &error) &&
                   daemon_serve(daemon, member_answer, member, &error);
    if (started) {
        daemon_run(daemon);
        log_info(SOURCE, "stopping; the workers go on, and `bora supervisor --stop-workers` ends them");
    } else {
        command_fail(EXIT_FAILURE, error);
    }
    g_clear_pointer(&site, site_close);
    if (member != NULL)
        member_leave(member);
    _exit(started ? EXIT_SUCCESS : EXIT_FAILURE);
}

int command_supervisor(int argc, char **argv)
{
    gboolean stops_workers = false;
    const GOptionEntry entries[] = {{"stop-workers", 0, 0, G_OPTION_ARG_NONE, &stops_workers,
                                     "Stop the workers that a supervisor has left running here, and exit",
                                     NULL},
                                    {0}};
    const CommandSpec spec = {
        .name = "supervisor",
        .summary =
            "Joins the cluster of storm.zookeeper.servers and nimbus.seeds, whose master may be Bora's or "
            "Apache Storm's, and runs the workers that it assigns.",
        .details = "SIGTERM and SIGINT leave the workers running, for the next supervisor to adopt.\n"
                   "storm.yaml is read from $STORM_CONF_DIR, else $STORM_HOME/conf, else ~/.storm.",
        .entries = entries,
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;

    g_autoptr(GError) error = NULL;
    g_autofree char *refusal = catalog_refusal(settings->conf);
    if (refusal != NULL) {
        error_set(&error, ERROR_INVALID, "%s", refusal);
        return command_fail(EXIT_USAGE, error);
    }
    g_autoptr(Daemon) daemon = daemon_open(settings, DAEMON_SUPERVISOR, &error);
    if (daemon == NULL)
        return command_fail(EXIT_FAILURE, error);
    if (stops_workers)
        return stop_workers(settings);
    supervise(settings, daemon);
}
