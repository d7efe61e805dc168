/* What the conductor and the workers tell each other of one epoch: what each task is to do, how it went in
 * each worker, and how it ended. */
#pragma once

#include "state/checkpoint.h"
#include "state/geography.h"

typedef struct {
    uint32_t copy_to; /* the rank that its checkpoint is shipped to, or RANK_NONE */
    uint8_t is_due;
    uint8_t halts;
    uint16_t is_coming; /* to run there, soon */
} Item;

typedef struct {
    uint64_t epoch;
    int64_t time_ms;
    bool is_global; /* every task is due. Only the conductor knows */
    bool is_whole;
    bool is_quiet;
    char *savepoint; /* or NULL */
    Item *items;     /* by task */
} Agenda;

void agenda_clear(Agenda *agenda);
void agenda_write(const Agenda *agenda, const Wiring *wiring, Buffer *out);
void agenda_read(Agenda *agenda, Scanner *in, const Wiring *wiring, const Geography *geography);

/* In a LETTER_DONE, a worker's part; in a LETTER_END, the whole. */
typedef struct {
    uint64_t epoch;
    char *trouble;   /* why it failed, or NULL */
    Horizon horizon; /* of the whole, afterwards */
    /* By component. Of a part: what its dearest checkpoint cost, times the mean time between its machine's
     * failures, in square seconds; 0 if it made none. Of the whole: the time between its checkpoints. */
    double *figures;
} Minutes;

void minutes_clear(Minutes *minutes);
void minutes_write(const Minutes *minutes, const Wiring *wiring, Buffer *out);
void minutes_read(Minutes *minutes, Scanner *in, const Wiring *wiring);

static inline unsigned count_components(const Wiring *wiring)
{
    return wiring->engine->topology->components->len;
}
