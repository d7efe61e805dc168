/* `bora recovery`: how a topology's components recover, and where their tasks and copies are. */
#include "cli/output.h"
#include "cli/recovery_client.h"
#include "cli/running.h"
#include "insight/checkpoints.h"

static void show_recovery(const Remote *remote, void *has_trouble, GError **error)
{
    g_autoptr(Running) running = running_fetch(remote, remote->operands[0], error);
    g_autoptr(json_object) workers =
        running != NULL ? recovery_ask(remote, running->summary->id, NULL, error) : NULL;
    if (workers == NULL)
        return;
    g_autoptr(json_object) report = checkpoints_report(running->graph, workers);
    *(bool *)has_trouble = conf_length(json_object_object_get(report, "troubles")) > 0;
    if (remote->json) {
        conf_set_string(report, "name", running->summary->name);
        conf_set_string(report, "id", running->summary->id);
        output_json(report);
    } else {
        g_autofree char *text = checkpoints_text(report, wall_clock_ms());
        output_write(text);
    }
}

int command_recovery(int argc, char **argv)
{
    const RemoteSpec spec = {
        .command = {.name = "recovery",
                    .operands = "NAME",
                    .summary =
                        "Shows each component's recovery mode and why, the latest checkpoint, and where "
                        "each task\nand its standby are.",
                    .details = "It exits with 6 if a worker has trouble, or does not answer.\n\n"
                               "Example:\n  bora recovery wordcount\n"},
        .min_operands = 1,
        .max_operands = 1,
        .json_help = "Print a JSON object",
        .run = show_recovery,
    };
    bool has_trouble = false;
    int status = remote_run(&spec, &has_trouble, argc, argv);
    return status == EXIT_SUCCESS && has_trouble ? EXIT_UNHEALTHY : status;
}
