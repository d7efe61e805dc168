#include "web/rest_request.h"

#include "web/rest_format.h"

#include <wire_storm_types.h>

bool rest_read_view(const Visit *visit, View *view, GError **error)
{
    const char *sys = visit_parameter(visit, "sys", "");
    *view = (View){
        .window = visit_parameter(visit, "window", REST_ALL_TIME),
        .with_system = g_str_equal(sys, "1") || g_ascii_strcasecmp(sys, "true") == 0,
    };
    if (view->with_system || *sys == '\0' || g_str_equal(sys, "0") || g_ascii_strcasecmp(sys, "false") == 0)
        return true;
    return error_set(error, ERROR_INVALID, "sys is '%s': give true or false, or 1 or 0", sys);
}

bool rest_ask_topology(const Visit *visit, Call call, GError **error)
{
    call.arguments[0].text = visit->arguments[0];
    call.throws_not_alive = true;
    return client_call(visit->client, &call, error);
}

char *rest_topology_name(const Visit *visit, GError **error)
{
    g_autoptr(GObject) summary = g_object_new(WIRE_TYPE_TOPOLOGY_SUMMARY, NULL);
    return rest_ask_topology(visit, (Call){"getTopologySummary", .result.object = summary}, error)
               ? g_strdup(WIRE_TOPOLOGY_SUMMARY(summary)->name)
               : NULL;
}
