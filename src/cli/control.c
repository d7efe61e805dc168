/* `bora kill`, `activate`, `deactivate` and `rebalance`, with the options that Storm's have. */
#include "base/settings_review.h"
#include "cli/output.h"
#include "cli/remote.h"

/* Storm's launcher and its Java commands have different long names for -w. */
#define WAIT_ENTRIES(target)                                                                             \
    {                                                                                                    \
        "wait", 'w', 0, G_OPTION_ARG_FILENAME, target, "Wait this long instead of the message time-out", \
        "SECS"},                                                                                         \
    {                                                                                                    \
        "wait-time-secs", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, target, NULL, NULL             \
    }

/* Optional fields are only sent if set as properties. */
static bool set_number(void *wire, const char *field, const char *option, const char *text, int least,
                       GError **error)
{
    int number = 0;
    if (!remote_read_number(option, text, least, &number, error))
        return false;
    if (text != NULL)
        g_object_set(wire, field, number, NULL);
    return true;
}

/* ---- kill ---- */

typedef struct {
    char *wait;
    gboolean ignore_errors;
} KillOptions;

static void kill_topologies(const Remote *remote, void *pointer, GError **error)
{
    const KillOptions *options = pointer;
    g_autoptr(GObject) wire = g_object_new(WIRE_TYPE_KILL_OPTIONS, NULL);
    if (!set_number(wire, "wait_secs", "--wait", options->wait, 0, error))
        return;
    for (GStrv name = remote->operands; *name != NULL; name++) {
        g_autoptr(GError) cause = NULL;
        if (remote_call_by_name(
                remote, (Call){"killTopologyWithOpts", .arguments = {{.text = *name}, {.object = wire}}},
                &cause)) {
            output_note("killed %s", *name);
            continue;
        }
        /* The last failure is the command's. */
        if (*error != NULL)
            output_note("%s", (*error)->message);
        g_clear_error(error);
        *error = g_steal_pointer(&cause);
        if (!options->ignore_errors || g_error_matches(*error, CALL_ERROR, CALL_UNREACHABLE))
            return;
    }
}

int command_kill(int argc, char **argv)
{
    KillOptions options = {0};
    const GOptionEntry entries[] = {
        WAIT_ENTRIES(&options.wait),
        {"ignore-errors", 'i', 0, G_OPTION_ARG_NONE, &options.ignore_errors,
         "Go on to the other names after a failure", NULL},
        {0},
    };
    const RemoteSpec spec = {
        .command = {.name = "kill",
                    .operands = "NAME...",
                    .summary =
                        "Deactivates topologies now, and removes them once their tuples have had time to "
                        "finish.\nIt returns at once; a name is free when `bora list` no longer shows it.",
                    .details = "Example:\n  bora kill -w 0 wordcount\n",
                    .entries = entries},
        .min_operands = 1,
        .max_operands = UINT_MAX,
        .run = kill_topologies,
    };
    int status = remote_run(&spec, &options, argc, argv);
    g_free(options.wait);
    return status;
}

/* ---- activate and deactivate ---- */

static void call_verb(const Remote *remote, void *verb, GError **error)
{
    if (remote_call_by_name(remote, (Call){verb, .arguments = {{.text = remote->operands[0]}}}, error))
        output_note("%sd %s", (const char *)verb, remote->operands[0]);
}

static int run_verb(char *verb, const char *summary, int argc, char **argv)
{
    g_autofree char *details = g_strdup_printf("Example:\n  bora %s wordcount\n", verb);
    const RemoteSpec spec = {
        .command = {.name = verb, .operands = "NAME", .summary = summary, .details = details},
        .min_operands = 1,
        .max_operands = 1,
        .run = call_verb,
    };
    return remote_run(&spec, verb, argc, argv);
}

int command_activate(int argc, char **argv)
{
    return run_verb("activate", "Lets a topology's spouts emit again.", argc, argv);
}

int command_deactivate(int argc, char **argv)
{
    return run_verb("deactivate", "Pauses a topology's spouts. Its bolts finish what is under way.", argc,
                    argv);
}

/* ---- rebalance ---- */

typedef struct {
    char *wait;
    char *n_workers;
    GStrv executors;
    char *resources;
    char *conf;
} RebalanceOptions;

static bool add_executors(WireRebalanceOptions *wire, const char *option, GError **error)
{
    const char *equals = strrchr(option, '=');
    if (equals == NULL || equals == option || !g_utf8_validate(option, -1, NULL))
        return error_set(error, ERROR_INVALID, "--executor: expected COMPONENT=NUMBER, not '%s'", option);
    int count = 0;
    if (!remote_read_number("--executor", equals + 1, 1, &count, error))
        return false;
    g_hash_table_insert(wire->n_executors, g_strndup(option, (size_t)(equals - option)),
                        g_memdup2(&count, sizeof count));
    wire->__isset_n_executors = true;
    return true;
}

static json_object *read_object(const char *option, const char *text, GError **error)
{
    json_object *object = conf_parse(text != NULL ? text : "{}", error);
    if (object == NULL)
        g_prefix_error(error, "%s: expected a JSON object: ", option);
    return object;
}

