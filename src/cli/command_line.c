#include "cli/command_line.h"

#include "cli/commands.h"
#include "cli/output.h"

#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>

int command_line_refuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    output_note("%s: see `%s --help`", message, g_get_prgname());
    return EXIT_USAGE;
}

int command_fail(int status, const GError *error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    output_append_lines(message, error->message, strlen(error->message));
    fprintf(stderr, "bora: %s\n", message->str);
    return status;
}

void command_catch_signals(GSourceFunc on_signal, void *data)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, workers could not be reaped */
    g_unix_signal_add(SIGTERM, on_signal, data);
    g_unix_signal_add(SIGINT, on_signal, data);
    /* Closing the terminal must not orphan the workers, nor stop a command under nohup. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        g_unix_signal_add(SIGHUP, on_signal, data);
}

static bool is_setting_option(const char *word)
{
    return g_str_equal(word, "-c") || g_str_equal(word, "--config");
}

/* Moves the first jar that is no option's value, and all after it, from `words` to `passed`. As `storm jar`
 * does, it leaves -c and --config behind wherever they stand, unless they follow `--`. */
static void set_jar_aside(GPtrArray *words, GPtrArray *passed)
{
    unsigned at = 1;
    while (at < words->len &&
           (!g_str_has_suffix(words->pdata[at], ".jar") || *(char *)words->pdata[at] == '-' ||
            is_setting_option(words->pdata[at - 1]) || g_str_has_prefix(words->pdata[at - 1], "--jar")))
        at++;
    for (bool verbatim = false; at < words->len;) {
        if (!verbatim && is_setting_option(words->pdata[at]))
            at += 2;
        else if (!verbatim && g_str_equal(words->pdata[at], "--"))
            verbatim = g_ptr_array_remove_index(words, at) != NULL;
        else
            g_ptr_array_add(passed, g_ptr_array_remove_index(words, at));
    }
}

static GOptionContext *new_context(const CommandSpec *spec, const GOptionEntry *common)
{
    g_autofree char *program = g_strconcat("bora ", spec->name, NULL);
    g_set_prgname(program);
    GOptionContext *context = g_option_context_new(spec->operands);
    g_option_context_set_summary(context, spec->summary);
    g_option_context_set_description(context, spec->details);
    if (spec->group != NULL)
        g_option_context_set_main_group(context, spec->group);
    if (spec->entries != NULL)
        g_option_context_add_main_entries(context, spec->entries, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    return context;
}

Settings *command_line_read(const CommandSpec *spec, int argc, char **argv, GStrv *operands)
{
    setlocale(LC_CTYPE, "");
    g_autofree char *file = NULL;
    g_auto(GStrv) options = NULL;
    g_auto(GStrv) rest = NULL;
    /* As file names, the values are taken byte for byte, whatever the locale. */
    const GOptionEntry common[] = {
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &file, "Read FILE instead of storm.yaml", "FILE"},
        {"set", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &options, "Override a setting; may be repeated",
         "KEY=VALUE"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest, NULL, NULL},
        {0},
    };
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) passed = g_ptr_array_new();
    for (int i = 0; i < argc; i++)
        g_ptr_array_add(words, argv[i]);
    if (spec->takes_jar)
        set_jar_aside(words, passed);

    g_autoptr(GOptionContext) context = new_context(spec, common);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &(int){(int)words->len}, &(char **){(char **)words->pdata},
                                &error)) {
        command_line_refuse("%s", error->message);
        return NULL;
    }
    if (spec->operands == NULL && rest != NULL) {
        command_line_refuse("unexpected argument '%s'", rest[0]);
        return NULL;
    }

    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (GStrv word = rest; word != NULL && *word != NULL; word++)
        g_strv_builder_add(all, *word);
    for (unsigned i = 0; i < passed->len; i++)
        g_strv_builder_add(all, passed->pdata[i]);
    *operands = g_strv_builder_end(all);

    Settings *settings = settings_load(file, (const char *const *)options, &error);
    if (settings == NULL)
        command_fail(EXIT_USAGE, error);
    return settings;
}
