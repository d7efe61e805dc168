#include "nimbus/outbox.h"

#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    char *session;
    int file;
    Nanos expiry;
} Download;

struct Outbox {
    Nanos lifetime;
    GMutex lock;
    GQueue downloads; /* stalest first */
};

static void download_free(void *pointer)
{
    Download *download = pointer;
    close(download->file);
    g_free(download->session);
    g_free(download);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Download, download_free)

Outbox *outbox_new(Nanos lifetime)
{
    Outbox *outbox = g_new0(Outbox, 1);
    outbox->lifetime = lifetime;
    g_mutex_init(&outbox->lock);
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    g_queue_clear_full(&outbox->downloads, download_free);
    g_mutex_clear(&outbox->lock);
    g_free(outbox);
}

static void keep(Outbox *outbox, Download *download, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&outbox->lock);
    download->expiry = now + outbox->lifetime;
    g_queue_push_tail(&outbox->downloads, download);
    if (outbox->downloads.length > OUTBOX_MAX_DOWNLOADS)
        download_free(g_queue_pop_head(&outbox->downloads));
}

static int match_session(const void *download, const void *session)
{
    return strcmp(((const Download *)download)->session, session);
}

/* Taken out, so that it is read unlocked. */
static Download *take(Outbox *outbox, const char *session)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&outbox->lock);
    GList *link = g_queue_find_custom(&outbox->downloads, session, match_session);
    if (link == NULL)
        return NULL;
    Download *download = link->data;
    g_queue_delete_link(&outbox->downloads, link);
    return download;
}

char *outbox_begin(Outbox *outbox, const char *path, Nanos now, int64_t *size, GError **error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        error_from_errno(error, "cannot open %s", path);
        return NULL;
    }
    *size = lseek(file, 0, SEEK_END);
    lseek(file, 0, SEEK_SET);
    char *session = g_uuid_string_random();
    Download download = {.session = g_strdup(session), .file = file};
    keep(outbox, g_memdup2(&download, sizeof download), now);
    return session;
}

GByteArray *outbox_read(Outbox *outbox, const char *session, Nanos now, GError **error)
{
    g_autoptr(Download) download = take(outbox, session);
    if (download == NULL) {
        error_set(error, ERROR_NOT_FOUND, "no download is in progress as '%s': begin a new one", session);
        return NULL;
    }
    g_autofree guint8 *chunk = g_malloc(OUTBOX_CHUNK_BYTES);
    ssize_t count = read(download->file, chunk, OUTBOX_CHUNK_BYTES);
    if (count < 0) {
        error_from_errno(error, "cannot read the blob");
        return NULL;
    }
    if (count > 0)
        keep(outbox, g_steal_pointer(&download), now);
    return g_byte_array_new_take(g_steal_pointer(&chunk), (size_t)count);
}

Nanos outbox_expire(Outbox *outbox, Nanos now)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&outbox->lock);
    const Download *stalest;
    while ((stalest = g_queue_peek_head(&outbox->downloads)) != NULL && stalest->expiry <= now)
        download_free(g_queue_pop_head(&outbox->downloads));
    return stalest != NULL ? stalest->expiry : now + outbox->lifetime;
}
