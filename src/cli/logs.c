/* `bora logs`: a topology's worker logs, read through the master.
 *
 * It remembers how far it has read each file by the file's key. So rotation, a restart and a move to another
 * slot are all the same to it: some file has grown, or there is a new one. */
#include "cli/log_text.h"
#include "cli/output.h"
#include "cli/remote.h"

#include <wire_extras_types.h>

#define POLL_PERIOD (200 * MILLISECOND)
#define ENTRIES_BEFORE_FOLLOWING 10
#define LONGEST_HEADING (LOG_TEXT_LONGEST_COMPONENT + 100)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WireLogListing, g_object_unref)

typedef struct {
    gboolean follow;
    char *count;
    char *component;
} Options;

typedef struct {
    const Remote *remote;
    const char *id;
    LogText *text;
    GHashTable *offsets; /* of the next byte to read, by key */
    char *newest;        /* the key of the last file of the last listing */
    bool has_printed;
} Reader;

static WireLogListing *list_logs(const Remote *remote, const char *topology, GError **error)
{
    g_autoptr(WireLogListing) listing = g_object_new(WIRE_TYPE_LOG_LISTING, NULL);
    const Call call = {"boraListLogs", {[1] = {.text = topology}}, .result.object = listing};
    return remote_call_extra(remote, call, error) ? g_steal_pointer(&listing) : NULL;
}

/* The caller owns the result, which is empty if the file has gone. */
static GByteArray *read_piece(const Reader *reader, const WireLogFile *file, int64_t start, int64_t end,
                              GError **error)
{
    g_autoptr(GObject) range =
        g_object_new(WIRE_TYPE_LOG_RANGE, "topology_id", reader->id, "key", file->key, "offset", start,
                     "size", (int)MIN(end - start, WIRE_LOG_PIECE_SIZE), NULL);
    g_autoptr(GObject) piece = g_object_new(WIRE_TYPE_LOG_PIECE, NULL);
    const Call call = {"boraReadLog", {[1] = {.object = range}}, .result.object = piece};
    return remote_call_extra(reader->remote, call, error) ? g_steal_pointer(&WIRE_LOG_PIECE(piece)->bytes)
                                                          : NULL;
}

static int64_t *offset_in(const Reader *reader, const WireLogFile *file)
{
    int64_t *offset = g_hash_table_lookup(reader->offsets, file->key);
    if (offset == NULL)
        g_hash_table_insert(reader->offsets, g_strdup(file->key), offset = g_new0(int64_t, 1));
    return offset;
}

/* ---- Finding the last entries ---- */

/* Moves *offset, which is at the start of a line, back through one piece. */
static bool step_back(const Reader *reader, const WireLogFile *file, int64_t *offset, int *wanted,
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

static bool skip_to_last(const Reader *reader, const WireLogListing *listing, int wanted, GError **error)
{
    for (unsigned i = listing->files->len; i-- > 0;) {
        const WireLogFile *file = listing->files->pdata[i];
        int64_t *offset = offset_in(reader, file);
        for (*offset = file->size; *offset > 0 && wanted > 0;) {
            if (!step_back(reader, file, offset, &wanted, error))
                return false;
        }
    }
    return true;
}

/* ---- Reading on ---- */

static void print(Reader *reader, const GString *lines)
{
    reader->has_printed = reader->has_printed || lines->len > 0;
    output_write(lines->str);
}

static void flush(Reader *reader, bool is_final)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    log_text_flush(reader->text, is_final, lines);
    print(reader, lines);
}

static bool print_file(Reader *reader, const WireLogFile *file, bool is_final, GError **error)
{
    int64_t *offset = offset_in(reader, file);
    if (*offset > file->size) /* truncated */
        *offset = 0;
    int64_t start = *offset;
    while (*offset < file->size && output_linger(0)) {
        g_autoptr(GByteArray) piece = read_piece(reader, file, *offset, file->size, error);
        if (piece == NULL)
            return false;
        if (piece->len == 0) {
            output_note("part of the log was removed before it could be read");
            break;
        }
        *offset += piece->len;
        g_autoptr(GString) lines = g_string_new(NULL);
        log_text_feed(reader->text, (const char *)piece->data, piece->len, lines);
        print(reader, lines);
    }
    if (*offset > start)
        flush(reader, is_final);
    return true;
}

