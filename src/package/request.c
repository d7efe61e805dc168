/* The command line's side of package.h. */
#include "package/package.h"

#include "base/error.h"

void package_add_options(PackageRequest *request, GArray *entries)
{
    const GOptionEntry for_new[] = {
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &request->name, "Call the topology NAME", "NAME"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &request->from, "Start with the state of this savepoint",
         "DIR"},
    };
    if (!request->replaces)
        g_array_append_vals(entries, for_new, G_N_ELEMENTS(for_new));
    const GOptionEntry shared[] = {
        {"drop-state", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->dropped,
         "Leave out this component's state; may be repeated", "COMPONENT"},
        {"jar", 0, 0, G_OPTION_ARG_FILENAME, &request->jar, "Take a Flux file's classes and scripts from JAR",
         "JAR"},
        {"resources", 0, 0, G_OPTION_ARG_FILENAME, &request->resources,
         "Take scripts from DIR, not from beside the Flux file", "DIR"},
        {"jars", 0, 0, G_OPTION_ARG_FILENAME, &request->jars, "Add these jars to the class path", "JAR,..."},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME, &request->filter,
         "Replace a Flux file's ${NAME} from a properties file", "FILE"},
        {"env-filter", 0, 0, G_OPTION_ARG_NONE, &request->env_filter,
         "Replace a Flux file's ${ENV-NAME} from the environment", NULL},
    };
    g_array_append_vals(entries, shared, G_N_ELEMENTS(shared));
}

void package_request_clear(PackageRequest *request)
{
    g_free(request->name);
    g_free(request->jar);
    g_free(request->resources);
    g_free(request->jars);
    g_free(request->filter);
    g_free(request->from);
    g_strfreev(request->dropped);
    *request = (PackageRequest){0};
}

bool package_request_check(const PackageRequest *request, GError **error)
{
    const char *file = request->words != NULL ? request->words[0] : NULL;
    if (file == NULL)
        return error_set(error, ERROR_INVALID, "expected FILE.yaml, or FILE.jar and its main class");
    if (request->name != NULL && !g_utf8_validate(request->name, -1, NULL))
        return error_set(error, ERROR_INVALID, "--name must be in UTF-8");
    if (request->dropped != NULL && request->from == NULL && !request->replaces)
        return error_set(error, ERROR_INVALID, "--drop-state goes with --from");
    if (!g_str_has_suffix(file, ".jar"))
        return request->words[1] == NULL ||
               error_set(error, ERROR_INVALID,
                         "unexpected argument '%s': only a file named *.jar takes a main class",
                         request->words[1]);
    if (request->words[1] == NULL)
        return error_set(error, ERROR_INVALID, "expected the name of a main class after %s", file);
    if (g_str_has_suffix(request->words[1], ".yaml") || g_str_has_suffix(request->words[1], ".yml"))
        return error_set(error, ERROR_INVALID, "for a Flux file with its classes in a jar, write --jar %s %s",
                         file, request->words[1]);
    return (request->jar == NULL && request->filter == NULL && !request->env_filter) ||
           error_set(error, ERROR_INVALID, "--jar, --filter and --env-filter are for Flux files, not for %s",
                     file);
}
