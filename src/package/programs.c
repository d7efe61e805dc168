#include "package/programs.h"

#include "base/files.h"
#include "base/suggest.h"
#include "host/native/builtins.h"
#include "host/native/library.h"
#include "package/archive.h"

#include <elf.h>

#define MAX_FIRST_LINE 256
#define MAX_LIBRARY_BYTES ((size_t)512 * 1024 * 1024)

struct Programs {
    const Package *package;
    Problems *problems;
    GStrv names; /* within resources/ */
};

typedef struct {
    const Programs *programs;
    const char *component;
    const char *place;
} Subject;

Programs *programs_new(const Package *package, Problems *problems)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) files =
        package->resources_dir != NULL ? archive_choose(package->resources_dir, PACK_LIMITS, &error) : NULL;
    if (files != NULL)
        g_strv_builder_addv(names, (const char **)files);
    if (error != NULL)
        problems_warn(problems, package->source, "this can be run, but not submitted: %s", error->message);

    g_autoptr(GHashTable) entries = package->jar != NULL ? archive_list(package->jar, NULL) : NULL;
    g_autoptr(GList) in_jar = entries != NULL ? g_hash_table_get_keys(entries) : NULL;
    for (const GList *entry = in_jar; entry != NULL; entry = entry->next)
        if (g_str_has_prefix(entry->data, ARCHIVE_RESOURCES))
            g_strv_builder_add(names, (const char *)entry->data + strlen(ARCHIVE_RESOURCES));

    Programs *programs = g_new(Programs, 1);
    *programs = (Programs){package, problems, g_strv_builder_end(names)};
    return programs;
}

void programs_free(Programs *programs)
{
    g_strfreev(programs->names);
    g_free(programs);
}

/* A file that is named from the resources folder, or NULL if a worker would find none. One in a jar is cut to
 * `most` bytes. */
static GBytes *read_resource(const Package *package, const char *name, size_t most)
{
    g_autofree char *entry = g_canonicalize_filename(name, "/" ARCHIVE_RESOURCES);
    bool is_absolute = g_path_is_absolute(name);
    if (!is_absolute && !g_str_has_prefix(entry, "/" ARCHIVE_RESOURCES))
        return NULL;
    g_autofree char *path = is_absolute || package->resources_dir != NULL
                                ? g_canonicalize_filename(name, package->resources_dir)
                                : NULL;
    GBytes *bytes = path != NULL ? files_map(path) : NULL;
    if (bytes != NULL)
        return bytes;
    GString *text = package->jar != NULL && !is_absolute ? archive_read(package->jar, entry + 1, most) : NULL;
    return text != NULL ? g_string_free_to_bytes(text) : NULL;
}

GBytes *programs_read_library(const Package *package, const char *name)
{
    return read_resource(package, name, MAX_LIBRARY_BYTES);
}

static char *read_start(const Package *package, const char *name)
{
    g_autoptr(GBytes) bytes = read_resource(package, name, MAX_FIRST_LINE);
    if (bytes == NULL)
        return NULL;
    size_t size = g_bytes_get_size(bytes);
    return g_strndup(size > 0 ? g_bytes_get_data(bytes, NULL) : "", MIN(size, MAX_FIRST_LINE));
}

static void refuse_file(const Subject *subject, const char *name)
{
    const Package *package = subject->programs->package;
    const char *where = g_path_is_absolute(name)         ? "this machine's files"
                        : package->resources_dir != NULL ? package->resources_dir
                                                         : "the jar's " ARCHIVE_RESOURCES;
    g_autofree char *suggestion = suggest_phrase(name + (g_str_has_prefix(name, "./") ? 2 : 0),
                                                 (const char *const *)subject->programs->names);
    problems_error(subject->programs->problems, subject->place, "'%s' runs %s, which is not in %s%s",
                   subject->component, name, where, suggestion[0] != '\0' ? suggestion : ": put it there");
}

