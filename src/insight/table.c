#include "insight/table.h"

#include <stdbool.h>

#define GAP 2

struct Table {
    unsigned n_columns;
    bool *to_right;
    GPtrArray *cells; /* the headings first */
};

char *table_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *next = valid; *next != '\0'; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (g_unichar_iscntrl(character))
            g_string_append_printf(safe, "\\x%02x", character);
        else
            g_string_append_unichar(safe, character);
    }
    return g_string_free(safe, false);
}

Table *table_new(const char *const *headings)
{
    Table *table = g_new(Table, 1);
    table->n_columns = g_strv_length((GStrv)headings);
    table->to_right = g_new(bool, table->n_columns);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < table->n_columns; i++) {
        table->to_right[i] = headings[i][0] == '>';
        table_add(table, "%s", headings[i] + table->to_right[i]);
    }
    return table;
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table->to_right);
    g_free(table);
}

void table_add(Table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(table->cells, table_printable(text));
}

char *table_count(int64_t count)
{
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%" G_GINT64_FORMAT, count);
    for (gssize place = (gssize)digits->len - 3; place > 0; place -= 3)
        g_string_insert_c(digits, place, ',');
    return g_string_free(digits, false);
}

void table_add_count(Table *table, int64_t count)
{
    g_ptr_array_add(table->cells, table_count(count));
}

static int width_of_first(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iswide(character) ? 2 : !g_unichar_iszerowidth(character);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text))
        width += width_of_first(text);
    return width;
}

size_t table_fit(const char *printable, int width)
{
    const char *end = printable;
    for (; *end != '\0' && width >= width_of_first(end); end = g_utf8_next_char(end))
        width -= width_of_first(end);
    return (size_t)(end - printable);
}

char *table_text(const Table *table)
{
    g_autofree int *widths = g_new0(int, table->n_columns);
    for (unsigned i = 0; i < table->cells->len; i++)
        widths[i % table->n_columns] = MAX(widths[i % table->n_columns], width_of(table->cells->pdata[i]));

    GString *text = g_string_new(NULL);
    int owed = 0; /* spaces, which are written only if something follows them */
    for (unsigned i = 0; i < table->cells->len; i++) {
        unsigned column = i % table->n_columns;
        const char *cell = table->cells->pdata[i];
        int spare = widths[column] - width_of(cell);
        g_string_append_printf(text, "%*s%s", owed + (table->to_right[column] ? spare : 0), "", cell);
        owed = GAP + (table->to_right[column] ? 0 : spare);
        if (column + 1 == table->n_columns) {
            g_string_append_c(text, '\n');
            owed = 0;
        }
    }
    return g_string_free(text, false);
}
