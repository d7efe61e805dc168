/* Undoes what editors do to a YAML file, where there is only one thing that it can mean. */
#pragma once

#include <glib.h>

/* UTF-8 with the same line numbers, for the caller to own. Errors start with `name:line`. */
char *yaml_text_clean(const char *name, const char *bytes, size_t length, GError **error);
