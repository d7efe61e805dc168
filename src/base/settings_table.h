/* What is known about each setting: its default, and the values that it may take. */
#pragma once

#include "base/conf.h"

/* Storm's defaults, and Bora's own. The caller owns the result. */
json_object *settings_table_defaults(void);

/* Checks the type of one key of `conf`, and rewrites a quoted number or boolean as what it spells. A key
 * that Bora does not read passes. The error names the key and the expected type. */
bool settings_table_check(json_object *conf, const char *key, GError **error);

/* Whether this value turns on authentication, authorization or encryption, none of which Bora has. */
bool settings_table_asks_for_security(const char *key, json_object *value);
