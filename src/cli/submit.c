/* `bora submit`: packs a topology, checks what can be checked first, uploads it and submits it. */
#include "cli/output.h"
#include "cli/remote.h"
#include "cli/upload.h"
#include "nimbus/inbox.h"
#include "nimbus/submission.h"
#include "package/package.h"

static volatile sig_atomic_t interrupted; /* the signal's number */

static void on_signal(int number)
{
    interrupted = number;
}

/* The first signal lets an upload clear up after itself. A second ends the process, should the master hang.
 */
static void defer_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (signal(numbers[i], SIG_IGN) != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART},
                      NULL);
    }
}

/* ---- Before uploading ---- */

static bool check_name(const Remote *remote, const char *name, GError **error)
{
    gboolean is_allowed = false;
    const Call call = {"isTopologyNameAllowed", {{.text = name}}, .result.flag = &is_allowed};
    if (!submission_check_name(name, error) || !client_call(remote->client, &call, error))
        return false;
    if (is_allowed)
        return true;
    g_autoptr(GError) absence = NULL;
    g_autoptr(WireTopologySummary) holder = remote_topology(remote, name, &absence);
    if (holder == NULL)
        return call_fail(error, CALL_REFUSED,
                         "the master does not allow the name '%s': choose another with --name", name);
    return call_fail(
        error, CALL_REFUSED, "a topology named '%s' %s, or choose another name with --name", name,
        g_str_equal(holder->status, "KILLED") ? "is being killed: wait until `bora list` drops it"
                                              : "exists already: `bora kill` it");
}

static bool learn_limits(const Remote *remote, Uploader *uploader, GError **error)
{
    g_autoptr(json_object) conf = remote_conf(remote, NULL, error);
    uploader->max_request_size = (size_t)conf_int(conf, "nimbus.thrift.max_buffer_size", INT_MAX);
    bool is_bora = conf_string(conf, "bora.bind.address", NULL) != NULL;
    uploader->max_jar_size = is_bora ? INBOX_MAX_JAR_BYTES : SIZE_MAX;
    uploader->max_blob_size = is_bora ? INBOX_MAX_BLOB_BYTES : SIZE_MAX;
    client_set_limit(remote->client, uploader->max_request_size);
    return conf != NULL;
}

static GObject *new_options(const Package *package)
{
    WireSubmitOptions *options = g_object_new(WIRE_TYPE_SUBMIT_OPTIONS, NULL);
    options->initial_status = package->active ? WIRE_INITIAL_STATUS_ACTIVE : WIRE_INITIAL_STATUS_INACTIVE;
    options->__isset_credentials = g_hash_table_size(package->credentials) > 0;
    GHashTableIter entries;
    void *key, *value;
    for (g_hash_table_iter_init(&entries, package->credentials);
         g_hash_table_iter_next(&entries, &key, &value);)
        g_hash_table_insert(options->credentials->entries, g_strdup(key), g_strdup(value));
    return G_OBJECT(options);
}

/* ---- Uploading and submitting ---- */

static bool upload_dependencies(const Uploader *uploader, Package *package, GPtrArray *keys, GError **error)
{
    for (GStrv path = package->dependencies; path != NULL && *path != NULL; path++) {
        char *key = upload_dependency(uploader, *path, error);
        if (key == NULL)
            return false;
        g_ptr_array_add(keys, key);
        g_ptr_array_add(package->code->dependency_jars, g_strdup(key));
        package->code->__isset_dependency_jars = true;
    }
    return true;
}

/* An upload lives in one master, so after a failover it starts again. */
static char *upload_to_leader(const Uploader *uploader, const char *jar, GError **error)
{
    g_autofree char *first = g_strdup(client_address(uploader->client));
    char *location = upload_jar(uploader, jar, error);
    bool has_moved = !g_str_equal(first, client_address(uploader->client));
    if (location != NULL || !(has_moved || g_error_matches(*error, CALL_ERROR, CALL_UNREACHABLE)))
        return location;
    output_note("%s; uploading again", (*error)->message);
    g_clear_error(error);
    return upload_jar(uploader, jar, error);
}

