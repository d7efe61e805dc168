/* The dashboard's log viewer. A request names no file: it can only say how much it has seen of those that the
 * supervisors list. */
#pragma once

#include "rpc/client.h"

/* The question is {"text", "component", "task", "level", "older": bool, "seen": as in the last answer}.
 * Without "seen" it asks for the latest entries. The answer, which the caller owns, is
 *
 *   {"entries": in no order, "seen", "troubles": [a line], "searched_bytes", "total_bytes",
 *    "skipped": whether newer entries came too fast to join up with those seen}
 *
 * A slot that skips has not been searched beyond these entries, so the caller starts afresh. */
json_object *dashboard_logs(Client *client, const char *id, json_object *question, GError **error);
