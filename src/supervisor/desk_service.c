/* The method of thrift/desk.thrift. */
#include "base/error.h"
#include "supervisor/desk.h"

#include <thrift/c_glib/thrift_application_exception.h>
#include <wire_desk.h>

static bool check_version(int version, GError **error)
{
    return version == DESK_VERSION || error_set(error, ERROR_INVALID,
                                                "it takes version %d of a master's questions, not %d: run "
                                                "one release of Bora on every machine",
                                                DESK_VERSION, version);
}

static gboolean bora_ask(WireDeskIf *call, char **result, gint32 version, const char *text, GError **error)
{
    g_autoptr(json_object) question = check_version(version, error) ? conf_parse(text, error) : NULL;
    g_autoptr(json_object) answer =
        question != NULL ? desk_answer(dispatch_context(call), question, error) : NULL;
    if (answer == NULL) {
        (*error)->code = THRIFT_APPLICATION_EXCEPTION_ERROR_INTERNAL_ERROR;
        return false;
    }
    *result = g_utf8_make_valid(conf_text(answer), -1);
    return true;
}

static void install(void *handler_class, G_GNUC_UNUSED void *data)
{
    ((WireDeskHandlerClass *)handler_class)->bora_ask = bora_ask;
}

const ServicePart desk_service = SERVICE_PART(desk, Desk, install);