static void note_if_outrun(Reader *reader, const GPtrArray *files)
{
    bool is_there = reader->newest == NULL;
    for (unsigned i = 0; !is_there && i < files->len; i++)
        is_there = g_str_equal(((const WireLogFile *)files->pdata[i])->key, reader->newest);
    if (!is_there)
        output_note("the log was rotated away while it was being read: lines may be missing");
    g_free(reader->newest);
    reader->newest =
        files->len > 0 ? g_strdup(((const WireLogFile *)files->pdata[files->len - 1])->key) : NULL;
}

static bool print_news(Reader *reader, const WireLogListing *listing, GError **error)
{
    note_if_outrun(reader, listing->files);
    for (unsigned i = 0; i < listing->files->len; i++) {
        if (!print_file(reader, listing->files->pdata[i], i + 1 < listing->files->len, error))
            return false;
    }
    return true;
}

static void follow(Reader *reader, bool may_grow, GError **error)
{
    for (bool away = false; may_grow && remote_outlast(&away, error) && output_linger(POLL_PERIOD);) {
        g_autoptr(WireLogListing) listing = list_logs(reader->remote, reader->id, error);
        if (listing != NULL && print_news(reader, listing, error))
            may_grow = listing->may_grow;
    }
    if (!may_grow)
        output_note("%s has been killed", reader->id);
}

static bool check_component(const char *id, GError **error)
{
    return id == NULL || (strlen(id) <= LOG_TEXT_LONGEST_COMPONENT && g_utf8_validate(id, -1, NULL)) ||
           error_set(error, ERROR_INVALID, "--component: expected at most %d bytes of UTF-8",
                     LOG_TEXT_LONGEST_COMPONENT);
}

static void show_logs(const Remote *remote, void *pointer, GError **error)
{
    const Options *options = pointer;
    int count = options->follow ? ENTRIES_BEFORE_FOLLOWING : -1;
    if (!remote_read_number("--lines", options->count, 0, &count, error) ||
        !check_component(options->component, error))
        return;
    g_autoptr(WireLogListing) listing = list_logs(remote, remote->operands[0], error);
    if (listing == NULL)
        return;

    g_autoptr(LogText) text = log_text_new(options->component, remote->json);
    g_autoptr(GHashTable) offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Reader reader = {remote, listing->topology_id, text, .offsets = offsets};
    if ((count < 0 || skip_to_last(&reader, listing, count, error)) && print_news(&reader, listing, error)) {
        flush(&reader, !options->follow);
        if (!reader.has_printed && count != 0 && output_linger(0))
            output_note("%s has logged nothing", options->component != NULL ? options->component : reader.id);
        if (options->follow)
            follow(&reader, listing->may_grow, error);
    }
    flush(&reader, true);
    g_free(reader.newest);
}

int command_logs(int argc, char **argv)
{
    Options options = {0};
    const GOptionEntry entries[] = {
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &options.follow, "Go on until the topology is killed", NULL},
        {"lines", 'n', 0, G_OPTION_ARG_FILENAME, &options.count,
         "Start with the last N entries, not with all (with -f: 10)", "N"},
        {"component", 0, 0, G_OPTION_ARG_FILENAME, &options.component, "Show only this one's", "COMPONENT"},
        {0},
    };
    const RemoteSpec spec = {
        .command = {.name = "logs",
                    .operands = "NAME",
                    .summary =
                        "Prints a topology's log, even after it was killed. An id picks one of several "
                        "runs of a name.",
                    .details = "Example:\n  bora logs wordcount -f --component split\n",
                    .entries = entries},
        .min_operands = 1,
        .max_operands = 1,
        .json_help = "Print a JSON object for each entry",
        .run = show_logs,
    };
    int status = remote_run(&spec, &options, argc, argv);
    g_free(options.count);
    g_free(options.component);
    return status;
}
