#include "base/settings_table.h"

#include <pthread.h>

/* A row without a key heads a group, whose support and reason the keys below it share. */
#define SECTION(title) {.support = SUPPORT_HONOURED, .reason = (title)},
#define NEEDLESS(why) {.support = SUPPORT_NEEDLESS, .reason = (why)},
#define UNSUPPORTED(why) {.support = SUPPORT_MISSING, .reason = (why)},
#define SECURITY(what) {.support = SUPPORT_SECURITY, .reason = (what)},
#define KEY(name, kind, json) {.key = (name), .type = (kind), .default_json = (json)},
#define HONOURED(name, kind, json, meaning) KEY(name, kind, json)

static const Setting rows[] = {
#include "base/settings.def"
};

/* Filled once, in the order of the keys. */
static Setting settings[G_N_ELEMENTS(rows)];
static const char *keys[G_N_ELEMENTS(rows)];
static size_t count;
static pthread_once_t filled = PTHREAD_ONCE_INIT;

static int by_key(const void *a, const void *b)
{
    return strcmp(((const Setting *)a)->key, ((const Setting *)b)->key);
}

static void fill(void)
{
    const Setting *heading = rows;
    for (const Setting *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (row->key == NULL)
            heading = row;
        else
            settings[count++] =
                (Setting){row->key, row->default_json, row->type, heading->support, heading->reason};
    }
    qsort(settings, count, sizeof *settings, by_key);
    for (size_t i = 0; i < count; i++)
        keys[i] = settings[i].key;
}

const Setting *settings_table_find(const char *key)
{
    pthread_once(&filled, fill);
    return bsearch(&(Setting){.key = key}, settings, count, sizeof *settings, by_key);
}

const char *const *settings_table_keys(void)
{
    pthread_once(&filled, fill);
    return keys;
}

json_object *settings_table_defaults(void)
{
    pthread_once(&filled, fill);
    json_object *defaults = json_object_new_object();
    for (size_t i = 0; i < count; i++)
        if (settings[i].default_json != NULL)
            json_object_object_add(defaults, keys[i], json_tokener_parse(settings[i].default_json));
    return defaults;
}
