#include "cli/upload.h"

#include "insight/table.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wire_storm_types.h>

#define LARGEST_CHUNK ((size_t)300 * 1024)
#define BAR_WIDTH 24
#define LONGEST_NAME 24
#define MAY_READ 1
#define MAY_DO_ALL 7

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* ---- The progress bar ---- */

static void draw_progress(const char *path, uint64_t sent, uint64_t size)
{
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *safe = table_printable(base);
    g_autofree char *name = g_utf8_substring(safe, 0, MIN(g_utf8_strlen(safe, -1), LONGEST_NAME));
    g_autofree char *total = g_format_size(size);
    int percent = sent < size ? (int)(100 * sent / size) : 100;
    g_autofree char *bar = g_strnfill((gsize)(percent * BAR_WIDTH / 100), '#');
    g_autofree char *line = g_strdup_printf("%3d%% [%-*s] %s, %s", percent, BAR_WIDTH, bar, name, total);

    /* A line that wrapped could not be drawn over. */
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    if (window.ws_col > 0 && g_utf8_strlen(line, -1) >= window.ws_col)
        *g_utf8_offset_to_pointer(line, window.ws_col - 1) = '\0';
    fprintf(stderr, "\r%s", line);
}

/* ---- Sending ---- */

/* The master would only refuse it once that much had been sent. */
static bool check_size(const char *path, size_t limit, GError **error)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return error_from_errno(error, "cannot read %s", path);
    return (size_t)facts.st_size <= limit ||
           call_fail(error, CALL_REFUSED, "%s is over the master's limit of %zu MiB: make it smaller", path,
                     limit >> 20);
}

static bool send_chunks(const Uploader *uploader, const char *method, const char *session, const char *path,
                        GError **error)
{
    struct stat facts;
    g_autoptr(FILE) file = fopen(path, "rbe");
    if (file == NULL || fstat(fileno(file), &facts) != 0)
        return error_from_errno(error, "cannot read %s", path);

    bool shows_progress = isatty(STDERR_FILENO), ok = true;
    guint chunk_size = (guint)CLAMP(uploader->max_request_size / 2, 1, LARGEST_CHUNK);
    g_autoptr(GByteArray) chunk = g_byte_array_new();
    const Call call = {method, .arguments = {{.text = session}, {.bytes = chunk}}};
    for (uint64_t sent = 0; ok; sent += chunk->len) {
        if (shows_progress)
            draw_progress(path, sent, (uint64_t)facts.st_size);
        g_byte_array_set_size(chunk, chunk_size);
        g_byte_array_set_size(chunk, (guint)fread(chunk->data, 1, chunk_size, file));
        if (ferror(file))
            ok = error_from_errno(error, "cannot read %s", path);
        else if (*uploader->interrupted)
            ok = error_set(error, ERROR_SYSTEM, "interrupted; nothing was submitted");
        else if (chunk->len == 0)
            break;
        else
            ok = client_call(uploader->client, &call, error);
    }
    if (shows_progress)
        fputc('\n', stderr);
    return ok;
}

static bool call_with(const Uploader *uploader, const char *method, const char *text, GError **error)
{
    return client_call(uploader->client, &(Call){method, .arguments = {{.text = text}}}, error);
}

char *upload_jar(const Uploader *uploader, const char *path, GError **error)
{
    g_autofree char *location = NULL;
    bool ok = check_size(path, uploader->max_jar_size, error) &&
              client_call(uploader->client, &(Call){"beginFileUpload", .result.text = &location}, error) &&
              send_chunks(uploader, "uploadChunk", location, path, error) &&
              call_with(uploader, "finishFileUpload", location, error);
    return ok ? g_steal_pointer(&location) : NULL;
}

/* Storm's form of key, in the characters that every blob store takes. */
static char *new_key(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    if (g_str_has_suffix(name, ".jar"))
        name[strlen(name) - strlen(".jar")] = '\0';
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
    g_autofree char *uuid = g_uuid_string_random();
    return g_strdup_printf("dep-%.100s-%s.jar", name, uuid);
}

static GObject *new_blob_settings(void)
{
    WireBlobSettings *settings = g_object_new(WIRE_TYPE_BLOB_SETTINGS, NULL);
    g_ptr_array_add(settings->acl,
                    g_object_new(WIRE_TYPE_GRANT, "grantee", WIRE_GRANTEE_USER, "access", MAY_DO_ALL, NULL));
    g_ptr_array_add(settings->acl,
                    g_object_new(WIRE_TYPE_GRANT, "grantee", WIRE_GRANTEE_OTHER, "access", MAY_READ, NULL));
    return G_OBJECT(settings);
}

char *upload_dependency(const Uploader *uploader, const char *path, GError **error)
{
    g_autofree char *key = new_key(path);
    g_autofree char *session = NULL;
    g_autoptr(GObject) settings = new_blob_settings();
    const Call begin = {"beginCreateBlob", {{.text = key}, {.object = settings}}, .result.text = &session};
    if (!check_size(path, uploader->max_blob_size, error) || !client_call(uploader->client, &begin, error))
        return NULL;
    if (!send_chunks(uploader, "uploadBlobChunk", session, path, error)) {
        call_with(uploader, "cancelBlobUpload", session, NULL);
        return NULL;
    }
    bool ok = call_with(uploader, "finishBlobUpload", session, error) &&
              call_with(uploader, "createStateInZookeeper", key, error);
    return ok ? g_steal_pointer(&key) : NULL;
}
