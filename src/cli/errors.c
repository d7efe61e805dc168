/* `bora errors`: what a topology's components have reported. */
#include "insight/errors.h"
#include "cli/output.h"
#include "cli/remote.h"

typedef struct {
    gboolean all;
    char *component;
} Options;

/* The message is indented, so that it cannot pass for the heading of another. */
static void print(json_object *report)
{
    const char *component = conf_string(report, "component", ""), *host = conf_string(report, "host", NULL),
               *message = conf_string(report, "message", "");
    g_autofree char *time = present_time(conf_count(report, "time_secs"));
    if (host != NULL)
        output_line("%s  %s  (%s:%d)", time, component, host, conf_int(report, "port", 0));
    else
        output_line("%s  %s", time, component);

    g_autoptr(GString) text = g_string_new("    ");
    present_append_lines(text, message, strlen(message));
    g_string_truncate(text, strlen(g_strchomp(text->str)));
    g_string_replace(text, "\n", "\n    ", 0);
    output_write(g_string_append_c(text, '\n')->str);
}

static void show_errors(const Remote *remote, void *pointer, GError **error)
{
    const Options *options = pointer;
    g_autoptr(WireTopologyInfo) info = remote_info(
        remote, remote->operands[0], options->all ? WIRE_ERRORS_WANTED_ALL : WIRE_ERRORS_WANTED_ONE, error);
    if (info == NULL)
        return;
    g_autoptr(json_object) reports = errors_json(info, options->component);
    if (conf_length(reports) == 0 && options->component != NULL &&
        !remote_check_component(info, options->component, error))
        return;

    for (size_t i = 0; !remote->json && i < conf_length(reports); i++)
        print(json_object_array_get_idx(reports, i));
    if (remote->json)
        output_json(reports);
    else if (conf_length(reports) == 0)
        output_note("%s has reported no errors",
                    options->component != NULL ? options->component : info->name);
}

int command_errors(int argc, char **argv)
{
    Options options = {0};
    const GOptionEntry entries[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &options.all, "Show all that are kept, not only the latest", NULL},
        {"component", 0, 0, G_OPTION_ARG_FILENAME, &options.component, "Show only this one's", "COMPONENT"},
        {0},
    };
    const RemoteSpec spec = {
        .command = {.name = "errors",
                    .operands = "NAME",
                    .summary = "Shows the latest error of each of a topology's components, oldest first.",
                    .details = "Example:\n  bora errors wordcount --component split --all\n",
                    .entries = entries},
        .min_operands = 1,
        .max_operands = 1,
        .json_help = "Print a JSON list",
        .run = show_errors,
    };
    int status = remote_run(&spec, &options, argc, argv);
    g_free(options.component);
    return status;
}