/* Passes over `env` and its assignments. */
static GStrv skip_env(GStrv words)
{
    g_autofree char *program = g_path_get_basename(words[0]);
    if (!g_str_equal(program, "env"))
        return words;
    GStrv rest = words + 1;
    while (*rest != NULL && **rest != '-' && strchr(*rest, '=') != NULL)
        rest++;
    return *rest != NULL && **rest != '-' ? rest : words;
}

static void check_installed(const Subject *subject, const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    if (path != NULL)
        return;
    if (!g_path_is_absolute(program) && strchr(program, ' ') != NULL) {
        problems_error(subject->programs->problems, subject->place,
                       "'%s' has \"%s\" as its program: give each word apart, as in [python3, split.py]",
                       subject->component, program);
        return;
    }
    bool is_resource = g_strv_contains((const char *const *)subject->programs->names, program);
    problems_error(subject->programs->problems, subject->place,
                   "'%s' needs the program %s, which is not %s: %s%s", subject->component, program,
                   g_path_is_absolute(program) ? "an executable file" : "on the PATH",
                   is_resource ? "name it as ./" : "install it", is_resource ? program : "");
}

static void check_own_program(const Subject *subject, const char *program)
{
    g_autofree char *start = read_start(subject->programs->package, program);
    if (start == NULL) {
        refuse_file(subject, program);
        return;
    }
    if (g_str_has_prefix(start, ELFMAG))
        return;
    start[strcspn(start, "\n")] = '\0';
    g_auto(GStrv) words = NULL;
    if (g_str_has_suffix(start, "\r"))
        problems_error(subject->programs->problems, subject->place,
                       "'%s' runs %s, whose first line ends as on Windows: save it with LF line ends",
                       subject->component, program);
    else if (g_str_has_prefix(start, "#!") && g_shell_parse_argv(start + 2, NULL, &words, NULL))
        check_installed(subject, *skip_env(words));
    else
        problems_error(
            subject->programs->problems, subject->place,
            "'%s' runs %s, which does not start with #!: add that line, or name its interpreter first",
            subject->component, program);
}

/* Only the name tells a script from another argument. What follows inline code or a module is theirs. */
static const char *find_script(GStrv arguments)
{
    static const char *const ends[] = {"-c", "-e", "-m", NULL};
    for (GStrv word = arguments; *word != NULL && !g_strv_contains(ends, *word); word++)
        if (g_regex_match_simple("^[^-].*\\.(py|[cm]?js|ts|rb|pl|php|sh|lua|R|jar)$", *word, G_REGEX_RAW, 0))
            return *word;
    return NULL;
}

static void check_library(const Subject *subject, GStrv command)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) library = NULL;
    if (builtins_are_named_by(command))
        builtins_check(command, &error);
    else if ((library = programs_read_library(subject->programs->package, command[0])) != NULL)
        library_check(library, command[0], &error);
    else
        refuse_file(subject, command[0]);
    if (error != NULL)
        problems_error(subject->programs->problems, subject->place, "'%s': %s", subject->component,
                       error->message);
}

void programs_check(const Programs *programs, const char *component, const char *place, GStrv command)
{
    if (command[0] == NULL || command[0][0] == '\0')
        return; /* sealing refuses it */
    Subject subject = {programs, component, place};
    GStrv words = skip_env(command);
    if (library_is_named_by(words)) {
        check_library(&subject, words);
        if (words != command)
            problems_error(programs->problems, place, "'%s': " LIBRARY_HAS_NO_ENVIRONMENT, component);
        return;
    }
    if (strchr(words[0], '/') != NULL && !g_path_is_absolute(words[0])) {
        check_own_program(&subject, words[0]);
        return;
    }
    check_installed(&subject, words[0]);
    const char *script = find_script(words + 1);
    g_autofree char *start = script != NULL ? read_start(programs->package, script) : NULL;
    if (script != NULL && start == NULL)
        refuse_file(&subject, script);
}
