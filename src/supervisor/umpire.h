/* Gives policy/fairness.h what it must know of this machine, and logs what it decides. The scheduler calls,
 * on the main context. */
#pragma once

#include "base/clock.h"
#include "policy/fairness.h"

typedef struct Umpire Umpire;

Umpire *umpire_new(void);
void umpire_free(Umpire *umpire);

/* As fairness_decide. It reads files. */
void umpire_decide(Umpire *umpire, Party *const *parties, size_t count, Budget budget, Nanos now);
