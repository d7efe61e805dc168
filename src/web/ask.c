#include "web/ask.h"

#include "insight/secrets.h"

#include <wire_extras_types.h>

static json_object *parse(const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_object *object = conf_parse(text, &cause);
    if (object == NULL)
        call_fail(error, CALL_UNREACHABLE, "the master's answer is malformed: %s", cause->message);
    return object;
}

bool ask_extra(Client *client, Call call, GError **error)
{
    call.arguments[0].integer = &(int32_t){WIRE_EXTRAS_VERSION};
    call.throws_not_alive = true;
    return client_call(client, &call, error);
}

json_object *ask_workers(Client *client, const char *id, GError **error)
{
    g_autofree char *text = NULL;
    const Call call = {"boraWorkers", {[1] = {.text = id}}, .result.text = &text};
    return ask_extra(client, call, error) ? parse(text, error) : NULL;
}

json_object *ask_tap(Client *client, const char *id, json_object *question, GError **error)
{
    g_autofree char *text = NULL;
    const Call call = {"boraTap", {[1] = {.text = id}, {.text = conf_text(question)}}, .result.text = &text};
    return ask_extra(client, call, error) ? parse(text, error) : NULL;
}

json_object *ask_settings(Client *client, const char *id, GError **error)
{
    g_autofree char *text = NULL;
    const Call call = {id != NULL ? "getTopologyConf" : "getNimbusConf",
                       {{.text = id}},
                       .result.text = &text,
                       .throws_not_alive = id != NULL};
    g_autoptr(json_object) conf = client_call(client, &call, error) ? parse(text, error) : NULL;
    if (conf == NULL)
        return NULL;
    json_object *masked = json_object_new_object();
    json_object_iter setting;
    json_object_object_foreachC (conf, setting)
        json_object_object_add(masked, setting.key, secrets_masked(setting.key, setting.val));
    return masked;
}
