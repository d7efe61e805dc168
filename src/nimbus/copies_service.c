/* The methods of thrift/copies.thrift. A leader answers from its records, and a standby from its replica. */
#include "base/error.h"
#include "nimbus/acl.h"
#include "nimbus/handler.h"
#include "nimbus/replica.h"

#include <unistd.h>
#include <wire_copies.h>

static Downloads *downloads_of(const Service *service)
{
    return service->replica != NULL ? replica_downloads(service->replica) : master_downloads(service->master);
}

/* Returns a descriptor, or -1. */
static int open_blob(const Service *service, const char *key, BlobRecord **record, GError **error)
{
    return service->master != NULL ? master_open_blob(service->master, key, record, error)
                                   : replica_open_copy(service->replica, key, record, error);
}

static BlobRecord *find_blob(const Service *service, const char *key, GError **error)
{
    if (service->master != NULL)
        return master_find_blob(service->master, key, error);
    BlobRecord *record = NULL;
    int file = replica_open_copy(service->replica, key, &record, error);
    if (file >= 0)
        close(file);
    return record;
}

static gboolean begin_blob_download(WireCopiesIf *call, WireBlobDownload **result, const char *key,
                                    WireKeyNotFound **not_found, GError **error)
{
    const Service *service = handler_service(call);
    g_autoptr(BlobRecord) blob = NULL;
    int file = open_blob(service, key, &blob, error);
    if (file < 0)
        return handler_refuse_key(not_found, error);
    WireBlobDownload *download = *result;
    download->version = blob->version;
    download->session = downloads_begin(downloads_of(service), file, clock_now(), &download->size);
    download->__isset_size = true;
    return true;
}

static gboolean download_blob_chunk(WireCopiesIf *call, GByteArray **result, const char *session,
                                    GError **error)
{
    *result = downloads_read(downloads_of(handler_service(call)), session, clock_now(), error);
    return *result != NULL || handler_refuse(error);
}

static gboolean get_blob_meta(WireCopiesIf *call, WireBlobInfo **result, const char *key,
                              WireKeyNotFound **not_found, GError **error)
{
    const Service *service = handler_service(call);
    g_autoptr(BlobRecord) blob = find_blob(service, key, error);
    if (blob == NULL)
        return handler_refuse_key(not_found, error);
    (*result)->version = blob->version;
    acl_unpack(blob->acl, (*result)->settings->acl);
    g_object_set((*result)->settings, "replication", replica_count(service->replica, key), NULL);
    return true;
}

static gboolean get_blob_replication(WireCopiesIf *call, gint32 *result, const char *key,
                                     WireKeyNotFound **not_found, GError **error)
{
    const Service *service = handler_service(call);
    g_autoptr(BlobRecord) blob = find_blob(service, key, error);
    *result = replica_count(service->replica, key);
    return blob != NULL || handler_refuse_key(not_found, error);
}

static void install(void *handler_class, G_GNUC_UNUSED void *data)
{
    WireCopiesHandlerClass *class = handler_class;
    class->begin_blob_download = begin_blob_download;
    class->download_blob_chunk = download_blob_chunk;
    class->get_blob_meta = get_blob_meta;
    class->get_blob_replication = get_blob_replication;
}

const ServicePart copies_service = SERVICE_PART(copies, Copies, install);
