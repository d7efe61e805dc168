#include "drpc/services.h"

#include "drpc/switchboard.h"
#include "rpc/dispatch.h"

#include <wire_calls.h>
#include <wire_invocations.h>

typedef struct {
    Switchboard *board;
    int socket;
} Line;

/* Java sends no field for a null, which becomes empty. */
static GBytes *from_wire(const GByteArray *array)
{
    return array != NULL ? g_bytes_new(array->data, array->len) : g_bytes_new(NULL, 0);
}

static GByteArray *to_wire(Reply *reply)
{
    return reply->text != NULL ? g_bytes_unref_to_array(g_steal_pointer(&reply->text)) : g_byte_array_new();
}

/* ---- For callers ---- */

static WireDrpcFailure *to_failure(Reply *reply)
{
    WireDrpcFailure *failure = g_object_new(WIRE_TYPE_DRPC_FAILURE, NULL);
    failure->message = to_wire(reply);
    failure->kind = (gint32)(reply->verdict < VERDICT_UNTYPED ? reply->verdict : VERDICT_INTERNAL_ERROR);
    failure->__isset_kind = reply->verdict != VERDICT_UNTYPED;
    return failure;
}

static gboolean execute(WireCallsIf *call, GByteArray **result, const GByteArray *wire_name,
                        const GByteArray *wire_arguments, WireDrpcFailure **failure,
                        G_GNUC_UNUSED GError **error)
{
    const Line *line = dispatch_context(call);
    g_autoptr(GBytes) name = from_wire(wire_name);
    g_autoptr(GBytes) arguments = from_wire(wire_arguments);
    g_auto(Reply) reply = wire_name != NULL
                              ? switchboard_call(line->board, name, arguments, line->socket)
                              : reply_failure(VERDICT_INTERNAL_ERROR, "name a function to call");
    if (reply.verdict == VERDICT_RESULT)
        *result = to_wire(&reply);
    else
        *failure = to_failure(&reply);
    return reply.verdict == VERDICT_RESULT;
}

static void install_calls(void *handler_class, G_GNUC_UNUSED void *data)
{
    ((WireCallsHandlerClass *)handler_class)->execute = execute;
}

bool services_answer_caller(void *board, const Request *request, GByteArray *reply)
{
    static const ServicePart part = SERVICE_PART(calls, Calls, install_calls);
    return dispatch_call((const ServicePart *const[]){&part, NULL}, &(Line){board, request->socket}, request,
                         reply);
}

/* ---- For topologies ---- */

static gboolean fetch_request(WireInvocationsIf *call, WireDrpcRequest **result, const GByteArray *wire_name,
                              G_GNUC_UNUSED GError **error)
{
    const Line *line = dispatch_context(call);
    g_autoptr(GBytes) name = from_wire(wire_name);
    g_auto(Reply) reply = switchboard_fetch(line->board, name, line->socket);
    (*result)->id = reply.id != 0 ? g_strdup_printf("%" G_GUINT64_FORMAT, reply.id) : g_strdup("");
    (*result)->arguments = to_wire(&reply);
    return true;
}

/* Takes the reply. */
static gboolean answer(WireInvocationsIf *call, const char *id, Reply reply)
{
    const Line *line = dispatch_context(call);
    guint64 number;
    if (id != NULL && g_ascii_string_to_unsigned(id, 10, 1, G_MAXUINT64, &number, NULL))
        switchboard_answer(line->board, number, reply.verdict, reply.text);
    reply_clear(&reply);
    return true;
}

static gboolean return_result(WireInvocationsIf *call, const char *id, const GByteArray *result,
                              G_GNUC_UNUSED GError **error)
{
    if (result == NULL)
        return answer(call, id, reply_failure(VERDICT_INTERNAL_ERROR, "the topology returned null"));
    return answer(call, id, (Reply){.verdict = VERDICT_RESULT, .text = from_wire(result)});
}

/* The message is Storm's, since clients may match it. */
static gboolean fail_request(WireInvocationsIf *call, const char *id, G_GNUC_UNUSED GError **error)
{
    return answer(call, id, reply_failure(VERDICT_FAILED_REQUEST, "Request failed"));
}

static gboolean fail_request_v2(WireInvocationsIf *call, const char *id, const WireDrpcCause *failure,
                                GError **error)
{
    if (failure == NULL || failure->message == NULL)
        return fail_request(call, id, error);
    bool is_typed = failure->__isset_kind && failure->kind >= 0 && failure->kind < VERDICT_UNTYPED;
    return answer(call, id,
                  (Reply){.verdict = is_typed ? (Verdict)failure->kind : VERDICT_UNTYPED,
                          .text = from_wire(failure->message)});
}

static void install_invocations(void *handler_class, G_GNUC_UNUSED void *data)
{
    WireInvocationsHandlerClass *class = handler_class;
    class->fetch_request = fetch_request;
    class->result = return_result;
    class->fail_request = fail_request;
    class->fail_request_v2 = fail_request_v2;
}

bool services_answer_topology(void *board, const Request *request, GByteArray *reply)
{
    static const ServicePart part = SERVICE_PART(invocations, Invocations, install_invocations);
    return dispatch_call((const ServicePart *const[]){&part, NULL}, &(Line){board, request->socket}, request,
                         reply);
}
