#include "web/rest.h"

#include "web/ask.h"

static bool cluster_configuration(const Visit *visit, WebReply *reply, GError **error)
{
    json_object *conf = ask_settings(visit->client, NULL, error);
    return conf != NULL && respond_json(reply, conf);
}

const Route rest_routes[] = {
    {ROUTE_GET, "/api/v1/cluster/configuration", cluster_configuration},
    {0},
};
