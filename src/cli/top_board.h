/* What `bora top` knows at one moment. A board shares nothing, so one thread can hand it to another. */
#pragma once

#include "cli/findings.h"

typedef enum {
    COLUMN_NAME,
    COLUMN_STATUS,
    COLUMN_TASKS,
    COLUMN_LANES,
    COLUMN_EXECUTED,
    COLUMN_EMITTED,
    COLUMN_ACKED,
    COLUMN_FAILED,
    COLUMN_P50,
    COLUMN_P99,
    COLUMN_BUSY,
    COLUMN_QUEUED,
    COLUMN_PENDING,
    COLUMN_BOTTLENECK,
    COLUMN_COUNT,
} Column;

/* A topology or a component. */
typedef struct {
    unsigned place;               /* among its fellows: topologies go by name, and components by task */
    char *texts[COLUMN_COUNT];    /* anyone's text; NULL in a column of figures */
    double figures[COLUMN_COUNT]; /* NAN if unknown */
    GPtrArray *components;        /* Line; NULL for a component */
    char *note;                   /* a topology's problem or bottleneck, in one safe line; may be NULL */
} Line;

typedef struct {
    char *master;
    int64_t taken_secs;    /* since the epoch */
    GPtrArray *topologies; /* Line */
} Board;

Board *board_new(const Findings *findings, const char *master, int64_t now_secs);
void board_free(Board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Board, board_free)

/* NULL if there is none of that name. */
const Line *board_find(const Board *board, const char *topology);
