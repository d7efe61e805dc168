#include "supervisor/resources.h"

#include "base/error.h"
#include "base/files.h"

#include <elf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zip.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_t, zip_discard)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_file_t, zip_fclose)

static bool is_wanted(zip_t *jar, const char *prefix, zip_uint64_t index, zip_stat_t *entry)
{
    return zip_stat_index(jar, index, 0, entry) == 0 && g_str_has_prefix(entry->name, prefix);
}

static bool climbs(const char *name)
{
    g_auto(GStrv) steps = g_strsplit(name, "/", -1);
    return g_strv_contains((const char *const *)steps, "..");
}

bool resources_spend(ResourceLimits *left, ResourceLimits limits, unsigned entries, uint64_t bytes,
                     GError **error)
{
    if (entries > left->entries || bytes > left->bytes)
        return error_set(error, ERROR_INVALID,
                         "its files are over the limit of %u entries or %" G_GUINT64_FORMAT
                         " MiB: ship fewer",
                         limits.entries, limits.bytes >> 20);
    left->entries -= entries;
    left->bytes -= bytes;
    return true;
}

/* Goes by the sizes that the jar declares, so that a refusal is quick. Copying then holds it to them. */
static bool check_entries(zip_t *jar, const char *prefix, zip_uint64_t n_entries, ResourceLimits limits,
                          GError **error)
{
    ResourceLimits left = limits;
    for (zip_uint64_t i = 0; i < n_entries; i++) {
        zip_stat_t entry;
        if (!is_wanted(jar, prefix, i, &entry))
            continue;
        if (climbs(entry.name))
            return error_set(error, ERROR_INVALID,
                             "the archive's entry '%s' leads out of its folder: remove it", entry.name);
        if (!resources_spend(&left, limits, 1, entry.size, error))
            return false;
    }
    return true;
}

static bool is_program(const char *start, size_t size)
{
    return (size >= 2 && memcmp(start, "#!", 2) == 0) ||
           (size >= SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0);
}

static bool copy_entry(zip_file_t *source, const zip_stat_t *entry, FILE *target, const char *path,
                       GError **error)
{
    char chunk[65536];
    zip_int64_t count;
    for (zip_uint64_t done = 0; (count = zip_fread(source, chunk, sizeof chunk)) > 0;
         done += (zip_uint64_t)count) {
        if ((zip_uint64_t)count > entry->size - done)
            return error_set(error, ERROR_INVALID,
                             "the archive's entry '%s' is larger than it claims: make the archive again",
                             entry->name);
        if (done == 0 && is_program(chunk, (size_t)count) && fchmod(fileno(target), 0755) != 0)
            return error_from_errno(error, "cannot make %s executable", path);
        if (fwrite(chunk, (size_t)count, 1, target) != 1)
            return error_from_errno(error, "cannot write %s", path);
    }
    return count == 0 ||
           error_set(error, ERROR_INVALID, "the archive's entry '%s' is damaged (%s): make the archive again",
                     entry->name, zip_file_strerror(source));
}

static bool unpack_entry(zip_t *jar, const char *prefix, const zip_stat_t *entry, const char *dir,
                         GError **error)
{
    g_autofree char *path = g_strconcat(dir, "/", entry->name + strlen(prefix), NULL);
    if (g_str_has_suffix(path, "/"))
        return files_make_dir(path, error);
    g_autofree char *parent = g_path_get_dirname(path);
    if (!files_make_dir(parent, error))
        return false;

    g_autoptr(zip_file_t) source = zip_fopen_index(jar, entry->index, 0);
    if (source == NULL)
        return error_set(error, ERROR_INVALID,
                         "the archive's entry '%s' is unreadable (%s): make the archive again", entry->name,
                         zip_strerror(jar));
    FILE *target = fopen(path, "we");
    if (target == NULL)
        return error_from_errno(error, "cannot create %s", path);
    bool copied = copy_entry(source, entry, target, path, error);
    bool closed = fclose(target) == 0;
    return copied && (closed || error_from_errno(error, "cannot write %s", path));
}

static bool unpack(const char *jar_path, const char *prefix, const char *dir, ResourceLimits limits,
                   GError **error)
{
    if (!files_make_dir(dir, error))
        return false;
    /* A topology of installed programs has nothing to upload. */
    struct stat status;
    if (stat(jar_path, &status) == 0 && status.st_size == 0)
        return true;

    int code;
    g_autoptr(zip_t) jar = zip_open(jar_path, ZIP_RDONLY, &code);
    if (jar == NULL) {
        zip_error_t cause;
        zip_error_init_with_code(&cause, code);
        error_set(error, ERROR_INVALID, "the uploaded file is not a usable %s (%s): %s",
                  *prefix != '\0' ? "jar" : "zip", zip_error_strerror(&cause),
                  *prefix != '\0' ? "kill the topology and submit a jar" : "upload it again");
        zip_error_fini(&cause);
        return false;
    }
    zip_uint64_t n_entries = (zip_uint64_t)zip_get_num_entries(jar, 0);
    if (!check_entries(jar, prefix, n_entries, limits, error))
        return false;
    for (zip_uint64_t i = 0; i < n_entries; i++) {
        zip_stat_t entry;
        if (is_wanted(jar, prefix, i, &entry) && !unpack_entry(jar, prefix, &entry, dir, error))
            return false;
    }
    return true;
}

bool resources_unpack(const char *jar, const char *dir, ResourceLimits limits, GError **error)
{
    return unpack(jar, "resources/", dir, limits, error);
}

bool resources_is_zip(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    return file != NULL && g_mapped_file_get_length(file) >= 4 &&
           (memcmp(g_mapped_file_get_contents(file), "PK\3\4", 4) == 0 ||
            memcmp(g_mapped_file_get_contents(file), "PK\5\6", 4) == 0);
}

bool resources_unpack_zip(const char *path, const char *dir, ResourceLimits limits, GError **error)
{
    return unpack(path, "", dir, limits, error);
}
