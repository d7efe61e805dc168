/* Calls to the methods of thrift/extras.thrift, which only Bora's master has. Errors are CallErrors. */
#pragma once

#include "rpc/client.h"

/* client_call that fills in the first argument, the version. */
bool extras_call(Client *client, Call call, GError **error);

/* Parses the JSON object that a master sent. The caller owns the result. */
json_object *extras_parse(const char *text, GError **error);
