/* A package from what a jar's main class gives StormSubmitter. */
#include "package/sources.h"

#include "base/suggest.h"
#include "package/tool.h"

/* What the user may have meant: a near spelling, or the same class in its package. */
static char *suggest_class(GHashTable *entries, const char *name)
{
    g_autofree char *in_package = g_strconcat(".", name, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    GHashTableIter iterator;
    void *entry;
    for (g_hash_table_iter_init(&iterator, entries); g_hash_table_iter_next(&iterator, &entry, NULL);) {
        if (!g_str_has_suffix(entry, ".class"))
            continue;
        g_autofree char *known = g_strdelimit(g_strndup(entry, strlen(entry) - strlen(".class")), "/", '.');
        if (g_str_has_suffix(known, in_package))
            return g_strdup_printf("; did you mean '%s'?", known);
        g_strv_builder_add(builder, known);
    }
    g_auto(GStrv) classes = g_strv_builder_end(builder);
    return suggest_phrase(name, (const char *const *)classes);
}

static json_object *describe_call(const Loading *loading)
{
    json_object *request = json_object_new_object();
    json_object *arguments = json_object_new_array();
    for (GStrv word = loading->request->words + 2; *word != NULL; word++)
        json_object_array_add(arguments, json_object_new_string(*word));
    conf_set_string(request, "main", loading->request->words[1]);
    json_object_object_add(request, "arguments", arguments);
    json_object_object_add(request, "options", json_object_get(loading->options));
    return request;
}

/* Of several, --name picks one. */
static json_object *choose(json_object *submissions, const Loading *loading, const char *place)
{
    size_t count = json_object_array_length(submissions);
    if (count == 1)
        return json_object_array_get_idx(submissions, 0);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        json_object *submission = json_object_array_get_idx(submissions, i);
        if (g_strcmp0(conf_string(submission, "name", ""), loading->request->name) == 0)
            return submission;
        g_string_append_printf(names, "%s'%s'", i > 0 ? ", " : "", conf_string(submission, "name", ""));
    }
    const char *main_class = loading->request->words[1];
    if (count == 0)
        problems_error(loading->problems, place,
                       "%s ended without submitting a topology: check its arguments, and that it calls "
                       "StormSubmitter.submitTopology",
                       main_class);
    else
        problems_error(loading->problems, place, "%s submits %zu topologies (%s): choose one with --name",
                       main_class, count, names->str);
    return NULL;
}

static bool take_submission(Package *package, json_object *submission, GError **error)
{
    json_object *conf = conf_parse(conf_string(submission, "conf", ""), error);
    if (conf == NULL) {
        g_prefix_error(error, "the topology's configuration must be a JSON object: ");
        return false;
    }
    json_object_put(package->conf);
    package->conf = conf;
    package->name = g_strdup(conf_string(submission, "name", ""));
    package->active = conf_bool(submission, "active", true);
    source_take_credentials(package, submission);
    return tool_take_code(submission, package, error);
}

bool source_main(Package *package, const Loading *loading, GError **error)
{
    const char *main_class = loading->request->words[1];
    g_autoptr(json_object) request = describe_call(loading);
    ToolCall call = {.task = "main", .package = package, .settings = loading->settings, .request = request};
    g_autoptr(json_object) reply = tool_run(&call, loading->problems, error);
    if (reply == NULL || loading->problems->n_errors > 0)
        return reply != NULL;

    if (conf_bool(reply, "isMissing", false)) {
        g_autofree char *suggestion = suggest_class(loading->entries, main_class);
        problems_error(loading->problems, package->source, "the jar has no class %s%s", main_class,
                       suggestion[0] != '\0' ? suggestion : ": give a main class's name with its package");
        return true;
    }
    if (conf_int(reply, "status", 0) != 0) {
        problems_error(loading->problems, package->source, "%s exited with status %d: see what it printed",
                       main_class, conf_int(reply, "status", 0));
        return true;
    }
    g_autoptr(json_object) submissions = conf_as_list(json_object_object_get(reply, "submissions"));
    json_object *submission = choose(submissions, loading, package->source);
    return submission == NULL || take_submission(package, submission, error);
}
