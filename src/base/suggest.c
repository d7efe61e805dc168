#include "base/suggest.h"

#include <glib.h>
#include <stdbool.h>

static bool same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Trying each edit in turn is quick because the limit is small, however long the names are. */
size_t suggest_distance(const char *a, const char *b, size_t limit)
{
    while (*a != '\0' && same(*a, *b)) {
        a++;
        b++;
    }
    if (*a == '\0' || *b == '\0')
        return strnlen(*a != '\0' ? a : b, limit + 1);
    if (limit == 0)
        return 1;

    size_t changed = suggest_distance(a + 1, b + 1, limit - 1);
    size_t dropped = suggest_distance(a + 1, b, limit - 1);
    size_t added = suggest_distance(a, b + 1, limit - 1);
    size_t swapped = same(a[0], b[1]) && same(a[1], b[0]) ? suggest_distance(a + 2, b + 2, limit - 1) : limit;
    return 1 + MIN(MIN(changed, swapped), MIN(dropped, added));
}

const char *suggest_nearest(const char *misspelt, const char *const *names)
{
    const char *nearest = NULL;
    size_t too_far = CLAMP(strlen(misspelt) / 3, 1, 3) + 1;
    for (; *names != NULL && too_far > 0; names++) {
        size_t distance = suggest_distance(misspelt, *names, too_far - 1);
        if (distance < too_far) {
            nearest = *names;
            too_far = distance;
        }
    }
    return nearest;
}

char *suggest_phrase(const char *misspelt, const char *const *names)
{
    const char *nearest = suggest_nearest(misspelt, names);
    return nearest != NULL ? g_strdup_printf("; did you mean '%s'?", nearest) : g_strdup("");
}
