/* What `bora top` shows of a board, and what its keys change. It does no I/O. */
#pragma once

#include "cli/top_board.h"
#include "cli/top_terminal.h"

typedef struct {
    Column order;
    bool is_reversed;
    char *chosen;    /* the name of the line that has the cursor; NULL for the first */
    unsigned scroll; /* how many lines are above the screen */
} Sheet;

/* A zeroed one shows all topologies. */
typedef struct {
    char *opened; /* the topology whose components it shows */
    Sheet topologies;
    Sheet components;
    unsigned page;  /* how many lines the latest drawing had room for */
    unsigned shown; /* and a bit for each Column in it */
} View;

void view_clear(View *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

void view_press(View *view, const Board *board, Key key);

/* The rows of a screen, for terminal_draw. `trouble` says why the board is old, and may be NULL. The caller
 * owns the array. */
GArray *view_draw(View *view, const Board *board, const char *trouble, Size size);

/* The whole table, for what is no terminal. The caller frees it. */
char *view_print(const View *view, const Board *board);
