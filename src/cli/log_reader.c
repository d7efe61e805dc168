#include "cli/log_reader.h"

#include "cli/output.h"

#define LONGEST_HEADING (LOG_TEXT_LONGEST_COMPONENT + 100)

struct LogReader {
    const Remote *remote;
    const char *id;
    char *node;
    int port;
    char *name;
    LogText *text;
    GQueue entries;      /* LogEntry: read, and not yet dropped */
    GHashTable *offsets; /* of the next byte to read, by key */
    char *newest;        /* the key of the last file of the last listing */
    bool is_away;        /* its node did not give the last piece */

    /* Of the last listing. */
    GQueue files; /* WireLogFile: those that are left */
    bool is_final;
    bool has_read; /* any of the first of them */
};

LogReader *log_reader_new(const Remote *remote, const char *id, const WireLogFile *file, LogText *text)
{
    LogReader reader = {
        .remote = remote,
        .id = id,
        .node = g_strdup(file->node),
        .port = file->port,
        .name = g_strdup_printf("%s:%d", file->host, file->port),
        .text = text,
        .offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return g_memdup2(&reader, sizeof reader);
}

void log_reader_free(LogReader *reader)
{
    g_queue_clear_full(&reader->entries, g_free);
    g_queue_clear_full(&reader->files, g_object_unref);
    g_hash_table_unref(reader->offsets);
    log_text_free(reader->text);
    g_free(reader->node);
    g_free(reader->name);
    g_free(reader->newest);
    g_free(reader);
}

const char *log_reader_name(const LogReader *reader)
{
    return reader->name;
}

bool log_reader_covers(const LogReader *reader, const WireLogFile *file)
{
    return file->port == reader->port && g_str_equal(file->node, reader->node);
}

static int64_t *offset_in(const LogReader *reader, const WireLogFile *file)
{
    int64_t *offset = g_hash_table_lookup(reader->offsets, file->key);
    if (offset == NULL)
        g_hash_table_insert(reader->offsets, g_strdup(file->key), offset = g_new0(int64_t, 1));
    return offset;
}

void log_reader_update(LogReader *reader, const WireLogListing *listing, bool is_final)
{
    g_queue_clear_full(&reader->files, g_object_unref);
    reader->is_final = is_final;
    bool has_newest = reader->newest == NULL;
    for (unsigned i = 0; i < listing->files->len; i++) {
        WireLogFile *file = listing->files->pdata[i];
        if (!log_reader_covers(reader, file))
            continue;
        g_queue_push_tail(&reader->files, g_object_ref(file));
        has_newest = has_newest || g_str_equal(file->key, reader->newest);
        if (*offset_in(reader, file) > file->size) /* truncated */
            *offset_in(reader, file) = 0;
    }
    /* A slot without files may only be on a node that was not asked. */
    if (reader->files.length == 0)
        return;
    if (!has_newest)
        output_note("the log of %s was rotated away while it was being read: lines may be missing",
                    reader->name);
    g_free(reader->newest);
    reader->newest = g_strdup(((const WireLogFile *)g_queue_peek_tail(&reader->files))->key);
}

/* The caller owns the result, which is empty if the file has gone. It is NULL, with no error, if the node is
 * away. */
static GByteArray *read_piece(LogReader *reader, const WireLogFile *file, int64_t start, int64_t end,
                              GError **error)
{
    g_autoptr(GObject) range =
        g_object_new(WIRE_TYPE_LOG_RANGE, "topology_id", reader->id, "node", reader->node, "key", file->key,
                     "offset", start, "size", (int)MIN(end - start, WIRE_LOG_PIECE_SIZE), NULL);
    g_autoptr(GObject) object = g_object_new(WIRE_TYPE_LOG_PIECE, NULL);
    WireLogPiece *piece = WIRE_LOG_PIECE(object);
    if (!remote_call_extra(reader->remote,
                           (Call){"boraReadLog", {[1] = {.object = range}}, .result.object = piece}, error))
        return NULL;
    if (piece->trouble != NULL && !reader->is_away)
        output_note("cannot read on in the log of %s: %s", reader->name, piece->trouble);
    reader->is_away = piece->trouble != NULL;
    return reader->is_away ? NULL : g_steal_pointer(&piece->bytes);
}

/* ---- Finding the last entries ---- */

/* Moves *offset, which is at the start of a line, back through one piece. */
static bool step_back(LogReader *reader, const WireLogFile *file, int64_t *offset, int *wanted,
                      GError **error)
{
    int64_t start = MAX(*offset - WIRE_LOG_PIECE_SIZE, 0);
    g_autoptr(GByteArray) piece = read_piece(reader, file, start, *offset, error);
    if (piece == NULL)
        return false;
    const char *bytes = (const char *)piece->data;
    const char *newline = piece->len > 0 ? memchr(bytes, '\n', piece->len - 1) : NULL;
    if (start > 0 && newline == NULL) {
        *offset = start + LONGEST_HEADING; /* within a long line, whose heading the next piece must not cut */
        return true;
    }
    size_t skipped = start > 0 ? (size_t)(newline + 1 - bytes) : 0;
    *offset = start + (int64_t)skipped;
    if (piece->len > 0)
        *offset += (int64_t)log_text_count_back(reader->text, bytes + skipped, piece->len - skipped, wanted);
    return true;
}

bool log_reader_skip_to_last(LogReader *reader, int wanted, int64_t *found, GError **error)
{
    *found += wanted;
    bool can_read = true;
    for (const GList *link = reader->files.tail; link != NULL; link = link->prev) {
        const WireLogFile *file = link->data;
        int64_t *offset = offset_in(reader, file);
        for (*offset = file->size; can_read && *offset > 0 && wanted > 0;)
            can_read = step_back(reader, file, offset, &wanted, error);
    }
    *found -= wanted;
    return *error == NULL;
}

/* ---- Reading on ---- */

static void finish_file(LogReader *reader)
{
    g_object_unref(g_queue_pop_head(&reader->files));
    if (reader->has_read)
        log_text_flush(reader->text, reader->files.length > 0, &reader->entries);
    reader->has_read = false;
}

static void read_on(LogReader *reader, GError **error)
{
    const WireLogFile *file = g_queue_peek_head(&reader->files);
    int64_t *offset = offset_in(reader, file);
    if (*offset >= file->size) {
        finish_file(reader);
        return;
    }
    g_autoptr(GByteArray) piece =
        output_linger(0) ? read_piece(reader, file, *offset, file->size, error) : NULL;
    if (piece == NULL) {
        g_queue_clear_full(&reader->files, g_object_unref);
    } else if (piece->len == 0) {
        output_note("part of the log of %s was removed before it could be read", reader->name);
        finish_file(reader);
    } else {
        *offset += piece->len;
        reader->has_read = true;
        log_text_feed(reader->text, (const char *)piece->data, piece->len, &reader->entries);
    }
}

const LogEntry *log_reader_peek(LogReader *reader, GError **error)
{
    while (reader->entries.length == 0 && reader->files.length > 0)
        read_on(reader, error);
    if (reader->entries.length == 0 && reader->is_final)
        log_text_flush(reader->text, true, &reader->entries);
    return *error == NULL ? g_queue_peek_head(&reader->entries) : NULL;
}

void log_reader_drop(LogReader *reader)
{
    g_free(g_queue_pop_head(&reader->entries));
}
