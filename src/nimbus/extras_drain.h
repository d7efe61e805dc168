/* Answers boraDrain of thrift/extras.thrift. */
#pragma once

#include "nimbus/service.h"

/* `order` is a WireDrainOrder. The caller owns the result. The error is ERROR_NOT_FOUND if there is no such
 * node. */
json_object *extras_drain(const Service *service, const char *name, int order, GError **error);