/* `keys` gains those of the blobs that were made. */
static bool send_package(const Remote *remote, Package *package, GPtrArray *keys, GError **error)
{
    Uploader uploader = {.client = remote->client, .interrupted = &interrupted};
    g_autoptr(GObject) options = new_options(package);
    Call call = {"submitTopologyWithOpts", .arguments = {{.text = package->name},
                                                         {.text = ""},
                                                         {.text = conf_text(package->conf)},
                                                         {.object = package->code},
                                                         {.object = options}}};
    if (!check_name(remote, package->name, error) || !learn_limits(remote, &uploader, error) ||
        !client_check_size(remote->client, &call, error))
        return false;

    defer_signals();
    const char *jar = package_jar(package, error);
    if (jar == NULL || !upload_dependencies(&uploader, package, keys, error))
        return false;
    g_autofree char *location = upload_to_leader(&uploader, jar, error);
    if (location == NULL)
        return false;
    call.arguments[1].text = location;
    if (client_call(remote->client, &call, error))
        return true;
    if (g_error_matches(*error, CALL_ERROR, CALL_UNREACHABLE))
        g_prefix_error(error, "see `bora list` for whether %s was submitted: ", package->name);
    return false;
}

/* Returns the topology's name, for the caller to free. */
static char *load_and_send(const Remote *remote, const PackageRequest *request, GError **error)
{
    g_autoptr(Package) package = package_load(request, remote->settings, error);
    if (package == NULL) {
        (*error)->code = ERROR_SYSTEM; /* a faulty topology is no wrong command line, as in `bora check` */
        return NULL;
    }
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    if (send_package(remote, package, keys, error))
        return g_strdup(package->name);
    /* A master that did not answer may have taken the topology, which then needs its blobs. */
    for (unsigned i = 0; i < keys->len && !g_error_matches(*error, CALL_ERROR, CALL_UNREACHABLE); i++)
        client_call(remote->client, &(Call){"deleteBlob", .arguments = {{.text = keys->pdata[i]}}}, NULL);
    return NULL;
}

static void submit(const Remote *remote, void *request, GError **error)
{
    g_autofree char *name = load_and_send(remote, request, error);
    if (name == NULL)
        return;
    /* It is submitted whether or not its id can be had. */
    g_autoptr(GError) absence = NULL;
    g_autoptr(WireTopologySummary) summary = remote_topology(remote, name, &absence);
    output_note("submitted %s to %s", name, client_address(remote->client));
    if (remote->json) {
        g_autoptr(json_object) receipt = json_object_new_object();
        conf_set_string(receipt, "name", name);
        present_set_text(receipt, "id", summary != NULL ? summary->id : NULL);
        output_json(receipt);
    } else if (summary != NULL) {
        output_line("%s", summary->id);
    }
}

int command_submit(int argc, char **argv)
{
    g_auto(PackageRequest) request = {0};
    const GOptionEntry entries[] = {
        {"inactive", 0, 0, G_OPTION_ARG_NONE, &request.inactive, "Start with the spouts paused", NULL},
        {0},
    };
    const RemoteSpec spec = {
        .command = {.name = "submit",
                    .operands = "FILE.yaml | FILE.jar MAIN [ARGUMENT]...",
                    .summary =
                        "Submits a Flux file's topology, or the one that a main class builds, and prints its "
                        "id.\nWhat follows a main class is for that class, so put options first.",
                    .details = "Examples:\n  bora submit wordcount.yaml -c topology.max.spout.pending=500\n"
                               "  bora submit --jars lib/a.jar,lib/b.jar app.jar com.example.Main prod\n",
                    .entries = entries,
                    .topology = &request},
        .min_operands = 1,
        .max_operands = UINT_MAX,
        .json_help = "Print a JSON object",
        .run = submit,
    };
    int status = remote_run(&spec, &request, argc, argv);
    /* So that a shell sees why it ended. */
    if (interrupted != 0 && status != EXIT_SUCCESS)
        raise(interrupted);
    return status;
}
