/* The whole terminal, taken over: its keys, its size and its screen. A process has one.
 *
 * It is given back as it was found on every way out, a fatal signal included, and while the job is stopped.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    KEY_UP,
    KEY_DOWN,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_REVERSE,
    KEY_OPEN,
    KEY_BACK,
    KEY_QUIT, /* also when the terminal has gone */
} Key;

typedef struct {
    int rows;
    int columns;
} Size;

typedef enum {
    LOOK_PLAIN,
    LOOK_BOLD,
    LOOK_INVERSE,
} Look;

/* The rows of a screen, from the top. `text` is anyone's, and is copied. */
GArray *rows_new(void);
void rows_add(GArray *rows, Look look, const char *text);

/* Whether the standard input and output are one that can be drawn on. */
bool terminal_is_usable(void);

bool terminal_open(GError **error);
void terminal_close(void);

Size terminal_size(void);

/* What does not fit is cut off. */
void terminal_draw(const GArray *rows, Size size);

/* Waits for keys, a change of size or terminal_wake. The caller owns the array of Key, which may be empty. */
GArray *terminal_await(void);

/* Any thread may call, once it has been opened. */
void terminal_wake(void);
