/* `bora drpc`: a cluster's DRPC server. It keeps no state, and needs neither a master nor ZooKeeper. */
#include "cli/commands.h"

#include "base/log.h"
#include "cli/command_line.h"
#include "drpc/drpc.h"

#define SOURCE "bora"
#define BIND_KEY "bora.bind.address"

static gboolean on_signal(void *is_stopping)
{
    *(bool *)is_stopping = true;
    return G_SOURCE_CONTINUE;
}

int command_drpc(int argc, char **argv)
{
    const CommandSpec spec = {
        .name = "drpc",
        .summary = "Runs a DRPC server until SIGTERM or SIGINT, for the topologies of Bora or Apache Storm "
                   "that name this machine in drpc.servers. `bora up` has one of its own.",
        .details = "storm.yaml is read from $STORM_CONF_DIR, else $STORM_HOME/conf, else ~/.storm.",
    };
    g_auto(GStrv) operands = NULL;
    g_autoptr(Settings) settings = command_line_read(&spec, argc, argv, &operands);
    if (settings == NULL)
        return EXIT_USAGE;
    log_info(SOURCE, "settings from %s", settings->file != NULL ? settings->file : "the defaults");
    for (unsigned i = 0; i < settings->warnings->len; i++)
        log_warn(SOURCE, "%s", (const char *)settings->warnings->pdata[i]);

    bool is_stopping = false;
    command_catch_signals(on_signal, &is_stopping);
    /* Like a cluster's other daemons, it listens on every address unless it is told one. */
    bool is_unset = g_str_equal(settings_origin(settings, BIND_KEY), "default");
    g_autoptr(GError) error = NULL;
    g_autoptr(Drpc) drpc =
        drpc_start(settings->conf, is_unset ? NULL : conf_string(settings->conf, BIND_KEY, NULL), &error);
    if (drpc == NULL)
        return command_fail(EXIT_FAILURE, error);
    log_info(SOURCE, "listening on %s", drpc_describe(drpc));
    while (!is_stopping)
        g_main_context_iteration(NULL, true);
    log_info(SOURCE, "stopping");
    return EXIT_SUCCESS;
}
