/* Watches for the bottleneck of `bora run`. */
#pragma once

#include "cli/foreground.h"

typedef struct Lookout Lookout;

/* Only looking uses `foreground`. */
Lookout *lookout_new(Foreground *foreground);
void lookout_free(Lookout *lookout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookout, lookout_free)

/* Call about once a second, with the worker's answer to "components" and its last one, which may be NULL. */
void lookout_look(Lookout *lookout, json_object *figures, json_object *earlier);

/* To follow the table: the advice after a blank line, if a bolt has been the bottleneck at the last two
 * looks. Otherwise it is empty. It lasts until the next look. */
const char *lookout_text(const Lookout *lookout);
