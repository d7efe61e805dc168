#include "rpc/download.h"

#include "base/files.h"

#include <wire_storm_types.h>

bool download_to_stream(Client *client, const char *key, GOutputStream *sink, int64_t *version,
                        GError **error)
{
    g_autoptr(GObject) object = g_object_new(WIRE_TYPE_BLOB_DOWNLOAD, NULL);
    const WireBlobDownload *download = WIRE_BLOB_DOWNLOAD(object);
    if (!client_call(
            client,
            &(Call){"beginBlobDownload", {{.text = key}}, .result.object = object, .throws_no_key = true},
            error))
        return false;
    int64_t size = 0;
    for (size_t piece = 1; piece > 0; size += (int64_t)piece) {
        g_autoptr(GBytes) chunk = NULL;
        if (!client_call(client,
                         &(Call){"downloadBlobChunk", {{.text = download->session}}, .result.bytes = &chunk},
                         error))
            return false;
        const void *bytes = g_bytes_get_data(chunk, &piece);
        if (piece > 0 && !g_output_stream_write_all(sink, bytes, piece, NULL, NULL, error))
            return false;
    }
    if (download->__isset_size && download->size != size)
        return call_fail(error, CALL_UNREACHABLE,
                         "the master sent %" G_GINT64_FORMAT " bytes of '%s', which has %" G_GINT64_FORMAT,
                         size, key, download->size);
    *version = download->version;
    return true;
}

bool download_to_file(Client *client, const char *key, const char *path, int64_t *version, GError **error)
{
    g_autoptr(GFile) file = g_file_new_for_path(path);
    g_autoptr(GFileOutputStream) sink = g_file_create(file, G_FILE_CREATE_PRIVATE, NULL, error);
    return sink != NULL && download_to_stream(client, key, G_OUTPUT_STREAM(sink), version, error) &&
           g_output_stream_close(G_OUTPUT_STREAM(sink), NULL, error) && files_sync(path, error);
}
