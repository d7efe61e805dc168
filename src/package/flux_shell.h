/* FluxShellSpout and FluxShellBolt, understood without Java. */
#pragma once

#include "package/flux_schema.h"

typedef struct {
    GStrv command;
    GHashTable *streams; /* each one's fields, as a GStrv, by its id */
    json_object *conf;   /* NULL if nothing was added */
} FluxShell;

/* NULL if `vertex` is another class, or asks for what only the real wrapper can do: a reference, a factory,
 * or a method that a raw command cannot express. NULL too after an error, which marks it as broken. */
FluxShell *flux_shell_read(json_object *vertex, bool is_spout, Problems *problems);
void flux_shell_free(FluxShell *shell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FluxShell, flux_shell_free)
