/* The two services of thrift/drpc.thrift, as a ServerOptions' `answer`. Its `service` is a Switchboard. */
#pragma once

#include "rpc/server.h"

bool services_answer_caller(void *board, const Request *request, GByteArray *reply);
bool services_answer_topology(void *board, const Request *request, GByteArray *reply);
