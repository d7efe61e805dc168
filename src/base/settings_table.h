/* What is known about each setting: its type, its default, and what Bora makes of it. Any thread may call. */
#pragma once

#include "base/settings_types.h"

typedef enum {
    SUPPORT_HONOURED,
    SUPPORT_NEEDLESS,
    SUPPORT_MISSING,
    SUPPORT_SECURITY, /* missing too, and unsafe to ignore */
} Support;

typedef struct {
    const char *key;
    const char *default_json; /* NULL if the key is absent until someone sets it */
    SettingType type;
    Support support;
    const char *reason; /* one pointer for all the keys of a group */
} Setting;

/* NULL for a key that is neither Storm's nor Bora's. */
const Setting *settings_table_find(const char *key);

/* Every key, in order, then NULL. */
const char *const *settings_table_keys(void);

/* Storm's defaults, and Bora's own. The caller owns the result. */
json_object *settings_table_defaults(void);
