#include "rpc/dispatch.h"

#include "rpc/protocol.h"

#include <thrift/c_glib/thrift_application_exception.h>
#include <wire_storm_types.h>

static void write_failure(ThriftProtocol *protocol, const char *method, gint32 sequence, int type,
                          const char *message)
{
    ThriftStruct *failure = g_object_new(WIRE_TYPE_FAILURE, "type", type, "message", message, NULL);
    thrift_protocol_write_message_begin(protocol, method, T_EXCEPTION, sequence, NULL);
    thrift_struct_write(failure, protocol, NULL);
    g_object_unref(failure);
}

bool dispatch_call(ThriftDispatchProcessor *processor, GHashTable *methods, const Request *request,
                   GByteArray *reply)
{
    g_autoptr(ThriftProtocol) protocol = protocol_new(request->bytes, request->size, reply);
    g_autofree char *method = NULL;
    ThriftMessageType type;
    gint32 sequence;
    if (thrift_protocol_read_message_begin(protocol, &method, &type, &sequence, NULL) < 0 || type != T_CALL)
        return false;

    if (!g_hash_table_contains(methods, method)) {
        g_autofree char *message = g_strdup_printf("Bora does not serve the method '%s'", method);
        write_failure(protocol, method, sequence, THRIFT_APPLICATION_EXCEPTION_ERROR_UNKNOWN_METHOD, message);
        return true;
    }

    /* Writing to memory cannot fail, so a failure is in the arguments, and the handler has not run. */
    g_autoptr(GError) error = NULL;
    ThriftDispatchProcessorClass *class = THRIFT_DISPATCH_PROCESSOR_GET_CLASS(processor);
    if (!class->dispatch_call(processor, protocol, protocol, g_strdup(method), sequence, &error)) {
        g_autofree char *message =
            g_strdup_printf("the call of %s is malformed: %s", method,
                            error != NULL ? error->message : "a value has no Thrift type");
        write_failure(protocol, method, sequence, THRIFT_APPLICATION_EXCEPTION_ERROR_PROTOCOL_ERROR, message);
    }
    return true;
}
