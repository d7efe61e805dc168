/* A topology's logs, on whichever nodes it has run. Any thread may call. */
#pragma once

#include "nimbus/service.h"

#include <wire_extras_types.h>

/* Fills in a new, empty struct. The error is ERROR_NOT_FOUND. */
bool extras_logs_list(const Service *service, const WireLogSearch *search, WireLogListing *listing,
                      GError **error);

/* Fills in a new, empty struct. A node that does not answer is no failure, but the piece's `trouble`. */
void extras_logs_read(const Service *service, const WireLogRange *range, WireLogPiece *piece);
