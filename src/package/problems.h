/* What is wrong with a topology, gathered so that its author can mend it all in one go. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Each text is one line that is safe to print. */
typedef struct {
    bool is_error; /* else a warning */
    char *place;   /* "file:line", a file, or "" */
    char *message;
} Problem;

typedef struct {
    GPtrArray *list; /* Problem, without repeats */
    unsigned n_errors;
} Problems;

Problems *problems_new(void);
void problems_free(Problems *problems);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problems, problems_free)

void problems_add(Problems *problems, bool is_error, const char *place, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
#define problems_error(problems, ...) problems_add(problems, true, __VA_ARGS__)
#define problems_warn(problems, ...) problems_add(problems, false, __VA_ARGS__)

/* Adds and frees an error. One whose message starts with `place` and a line number is put at that line. */
void problems_take(Problems *problems, const char *place, GError *error);

/* Orders them by file and line. */
void problems_sort(Problems *problems);

/* "place: error: message". The caller frees it. */
char *problem_text(const Problem *problem);

/* Prints the warnings on standard error, and makes one ERROR_INVALID of the errors, if there are any. */
bool problems_conclude(const Problems *problems, GError **error);
