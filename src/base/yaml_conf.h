/* YAML read into JSON values, with scalars typed by YAML 1.1's rules, as Storm's SnakeYAML types them.
 *
 * Each map and list remembers where it and its members were written. conf_copy forgets that, so take a
 * reference instead of a copy for as long as a message may need the place. */
#pragma once

#include "base/conf.h"

/* Reads one document that is a mapping, or empty. A key may not have two different values. Errors start with
 * `name:line`. The caller owns the result. */
json_object *yaml_conf_parse(const char *name, const char *text, size_t length, GError **error);

/* The same for a file, which gives the name. */
json_object *yaml_conf_load(const char *path, GError **error);

/* "name:line" of a key or an item, borrowed from the map or list. If `key` is NULL, or the member was not in
 * the text, it is the place of the map or list itself. It is "" if that was not in the text either. */
const char *yaml_conf_place(json_object *map, const char *key);
const char *yaml_conf_item_place(json_object *list, size_t index);

/* A scalar member as it was written, for where text is meant: `on` or `007`, not true or 7. It is borrowed,
 * and NULL for a member that is no scalar, or came by an alias or a merge. */
const char *yaml_conf_spelling(json_object *map, const char *key);
const char *yaml_conf_item_spelling(json_object *list, size_t index);
