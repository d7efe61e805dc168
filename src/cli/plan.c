/* `bora plan`: what the master would move and why, or why not. */
#include "cli/output.h"
#include "cli/remote.h"
#include "insight/intentions.h"

static json_object *ask_plan(const Remote *remote, const char *id, GError **error)
{
    g_autofree char *text = NULL;
    if (extras_call(remote->client, (Call){"boraPlan", {[1] = {.text = id}}, .result.text = &text}, error))
        return extras_parse(text, error);
    if (g_error_matches(*error, CALL_ERROR, CALL_UNKNOWN_METHOD)) {
        g_clear_error(error);
        call_fail(error, CALL_UNKNOWN_METHOD,
                  "the master at %s makes no plans, since it is Storm's or an earlier Bora's: upgrade it",
                  client_address(remote->client));
    }
    return NULL;
}

static void show_plan(const Remote *remote, G_GNUC_UNUSED void *options, GError **error)
{
    const char *name = remote->operands[0];
    g_autoptr(WireTopologySummary) topology = name != NULL ? remote_topology(remote, name, error) : NULL;
    if (name != NULL && topology == NULL)
        return;
    g_autoptr(json_object) plan = ask_plan(remote, topology != NULL ? topology->id : "", error);
    if (plan != NULL && remote->json) {
        output_json(plan);
    } else if (plan != NULL) {
        g_autofree char *text = intentions_text(plan);
        output_write(text);
    }
}

int command_plan(int argc, char **argv)
{
    const RemoteSpec spec = {
        .command =
            {.name = "plan",
             .operands = "[NAME]",
             .summary =
                 "Shows the machines' loads, each topology's critical path, and what the master would\n"
                 "move and why, or why not. It changes nothing.",
             .details = "Example:\n  bora plan wordcount\n"},
        .max_operands = 1,
        .json_help = "Print a JSON object",
        .run = show_plan,
    };
    return remote_run(&spec, NULL, argc, argv);
}
