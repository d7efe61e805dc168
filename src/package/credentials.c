/* What topology.auto-credentials gathers on the submitter's machine. */
#include "package/sources.h"

#include "package/tool.h"

#define PLUGINS_KEY "topology.auto-credentials"

void source_take_credentials(Package *package, json_object *reply)
{
    json_object_iter entry;
    json_object_object_foreachC (json_object_object_get(reply, "credentials"), entry)
        g_hash_table_insert(package->credentials, g_strdup(entry.key),
                            g_strdup(json_object_get_string(entry.val)));
}

bool source_gather_credentials(Package *package, const Settings *settings, Problems *problems, GError **error)
{
    bool has_own = json_object_object_get_ex(package->conf, PLUGINS_KEY, NULL);
    g_auto(GStrv) plugins = conf_strings(has_own ? package->conf : settings->conf, PLUGINS_KEY);
    if (plugins[0] == NULL)
        return true;
    g_autoptr(json_object) request = json_object_new_object();
    g_autoptr(json_object) reply =
        tool_run(&(ToolCall){"credentials", package, settings, request, NULL}, problems, error);
    if (reply == NULL)
        return false;
    if (json_object_object_get(reply, "credentials") != NULL)
        source_take_credentials(package, reply);
    else if (problems->n_errors == 0)
        problems_error(problems, package->source,
                       "a class of " PLUGINS_KEY " ended the JVM with status %d: see what it printed",
                       conf_int(reply, "status", 0));
    return true;
}
