/* Text in aligned columns, for a terminal. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Table Table;

/* `headings` ends with NULL. One that starts with `>` is of a column that is aligned to the right. */
Table *table_new(const char *const *headings);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Fills the next cell, row by row. */
void table_add(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, with commas between thousands. */
void table_add_count(Table *table, int64_t count);

/* The caller frees the results. */
char *table_count(int64_t count);
char *table_text(const Table *table);

/* The same text with nothing that a terminal would obey, newlines included. The caller frees it. */
char *table_printable(const char *text);

/* How many bytes of such text fit in so many of a terminal's columns. */
size_t table_fit(const char *printable, int width);
