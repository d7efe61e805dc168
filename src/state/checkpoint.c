#include "state/checkpoint.h"

#include <zlib.h>

#define MAGIC "BCKP"
#define VERSION 1

typedef struct {
    char magic[4];
    uint32_t version;
    uint64_t body_size;
    uint32_t body_sum;
    uint32_t docket_size;
    uint32_t docket_sum;
    uint32_t unused;
} Header;

_Static_assert(sizeof(Header) == CHECKPOINT_HEADER_BYTES, "a stored header has no padding");

uint32_t checksum(Span bytes)
{
    return (uint32_t)crc32_z(0, (const Bytef *)bytes.start, bytes.length);
}

/* A floor is lowered only by a fall back to the spare. */
Horizon horizon_merge(Horizon one, Horizon other)
{
    if (one.committed != other.committed)
        return one.committed > other.committed ? one : other;
    return one.floor <= other.floor ? one : other;
}

void docket_free(Docket *docket)
{
    trail_clear(&docket->trail);
    buffer_clear(&docket->inputs);
    g_free(docket);
}

void docket_write(const Docket *docket, Buffer *out)
{
    buffer_append(out, &docket->head, sizeof docket->head);
    trail_write(&docket->trail, out);
    put_span(out, buffer_span(&docket->inputs));
}

Docket *docket_read(Scanner *in)
{
    Docket *docket = g_new0(Docket, 1);
    scan_into(in, &docket->head, sizeof docket->head);
    trail_read(&docket->trail, in);
    scan_append(in, &docket->inputs, scan_u32(in));
    return docket;
}

void checkpoint_seal(Buffer *file, const Docket *docket)
{
    size_t body_end = file->length;
    docket_write(docket, file);
    Span body = {(const char *)file->data + sizeof(Header), body_end - sizeof(Header)};
    Span written = {body.start + body.length, file->length - body_end};
    Header header = {.version = VERSION,
                     .body_size = body.length,
                     .body_sum = checksum(body),
                     .docket_size = (uint32_t)written.length,
                     .docket_sum = checksum(written)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(file->data, &header, sizeof header);
}

static Docket *refuse(const char *reason, GError **error)
{
    error_set(error, ERROR_INVALID, "%s", reason);
    return NULL;
}

Docket *checkpoint_open(Span file, CheckpointBody *body, GError **error)
{
    Scanner in = {.rest = file};
    Header header;
    scan_into(&in, &header, sizeof header);
    if (!in.has_failed && memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return refuse("it is not a checkpoint", error);
    if (!in.has_failed && (header.version != VERSION || header.unused != 0))
        return refuse("it is damaged, or was written by a later version of Bora", error);
    Span whole_body = scan_bytes(&in, header.body_size);
    Scanner in_docket = {.rest = scan_bytes(&in, header.docket_size)};
    if (!scan_is_complete(&in))
        return refuse("it is cut short, or has the wrong length", error);
    if (checksum(in_docket.rest) != header.docket_sum ||
        (body != NULL && checksum(whole_body) != header.body_sum))
        return refuse("its checksum is wrong", error);

    g_autoptr(Docket) docket = docket_read(&in_docket);
    uint64_t state_bytes = docket->head.state_bytes;
    if (!scan_is_complete(&in_docket) || state_bytes > whole_body.length)
        return refuse("its docket is malformed", error);
    if (body != NULL)
        *body = (CheckpointBody){{whole_body.start, state_bytes},
                                 {whole_body.start + state_bytes, whole_body.length - state_bytes}};
    return g_steal_pointer(&docket);
}
