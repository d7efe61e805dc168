/* `bora update`: replaces a running topology's code or graph, and keeps its state. */
#include "cli/output.h"
#include "cli/replacement.h"
#include "cli/saving.h"

typedef struct {
    PackageRequest request;
    char *timeout;
    char *keep;
    char *finish;
    char *undo;
} UpdateOptions;

static bool begin(const Remote *remote, const UpdateOptions *options, int patience_secs, GError **error)
{
    g_autoptr(Package) package = package_load(&options->request, remote->settings, error);
    const Replacement how = {options->keep, options->request.dropped, patience_secs};
    return package != NULL ? replacement_update(remote, remote->operands[0], package, how, error)
                           : remote_blame_topology(error);
}

static bool begin_or_resume(const Remote *remote, const UpdateOptions *options, GError **error)
{
    int patience_secs = SAVING_DEFAULT_PATIENCE_SECS;
    if (!remote_read_number("--timeout", options->timeout, 1, &patience_secs, error))
        return false;
    if ((options->request.words != NULL) + (options->finish != NULL) + (options->undo != NULL) != 1)
        return error_set(
            error, ERROR_INVALID,
            "expected the topology's name, and then one of FILE.yaml, FILE.jar MAIN, --finish DIR "
            "and --undo DIR");
    if (options->request.words != NULL)
        return begin(remote, options, patience_secs, error);
    if (options->keep != NULL || options->request.dropped != NULL)
        return error_set(error, ERROR_INVALID, "--keep and --drop-state are for the start of an update");
    return replacement_resume(remote, remote->operands[0],
                              options->undo != NULL ? options->undo : options->finish,
                              options->undo != NULL ? SIDE_OLD : SIDE_NEW, patience_secs, error);
}

static void update(const Remote *remote, void *pointer, GError **error)
{
    const UpdateOptions *options = pointer;
    if (!begin_or_resume(remote, options, error))
        return;
    output_note(options->undo != NULL ? "%s runs its old code" : "updated %s", remote->operands[0]);
    remote_print_id(remote, remote->operands[0]);
}

int command_update(int argc, char **argv)
{
    UpdateOptions options = {.request.replaces = true};
    const GOptionEntry entries[] = {
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &options.timeout,
         "Wait this long for each step, instead of " G_STRINGIFY(SAVING_DEFAULT_PATIENCE_SECS) " s", "SECS"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &options.keep,
         "Keep the old code and the savepoint in this new directory", "DIR"},
        {"finish", 0, 0, G_OPTION_ARG_FILENAME, &options.finish, "Finish an update that was cut short",
         "DIR"},
        {"undo", 0, 0, G_OPTION_ARG_FILENAME, &options.undo, "Go back from an update that was cut short",
         "DIR"},
        {0},
    };
    const RemoteSpec spec = {
        .command = {.name = "update",
                    .operands = "NAME [FILE.yaml | FILE.jar MAIN [ARGUMENT]...]",
                    .summary =
                        "Replaces a running topology's code, graph and settings, keeps the state of the "
                        "components that\nremain, and prints its new id. If the new one does not start, it "
                        "goes back to the old.",
                    .details =
                        "The topology must have recovery modes. It pauses while its workers are replaced.\n"
                        "What follows a main class is for that class, so put options first.\n\n"
                        "Example:\n  bora update wordcount wordcount.yaml -c topology.workers=3\n",
                    .entries = entries,
                    .topology = &options.request},
        .min_operands = 1,
        .max_operands = UINT_MAX,
        .json_help = "Print a JSON object",
        .run = update,
    };
    int status = remote_run(&spec, &options, argc, argv);
    package_request_clear(&options.request);
    g_free(options.timeout);
    g_free(options.keep);
    g_free(options.finish);
    g_free(options.undo);
    return status;
}
