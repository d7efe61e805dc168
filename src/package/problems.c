#include "package/problems.h"

#include "base/error.h"

#include <stdio.h>

static void problem_free(void *pointer)
{
    Problem *problem = pointer;
    g_free(problem->place);
    g_free(problem->message);
    g_free(problem);
}

Problems *problems_new(void)
{
    Problems *problems = g_new0(Problems, 1);
    problems->list = g_ptr_array_new_with_free_func(problem_free);
    return problems;
}

void problems_free(Problems *problems)
{
    g_ptr_array_unref(problems->list);
    g_free(problems);
}

static char *one_line(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *line = g_string_new(NULL);
    for (const char *next = valid; *next != '\0'; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        g_string_append_unichar(line, g_unichar_iscntrl(character) ? ' ' : character);
    }
    return g_string_free(line, false);
}

static gboolean are_alike(const void *left, const void *right)
{
    const Problem *one = left, *other = right;
    return g_str_equal(one->place, other->place) && g_str_equal(one->message, other->message);
}

void problems_add(Problems *problems, bool is_error, const char *place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    Problem *problem = g_new(Problem, 1);
    *problem = (Problem){is_error, one_line(place), one_line(message)};
    if (g_ptr_array_find_with_equal_func(problems->list, problem, are_alike, NULL)) {
        problem_free(problem);
        return;
    }
    g_ptr_array_add(problems->list, problem);
    problems->n_errors += is_error;
}

void problems_take(Problems *problems, const char *place, GError *error)
{
    const char *message = error->message;
    const char *end = g_str_has_prefix(message, place) && message[strlen(place)] == ':'
                          ? strstr(message + strlen(place), ": ")
                          : NULL;
    g_autofree char *exact = end != NULL ? g_strndup(message, (size_t)(end - message)) : g_strdup(place);
    problems_error(problems, exact, "%s", end != NULL ? end + 2 : message);
    g_error_free(error);
}

static int compare_places(const void *left, const void *right)
{
    return strverscmp((*(const Problem *const *)left)->place, (*(const Problem *const *)right)->place);
}

void problems_sort(Problems *problems)
{
    g_ptr_array_sort(problems->list, compare_places);
}

static char *labelled(const Problem *problem, const char *label)
{
    return g_strconcat(problem->place, problem->place[0] != '\0' ? ": " : "", label, problem->message, NULL);
}

char *problem_text(const Problem *problem)
{
    return labelled(problem, problem->is_error ? "error: " : "warning: ");
}

bool problems_conclude(const Problems *problems, GError **error)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    if (problems->n_errors > 1)
        g_string_printf(errors, "the topology has %u errors:", problems->n_errors);
    for (unsigned i = 0; i < problems->list->len; i++) {
        const Problem *problem = problems->list->pdata[i];
        g_autofree char *text = problem->is_error ? labelled(problem, "") : problem_text(problem);
        if (problem->is_error)
            g_string_append_printf(errors, "%s%s", problems->n_errors > 1 ? "\n  " : "", text);
        else
            fprintf(stderr, "bora: %s\n", text);
    }
    return problems->n_errors == 0 || error_set(error, ERROR_INVALID, "%s", errors->str);
}
