/* The functions that repair.sed makes the generated code call. */
#pragma once

#include <glib-object.h>

static inline void finalize_object(GObject *object)
{
    G_OBJECT_CLASS(g_type_class_peek(G_TYPE_OBJECT))->finalize(object);
}

static inline void release_object(void *variable)
{
    g_clear_object((GObject **)variable);
}

static inline void prepend_key(void *key, G_GNUC_UNUSED void *value, void *list)
{
    *(GList **)list = g_list_prepend(*(GList **)list, key);
}

static inline GHashTable *new_string_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}
