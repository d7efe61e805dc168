#include "store/blobs.h"

#include "base/files.h"

static const char *const blobs[] = {BLOB_JAR, BLOB_CODE, BLOB_CONF};

char *blobs_path(const char *dir, const char *id, const char *blob)
{
    return g_strdup_printf("%s/%s-%s", dir, id, blob);
}

bool blobs_write(const char *dir, const char *id, const char *jar, GBytes *code, json_object *conf,
                 GError **error)
{
    g_autofree char *jar_path = blobs_path(dir, id, BLOB_JAR);
    g_autofree char *code_path = blobs_path(dir, id, BLOB_CODE);
    g_autofree char *conf_path = blobs_path(dir, id, BLOB_CONF);
    const char *text = conf_text(conf);
    /* The jar goes first: each write after it also makes the directory durable. */
    if (files_share(jar, jar_path, error) &&
        files_write_gzip(code_path, g_bytes_get_data(code, NULL), g_bytes_get_size(code), error) &&
        files_write_gzip(conf_path, text, strlen(text), error))
        return true;
    blobs_remove(dir, id);
    return false;
}

bool blobs_export(const char *dir, const char *id, const char *destination, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(blobs); i++) {
        g_autofree char *from = blobs_path(dir, id, blobs[i]);
        g_autofree char *to = g_build_filename(destination, blobs[i], NULL);
        if (!files_share(from, to, error))
            return false;
    }
    return true;
}

void blobs_remove(const char *dir, const char *id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(blobs); i++) {
        g_autofree char *path = blobs_path(dir, id, blobs[i]);
        files_remove(path);
    }
}

void blobs_sweep(const char *dir, const char *const *ids)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *ids != NULL; ids++)
        for (size_t i = 0; i < G_N_ELEMENTS(blobs); i++)
            g_hash_table_add(wanted, blobs_path(dir, *ids, blobs[i]));

    g_auto(GStrv) names = files_list(dir);
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *path = g_strconcat(dir, "/", *name, NULL);
        if (!g_hash_table_contains(wanted, path))
            files_remove(path);
    }
}

json_object *blobs_read_conf(const char *path, GError **error)
{
    g_autoptr(GString) text = files_read_gzip(path, error);
    if (text == NULL)
        return NULL;
    json_object *conf = conf_parse(text->str, error);
    if (conf == NULL)
        g_prefix_error(error, "%s is damaged: ", path);
    return conf;
}
