/* The kinds of value that a setting may take. */
#pragma once

#include "base/conf.h"

typedef enum {
    ANY,
    BOOLEAN,
    INTEGER,
    COUNT,    /* 0 or more */
    POSITIVE, /* 1 or more */
    PORT,
    PORTS,
    NUMBER, /* 0 or more, with or without a fraction */
    WEIGHT, /* from 0.01 to 1000 */
    STRING,
    TEXT,  /* a string that is not empty */
    TEXTS, /* a string or a list of them, left as it is */
    NAMES, /* a list of strings */
    LIST,  /* a list of maps */
    MAP,
    ENVIRONMENT,
    REGISTRATIONS,
} SettingType;

/* Ends the sentence "it must be ...". */
const char *setting_type_describe(SettingType type);

/* The value in its proper form, for the caller to own, or NULL if it has none. A quoted number or boolean
 * becomes what it spells, and one item becomes a list of it. */
json_object *setting_type_read(SettingType type, json_object *value);
