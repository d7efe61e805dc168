/* YAML read into JSON values, with scalars typed by YAML 1.1's rules, as Storm's SnakeYAML types them. */
#pragma once

#include "base/conf.h"

/* Reads one document that is a mapping, or empty. Errors start with `name:line`. If `lines` is not NULL, it
 * gains each top-level key with its line number. The caller owns the result. */
json_object *yaml_conf_parse(const char *name, const char *text, size_t length, json_object *lines,
                             GError **error);
