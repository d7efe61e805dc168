/* libarchive parses the archive, and two of its other jobs are done here. Its gzip filter checks no CRC, and
 * its disk writer changes the umask and the current directory, which all threads share. */
#include "supervisor/tar.h"

#include "base/error.h"
#include "base/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define BLOCK 512
#define MOST_PADDING (1 << 20)
#define DAMAGED "the archive is damaged or cut short: make it again"

typedef struct {
    gzFile source;
    struct archive *archive;
    struct archive_entry *entry; /* the latest; the archive owns it */
    int root;
    char record[20 * BLOCK];
} Reader;

/* A name in a directory that was reached without following a link. */
typedef struct {
    int dir;
    char *name;
} Place;

static void place_clear(Place *place)
{
    if (place->dir >= 0)
        close(place->dir);
    g_free(place->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

/* ---- Reading ---- */

static la_ssize_t read_record(G_GNUC_UNUSED struct archive *archive, void *pointer, const void **bytes)
{
    Reader *reader = pointer;
    *bytes = reader->record;
    return gzread(reader->source, reader->record, sizeof reader->record);
}

/* The reader is to be cleared whatever the outcome. */
static bool reader_open(Reader *reader, const char *path, GError **error)
{
    *reader = (Reader){.source = gzopen(path, "rbe"), .archive = archive_read_new(), .root = -1};
    if (reader->source == NULL || reader->archive == NULL)
        return error_from_errno(error, "cannot open %s", path);
    archive_read_support_format_tar(reader->archive);
    return archive_read_open(reader->archive, reader, NULL, read_record, NULL) == ARCHIVE_OK ||
           error_set(error, ERROR_INVALID, DAMAGED);
}

static void reader_clear(Reader *reader)
{
    archive_read_free(reader->archive);
    gzclose(reader->source);
    if (reader->root >= 0)
        close(reader->root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* A warning is of a name that the locale cannot spell, whose bytes are then kept. */
static int next_entry(Reader *reader)
{
    int outcome = archive_read_next_header(reader->archive, &reader->entry);
    return outcome == ARCHIVE_WARN ? ARCHIVE_OK : outcome;
}

static uint64_t header_size(const Reader *reader)
{
    return (uint64_t)(archive_filter_bytes(reader->archive, 0) -
                      archive_read_header_position(reader->archive));
}

/* After the last entry: whether there was an end mark, and gzip's CRC agrees. */
static bool ends_well(Reader *reader)
{
    int count, code;
    for (size_t padding = 0; padding < MOST_PADDING; padding += (size_t)count) {
        count = gzread(reader->source, reader->record, sizeof reader->record);
        if (count <= 0)
            break;
    }
    gzerror(reader->source, &code);
    return code == Z_OK && header_size(reader) > 0;
}

bool tar_recognize(const char *path)
{
    g_auto(Reader) reader;
    return reader_open(&reader, path, NULL) && next_entry(&reader) != ARCHIVE_EOF;
}

/* ---- Writing ---- */

static bool descend(Place *place, const char *path, GError **error)
{
    int inner = mkdirat(place->dir, place->name, 0755) == 0 || errno == EEXIST
                    ? openat(place->dir, place->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                    : -1;
    if (inner < 0 && errno == ENOTDIR)
        return error_set(error, ERROR_INVALID,
                         "the archive's entry '%s' leads through a link or a file: remove it", path);
    if (inner < 0)
        return error_from_errno(error, "cannot unpack '%s'", path);
    close(place->dir);
    place->dir = inner;
    return true;
}

/* Makes the directories on the way. As with tar, a leading slash is dropped. */
static bool find_place(const Reader *reader, const char *path, Place *place, GError **error)
{
    *place = (Place){fcntl(reader->root, F_DUPFD_CLOEXEC, 0), g_strdup(".")};
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    for (GStrv step = steps; *step != NULL; step++) {
        if (g_str_equal(*step, ".."))
            return error_set(error, ERROR_INVALID,
                             "the archive's entry '%s' leads out of its folder: remove it", path);
        if (**step == '\0')
            continue;
        if (!descend(place, path, error))
            return false;
        g_free(place->name);
        place->name = g_strdup(*step);
    }
    return true;
}

static bool copy_contents(const Reader *reader, const char *name, int target, GError **error)
{
    char chunk[128 * BLOCK];
    for (uint64_t left = (uint64_t)archive_entry_size(reader->entry); left > 0;) {
        la_ssize_t count = archive_read_data(reader->archive, chunk, MIN(left, sizeof chunk));
        if (count < 0)
            return error_set(error, ERROR_INVALID, DAMAGED);
        if (count == 0) /* a sparse file ends in a hole */
            return ftruncate(target, archive_entry_size(reader->entry)) == 0 ||
                   error_from_errno(error, "cannot unpack '%s'", name);
        left -= (uint64_t)count;
        if (!files_write_all(target, chunk, (size_t)count))
            return error_from_errno(error, "cannot unpack '%s'", name);
    }
    return true;
}

static bool make_file(const Reader *reader, const char *name, const Place *place, GError **error)
{
    mode_t mode = (archive_entry_perm(reader->entry) & 0755) | 0600;
    int target = openat(place->dir, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (target < 0)
        return error_from_errno(error, "cannot unpack '%s'", name);
    bool copied = copy_contents(reader, name, target, error);
    close(target);
    return copied;
}

static bool make_hard_link(const Reader *reader, const char *name, const Place *place, GError **error)
{
    const char *link = archive_entry_hardlink(reader->entry);
    g_auto(Place) original = {.dir = -1};
    return find_place(reader, link, &original, error) &&
           (linkat(original.dir, original.name, place->dir, place->name, 0) == 0 ||
            error_from_errno(error, "cannot link '%s' to '%s'", name, link));
}

static bool make_entry(const Reader *reader, const char *name, GError **error)
{
    mode_t type = archive_entry_filetype(reader->entry);
    bool is_hard_link = archive_entry_hardlink(reader->entry) != NULL;
    const char *link = archive_entry_symlink(reader->entry);
    if (!is_hard_link && link == NULL && type != AE_IFDIR && type != AE_IFREG)
        return true;

    g_auto(Place) place = {.dir = -1};
    if (!find_place(reader, name, &place, error))
        return false;
    if (type == AE_IFDIR)
        return descend(&place, name, error);
    unlinkat(place.dir, place.name, 0); /* the last entry of a name counts */
    if (is_hard_link)
        return make_hard_link(reader, name, &place, error);
    if (link != NULL)
        return symlinkat(link, place.dir, place.name) == 0 ||
               error_from_errno(error, "cannot unpack '%s'", name);
    return make_file(reader, name, &place, error);
}

/* What has no path that the system takes could be made, but neither read nor removed. */
static bool check_length(const char *dir, const char *name, GError **error)
{
    return name == NULL || strlen(dir) + 1 + strlen(name) < PATH_MAX ||
           error_set(error, ERROR_INVALID, "the archive's entry '%.100s...' has too long a path: shorten it",
                     name);
}

bool tar_unpack(const char *path, const char *dir, ResourceLimits limits, GError **error)
{
    g_auto(Reader) reader;
    if (!reader_open(&reader, path, error) || !files_make_dir(dir, error))
        return false;
    reader.root = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (reader.root < 0)
        return error_from_errno(error, "cannot open %s", dir);

    ResourceLimits left = limits;
    int outcome;
    for (const char *name; (outcome = next_entry(&reader)) == ARCHIVE_OK &&
                           (name = archive_entry_pathname(reader.entry)) != NULL;) {
        /* Extended headers count, or they could be endless. */
        uint64_t size = (uint64_t)archive_entry_size(reader.entry) + header_size(&reader) - BLOCK;
        if (!resources_spend(&left, limits, 1, size, error) || !check_length(dir, name, error) ||
            !check_length(dir, archive_entry_hardlink(reader.entry), error) ||
            !make_entry(&reader, name, error))
            return false;
    }
    return (outcome == ARCHIVE_EOF && ends_well(&reader)) || error_set(error, ERROR_INVALID, DAMAGED);
}
