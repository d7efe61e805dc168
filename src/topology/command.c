#include "topology/command.h"

#include <stdbool.h>

#define ENV "env"
#define SPLIT "-S"

static GStrv pair(const char *program, const char *script)
{
    return g_strdupv((GStrv)(const char *[]){program, script, NULL});
}

/* Within single quotes, `env` gives a meaning only to \\ and \'. */
static char *quote_words(const char *const *words)
{
    GString *text = g_string_new(SPLIT);
    for (const char *const *word = words; *word != NULL; word++) {
        g_string_append(text, word == words ? "'" : " '");
        for (const char *next = *word; *next != '\0'; next++) {
            if (*next == '\\' || *next == '\'')
                g_string_append_c(text, '\\');
            g_string_append_c(text, *next);
        }
        g_string_append_c(text, '\'');
    }
    return g_string_free(text, false);
}

/* Undoes quote_words, and makes something harmless of any other text. */
static GStrv unquote_words(const char *text)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    bool is_quoted = false;
    for (const char *next = text; *next != '\0'; next++) {
        if (*next == '\'') {
            if (is_quoted)
                g_strv_builder_add(words, word->str);
            g_string_truncate(word, 0);
            is_quoted = !is_quoted;
        } else {
            next += *next == '\\' && next[1] != '\0';
            g_string_append_c(word, *next);
        }
    }
    return g_strv_builder_end(words);
}

GStrv command_fold(const char *const *words)
{
    if (g_strv_length((GStrv)words) == 2)
        return pair(words[0], words[1]);
    g_autofree char *quoted = quote_words(words);
    return pair(ENV, quoted);
}

GStrv command_unfold(const char *program, const char *script)
{
    if (g_strcmp0(program, ENV) != 0 || script == NULL)
        return pair(program, script);
    g_auto(GStrv) words = unquote_words(script);
    g_autofree char *again = quote_words((const char *const *)words);
    bool starts_with_program = words[0] != NULL && words[0][0] != '-' && strchr(words[0], '=') == NULL;
    return starts_with_program && g_str_equal(again, script) ? g_steal_pointer(&words)
                                                             : pair(program, script);
}
