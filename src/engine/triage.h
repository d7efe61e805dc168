/* Which tuples make up the share that a bolt keeps, by its rule. It does no I/O and reads no clock. One
 * thread at a time calls. */
#pragma once

#include "topology/shedding.h"
#include "tuple/value.h"

typedef struct {
    const Shedding *rule;
    uint64_t salt;
    struct Marks *marks;     /* by value */
    struct Windows *windows; /* by window */
} Triage;

/* Borrows the rule. */
void triage_init(Triage *triage, const Shedding *rule, uint64_t seed);
void triage_clear(Triage *triage);

/* A field's value as its worth, or as the number of its window. NaN if it is neither: such a tuple is worth
 * least, and is in no window. Marker.java is this function's twin. */
double triage_mark(const Shedding *rule, const Value *field);

/* `number` counts the task's tuples, and may be asked about again. `keep` is from 0 to 1. */
bool triage_keeps(Triage *triage, uint64_t number, double mark, double keep);
