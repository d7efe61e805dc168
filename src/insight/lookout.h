/* Keeps watch on one topology's bottleneck. One thread at a time. */
#pragma once

#include "insight/diagnosis.h"

typedef struct Lookout Lookout;

/* Puts a question to the workers' taps. It returns their answers, as the "workers" of boraTap for the caller
 * to own, or NULL, and leaves the question ready to ask the same taps again. */
typedef struct {
    json_object *(*poll)(void *context, json_object *question);
    void *context;
} Tapper;

Lookout *lookout_new(void);
void lookout_free(Lookout *lookout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookout, lookout_free)

/* Call about once a second, with lists as in the answer of boraWorkers. `earlier` may be NULL, and so may
 * `tapper`, to do without keys. */
void lookout_look(Lookout *lookout, json_object *workers, json_object *earlier, const Tapper *tapper);

/* It is NULL if the last look could not judge, and names a bolt only if the last two looks agree on it. It
 * lasts until the next look. */
const Diagnosis *lookout_diagnosis(const Lookout *lookout);
