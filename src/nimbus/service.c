#include "base/error.h"
#include "nimbus/handler.h"

#include <thrift/c_glib/thrift_application_exception.h>

typedef struct {
    const Service *service;
    const char *dialled;
} Call;

const Service *handler_service(void *call)
{
    return ((const Call *)dispatch_context(call))->service;
}

Master *handler_master(void *call)
{
    return handler_service(call)->master;
}

const char *handler_dialled(void *call)
{
    return ((const Call *)dispatch_context(call))->dialled;
}

bool handler_refuse(GError **error)
{
    (*error)->code = THRIFT_APPLICATION_EXCEPTION_ERROR_INTERNAL_ERROR;
    return false;
}

void *handler_take_as(GType exception, GError **error)
{
    void *thrown = g_object_new(exception, "message", (*error)->message, NULL);
    g_clear_error(error);
    return thrown;
}

bool handler_refuse_topology(WireNotAlive **not_alive, GError **error)
{
    if (!g_error_matches(*error, BORA_ERROR, ERROR_NOT_FOUND))
        return handler_refuse(error);
    *not_alive = handler_take_as(WIRE_TYPE_NOT_ALIVE, error);
    return false;
}

bool service_answer(void *service, const Request *request, GByteArray *reply)
{
    static const ServicePart *const parts[] = {
        &control_service, &blobs_service, &inspection_service, &reports_service, &extras_service, NULL,
    };
    return dispatch_call(parts, &(Call){.service = service, .dialled = request->dialled}, request, reply);
}
