#include "supervisor/tar.h"

#include "base/error.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define BLOCK 512
#define LONGEST_EXTENSION 65536
#define DAMAGED "the archive is damaged or cut short: make it again"

typedef struct {
    char name[100], mode[8], owner[16], size[12], modified[12], checksum[8];
    char type;
    char link[100], magic[8], unused[80], prefix[155], padding[12];
} Header;
G_STATIC_ASSERT(sizeof(Header) == BLOCK);

typedef struct {
    gzFile source;
    int root;
    ResourceLimits limits, left;
    char *name, *link; /* of the next entry, if an extension has given them */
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

/* One that is too large for octal is over every limit. */
static uint64_t number_in(const char *field, size_t size)
{
    g_autofree char *digits = g_strndup(field, size);
    return (unsigned char)field[0] >= 0x80 ? UINT64_MAX : g_ascii_strtoull(digits, NULL, 8);
}

static bool is_intact(const Header *header)
{
    Header blanked = *header;
    memset(blanked.checksum, ' ', sizeof blanked.checksum);
    uint64_t sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += ((const unsigned char *)&blanked)[i];
    return sum == number_in(header->checksum, sizeof header->checksum);
}

static bool is_end(const Header *header)
{
    return memcmp(header, &(Header){0}, BLOCK) == 0;
}

static bool take(gzFile source, void *bytes, size_t size, GError **error)
{
    return gzread(source, bytes, (unsigned)size) == (int)size || error_set(error, ERROR_INVALID, DAMAGED);
}

static uint64_t padded(uint64_t size)
{
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

bool tar_recognize(const char *path)
{
    Header header;
    gzFile source = gzopen(path, "rbe");
    bool is_tar = source != NULL && take(source, &header, BLOCK, NULL) && is_intact(&header);
    gzclose(source);
    return is_tar;
}

static void replace(char **text, char *replacement)
{
    g_free(*text);
    *text = replacement;
}

/* Each is "LENGTH key=value\n". */
static void read_pax_records(Reader *reader, char *records, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        char *key;
        length = g_ascii_strtoull(records + at, &key, 10);
        if (length == 0 || length > size - at)
            return;
        records[at + length - 1] = '\0';
        if (g_str_has_prefix(key, " path="))
            replace(&reader->name, g_strdup(key + strlen(" path=")));
        else if (g_str_has_prefix(key, " linkpath="))
            replace(&reader->link, g_strdup(key + strlen(" linkpath=")));
    }
}

static bool read_extension(Reader *reader, char type, uint64_t size, GError **error)
{
    if (size > LONGEST_EXTENSION)
        return error_set(error, ERROR_INVALID, DAMAGED);
    g_autofree char *text = g_malloc0(padded(size) + 1);
    if (!take(reader->source, text, padded(size), error))
        return false;
    if (type == 'x')
        read_pax_records(reader, text, size);
    else
        replace(type == 'L' ? &reader->name : &reader->link, g_steal_pointer(&text));
    return true;
}

static char *name_in(const Header *header)
{
    bool has_prefix = memcmp(header->magic, "ustar", sizeof "ustar") == 0 && header->prefix[0] != '\0';
    return g_strdup_printf("%.*s%s%.*s", has_prefix ? (int)sizeof header->prefix : 0, header->prefix,
                           has_prefix ? "/" : "", (int)sizeof header->name, header->name);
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
        replace(&place->name, g_strdup(*step));
    }
    return true;
}

/* Takes an entry's contents, and writes them to `target` unless that is -1. */
static bool copy_contents(const Reader *reader, uint64_t size, int target, GError **error)
{
    char chunk[128 * BLOCK];
    for (size_t count; size > 0; size -= count) {
        count = MIN(size, sizeof chunk);
        if (!take(reader->source, chunk, padded(count), error))
            return false;
        for (size_t done = 0; target >= 0 && done < count;) {
            ssize_t written = write(target, chunk + done, count - done);
            if (written < 0)
                return error_from_errno(error, "cannot unpack '%s'", reader->name);
            done += (size_t)written;
        }
    }
    return true;
}

static bool make_file(const Reader *reader, const Header *header, const Place *place, GError **error)
{
    mode_t mode = (number_in(header->mode, sizeof header->mode) & 0755) | 0600;
    int target = openat(place->dir, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (target < 0)
        return error_from_errno(error, "cannot unpack '%s'", reader->name);
    bool copied = copy_contents(reader, number_in(header->size, sizeof header->size), target, error);
    close(target);
    return copied;
}

static bool make_hard_link(const Reader *reader, const Place *place, GError **error)
{
    g_auto(Place) original = {.dir = -1};
    return find_place(reader, reader->link, &original, error) &&
           (linkat(original.dir, original.name, place->dir, place->name, 0) == 0 ||
            error_from_errno(error, "cannot link '%s' to '%s'", reader->name, reader->link));
}

static bool make_entry(const Reader *reader, const Header *header, GError **error)
{
    g_auto(Place) place = {.dir = -1};
    if (!find_place(reader, reader->name, &place, error))
        return false;
    if (header->type == '5' || g_str_has_suffix(reader->name, "/"))
        return descend(&place, reader->name, error);
    unlinkat(place.dir, place.name, 0); /* the last entry of a name counts */
    if (header->type == '1')
        return make_hard_link(reader, &place, error);
    if (header->type == '2')
        return symlinkat(reader->link, place.dir, place.name) == 0 ||
               error_from_errno(error, "cannot unpack '%s'", reader->name);
    return make_file(reader, header, &place, error);
}

static bool unpack_entry(Reader *reader, const Header *header, GError **error)
{
    uint64_t size = number_in(header->size, sizeof header->size);
    bool is_extension = header->type == 'x' || header->type == 'L' || header->type == 'K';
    if (!is_intact(header))
        return error_set(error, ERROR_INVALID, DAMAGED);
    if (!resources_spend(&reader->left, reader->limits, is_extension ? 0 : 1,
                         is_extension ? size + BLOCK : size, error))
        return false;
    if (is_extension)
        return read_extension(reader, header->type, size, error);

    if (reader->name == NULL)
        reader->name = name_in(header);
    if (reader->link == NULL)
        reader->link = g_strndup(header->link, sizeof header->link);
    if (header->type == 'S')
        return error_set(error, ERROR_INVALID, "the archive's entry '%s' is sparse: make it without --sparse",
                         reader->name);
    bool is_wanted = header->type == '\0' || strchr("01257", header->type) != NULL;
    bool done = is_wanted ? make_entry(reader, header, error) : copy_contents(reader, size, -1, error);
    replace(&reader->name, NULL);
    replace(&reader->link, NULL);
    return done;
}

static bool unpack_all(Reader *reader, GError **error)
{
    for (Header header; take(reader->source, &header, BLOCK, error);) {
        if (is_end(&header))
            return true;
        if (!unpack_entry(reader, &header, error))
            return false;
    }
    return false;
}

bool tar_unpack(const char *path, const char *dir, ResourceLimits limits, GError **error)
{
    if (!files_make_dir(dir, error))
        return false;
    Reader reader = {.source = gzopen(path, "rbe"),
                     .root = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC),
                     .limits = limits,
                     .left = limits};
    bool unpacked = reader.source != NULL && reader.root >= 0
                        ? unpack_all(&reader, error)
                        : error_from_errno(error, "cannot open %s", path);
    gzclose(reader.source);
    if (reader.root >= 0)
        close(reader.root);
    g_free(reader.name);
    g_free(reader.link);
    return unpacked;
}
