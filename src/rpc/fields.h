/* Filling in generated structs. An optional field travels only if it is set as a property, or reached through
 * SENT. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* An optional map, list or struct, which from now on is sent. The generated code has made an empty one. */
#define SENT(report, field) ((report)->__isset_##field = true, (report)->field)

/* These take the key. */

static inline void fields_put_count(GHashTable *map, void *key, int64_t count)
{
    g_hash_table_insert(map, key, g_memdup2(&count, sizeof count));
}

static inline void fields_put_number(GHashTable *map, void *key, double number)
{
    g_hash_table_insert(map, key, g_memdup2(&number, sizeof number));
}
