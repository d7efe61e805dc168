/* Carries a timekeeper's news among a view's workers, as a LETTER_PROGRESS: the u64 that it has `marked`,
 * and Updates. Whoever holds the ward's lock calls. */
#pragma once

#include "engine/timekeeper.h"
#include "state/mail.h"

typedef struct {
    Herald herald;
    Timekeeper *keeper; /* NULL in a topology with no logical time, where these calls do nothing */
    Mail *mail;
    bool *members; /* by rank. They change only while the timekeeper is suspended */
    Buffer updates;
} Crier;

void crier_init(Crier *crier, Timekeeper *keeper, Mail *mail);
void crier_clear(Crier *crier);

void crier_end_view(const Crier *crier);
void crier_begin_view(Crier *crier, uint64_t view, const bool *members);

/* Of the view in force. */
void crier_receive(Crier *crier, Letter *letter);
