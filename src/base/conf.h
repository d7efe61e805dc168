/* A configuration as Storm passes it around: one JSON object from keys to values.
 *
 * Decimals keep the text that they were read from. Threads may share a conf while they only look values up
 * or copy them; conf_text writes to it. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* Reads text that holds one JSON object and nothing else. The caller owns the result. */
json_object *conf_parse(const char *text, GError **error);

/* Any value as compact JSON. The value owns the text, which lasts until the next call. */
const char *conf_text(json_object *value);

/* A deep copy of any value, null included. */
json_object *conf_copy(json_object *value);

/* Copies every entry of `top` over `conf`. */
void conf_overlay(json_object *conf, json_object *top);

/* Reads 5, 5.0 or "5", and refuses all else. */
bool conf_as_integer(json_object *value, int64_t *integer);

/* Reads 5, 0.5 or "0.5", and refuses all else. */
bool conf_as_number(json_object *value, double *number);

/* Reads a boolean, or a string that spells one as YAML does: "true", "No", "on". */
bool conf_as_boolean(json_object *value, bool *boolean);

/* A new reference to a list: the value itself, an empty one for null, and otherwise a list of one. */
json_object *conf_as_list(json_object *value);

/* Of a list. It is 0 for any other value. */
size_t conf_length(json_object *value);

/* These give `fallback` where the key is missing, null or of another type. Strings are borrowed. */
int conf_int(json_object *conf, const char *key, int fallback);
bool conf_bool(json_object *conf, const char *key, bool fallback);
const char *conf_string(json_object *conf, const char *key, const char *fallback);

/* For counts and times, which outgrow an int. It is 0 where the key is missing. */
int64_t conf_count(json_object *conf, const char *key);

/* A setting that may be one string or a list of them, as a list that the caller owns. */
GStrv conf_strings(json_object *conf, const char *key);

void conf_set_bool(json_object *conf, const char *key, bool value);
void conf_set_int(json_object *conf, const char *key, int64_t value);
void conf_set_string(json_object *conf, const char *key, const char *value);

/* Adds to a member, which starts at 0. A sum that JSON cannot hold leaves it as it was. */
void conf_add_number(json_object *object, const char *key, double amount);