static bool add_resources(WireRebalanceOptions *wire, const char *component, json_object *amounts)
{
    if (!json_object_is_type(amounts, json_type_object))
        return false;
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(wire->resources, g_strdup(component), table);
    wire->__isset_resources = true;
    json_object_iter entry;
    json_object_object_foreachC (amounts, entry) {
        if (!json_object_is_type(entry.val, json_type_int) &&
            !json_object_is_type(entry.val, json_type_double))
            return false;
        double amount = json_object_get_double(entry.val);
        g_hash_table_insert(table, g_strdup(entry.key), g_memdup2(&amount, sizeof amount));
    }
    return true;
}

static bool set_resources(WireRebalanceOptions *wire, const char *text, GError **error)
{
    g_autoptr(json_object) components = read_object("--resources", text, error);
    if (components == NULL)
        return false;
    json_object_iter entry;
    json_object_object_foreachC (components, entry) {
        if (!add_resources(wire, entry.key, entry.val))
            return error_set(error, ERROR_INVALID, "--resources: expected {\"%s\": {\"RESOURCE\": NUMBER}}",
                             entry.key);
    }
    return true;
}

/* The master judges them, but only logs its warnings. */
static void warn_of_overrides(json_object *overrides)
{
    g_autoptr(json_object) given = conf_copy(overrides);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    settings_review(given, &(Review){.warnings = warnings}, NULL);
    for (unsigned i = 0; i < warnings->len; i++)
        output_note("warning: %s", (const char *)warnings->pdata[i]);
}

/* As in Storm, -c overrides settings too. Those that only say how to reach the master are left out. */
static bool set_conf(WireRebalanceOptions *wire, const char *text, const Settings *settings, GError **error)
{
    g_autoptr(json_object) overrides = read_object("--topology-conf", text, error);
    if (overrides == NULL)
        return false;
    json_object_iter entry;
    json_object_object_foreachC (settings->conf, entry) {
        if (g_str_equal(settings_origin(settings, entry.key), "-c") &&
            !g_str_has_prefix(entry.key, "nimbus.") && !g_str_has_prefix(entry.key, "storm.thrift."))
            json_object_object_add(overrides, entry.key, conf_copy(entry.val));
    }
    warn_of_overrides(overrides);
    if (json_object_object_length(overrides) > 0)
        g_object_set(wire, "conf_overrides", conf_text(overrides), NULL);
    return true;
}

static void rebalance(const Remote *remote, void *pointer, GError **error)
{
    const RebalanceOptions *options = pointer;
    g_autoptr(GObject) object = g_object_new(WIRE_TYPE_REBALANCE_OPTIONS, NULL);
    WireRebalanceOptions *wire = WIRE_REBALANCE_OPTIONS(object);
    for (GStrv option = options->executors; option != NULL && *option != NULL; option++) {
        if (!add_executors(wire, *option, error))
            return;
    }
    const Call call = {"rebalance", .arguments = {{.text = remote->operands[0]}, {.object = wire}}};
    if (set_number(wire, "wait_secs", "--wait", options->wait, 0, error) &&
        set_number(wire, "n_workers", "--num-workers", options->n_workers, 1, error) &&
        set_resources(wire, options->resources, error) &&
        set_conf(wire, options->conf, remote->settings, error) && remote_call_by_name(remote, call, error))
        output_note("rebalancing %s", remote->operands[0]);
}

int command_rebalance(int argc, char **argv)
{
    RebalanceOptions options = {0};
    const GOptionEntry entries[] = {
        WAIT_ENTRIES(&options.wait),
        {"num-workers", 'n', 0, G_OPTION_ARG_FILENAME, &options.n_workers, "Use this many workers", "N"},
        {"executor", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &options.executors,
         "Give a component N executors; may be repeated", "COMPONENT=N"},
        {"resources", 'r', 0, G_OPTION_ARG_FILENAME, &options.resources,
         "Change resources: {\"COMPONENT\": {\"RESOURCE\": NUMBER}}", "JSON"},
        {"topology-conf", 't', 0, G_OPTION_ARG_FILENAME, &options.conf, "Change settings: {\"KEY\": VALUE}",
         "JSON"},
        {0},
    };
    const RemoteSpec spec = {
        .command =
            {.name = "rebalance",
             .operands = "NAME",
             .summary =
                 "Gives a topology a new shape. If -e leaves every task in its worker, that happens at once, "
                 "as it\nruns. Otherwise the topology is deactivated for the wait, and workers restart.",
             .details = "Example:\n  bora rebalance wordcount -w 5 -e split=4 -t "
                        "'{\"topology.max.spout.pending\": 500}'\n",
             .entries = entries},
        .min_operands = 1,
        .max_operands = 1,
        .run = rebalance,
    };
    int status = remote_run(&spec, &options, argc, argv);
    g_free(options.wait);
    g_free(options.n_workers);
    g_strfreev(options.executors);
    g_free(options.resources);
    g_free(options.conf);
    return status;
}
