/* One Thrift call, from its bytes to those of its reply, through a generated processor. */
#pragma once

#include "rpc/server.h"

#include <thrift/c_glib/processor/thrift_dispatch_processor.h>

/* Appends the reply. `methods` is the processor's table of method names. An unknown method or malformed
 * arguments are answered with an application exception. Returns false if the request is not a call at all. */
bool dispatch_call(ThriftDispatchProcessor *processor, GHashTable *methods, const Request *request,
                   GByteArray *reply);
