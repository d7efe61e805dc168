/* Puts the questions of worker/recovery_query.h to a topology's workers, through its master. `id` is the
 * topology's. Questions are borrowed, and need no "ask". The caller owns each result. */
#pragma once

#include "cli/remote.h"

/* Returns a list with an entry, as in nimbus/canvass.h, for each worker. `question` may be NULL. If a worker
 * objects, as one without recovery modes does, the error is CALL_REFUSED. */
json_object *recovery_ask(const Remote *remote, const char *id, json_object *question, GError **error);

/* An entry's answer, borrowed; NULL if its worker gave none, as when it is starting. */
json_object *recovery_answer(json_object *worker);

/* Whether there are workers, and each has answered with this member true. */
bool recovery_all_say(json_object *workers, const char *key);

/* One line on the first worker that is silent or has trouble; NULL if there is none. */
char *recovery_obstacle(json_object *workers);

/* A piece of a file that the entry's worker has listed. It is empty beyond the file's end. A worker that is
 * silent is asked again for a few seconds. */
GBytes *recovery_read(const Remote *remote, const char *id, json_object *worker, const char *name,
                      int64_t offset, GError **error);
