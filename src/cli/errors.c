/* `bora errors`: what a topology's components have reported. */
#include "cli/output.h"
#include "cli/remote.h"

typedef struct {
    gboolean all;
    char *component;
} Options;

typedef struct {
    const char *component;
    const WireReportedError *error;
} Report;

static int oldest_first(const void *left, const void *right)
{
    const Report *a = left, *b = right;
    if (a->error->time_secs != b->error->time_secs)
        return a->error->time_secs < b->error->time_secs ? -1 : 1;
    return strcmp(a->component, b->component);
}

/* The reports borrow from `info`, which has each component's newest first. */
static GArray *gather(const WireTopologyInfo *info, const char *wanted)
{
    GArray *reports = g_array_new(false, false, sizeof(Report));
    GHashTableIter entries;
    void *component, *list;
    for (g_hash_table_iter_init(&entries, info->errors);
         g_hash_table_iter_next(&entries, &component, &list);) {
        const GPtrArray *errors = list;
        for (unsigned i = errors->len; (wanted == NULL || g_str_equal(component, wanted)) && i-- > 0;)
            g_array_append_vals(reports, &(Report){component, errors->pdata[i]}, 1);
    }
    g_array_sort(reports, oldest_first);
    return reports;
}

static json_object *describe(const Report *report)
{
    const WireReportedError *error = report->error;
    json_object *object = json_object_new_object();
    conf_set_string(object, "component", report->component);
    conf_set_int(object, "time_secs", error->time_secs);
    present_set_text(object, "host", error->host);
    json_object_object_add(object, "port", error->__isset_port ? json_object_new_int(error->port) : NULL);
    conf_set_string(object, "message", error->message);
    return object;
}

/* The message is indented, so that it cannot pass for the heading of another. */
static void print(const Report *report)
{
    const WireReportedError *error = report->error;
    g_autofree char *time = present_time(error->time_secs);
    if (error->host != NULL)
        output_line("%s  %s  (%s:%d)", time, report->component, error->host, error->port);
    else
        output_line("%s  %s", time, report->component);

    g_autoptr(GString) text = g_string_new("    ");
    present_append_lines(text, error->message, strlen(error->message));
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
    g_autoptr(GArray) reports = gather(info, options->component);
    if (reports->len == 0 && options->component != NULL &&
        !remote_check_component(info, options->component, error))
        return;

    g_autoptr(json_object) list = json_object_new_array();
    for (unsigned i = 0; i < reports->len; i++) {
        if (remote->json)
            json_object_array_add(list, describe(&g_array_index(reports, Report, i)));
        else
            print(&g_array_index(reports, Report, i));
    }
    if (remote->json)
        output_json(list);
    else if (reports->len == 0)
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
