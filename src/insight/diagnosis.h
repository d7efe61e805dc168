/* A topology's bottleneck, found from its workers' answers. */
#pragma once

#include "base/conf.h"
#include "policy/bottleneck.h"

typedef struct {
    Bottleneck bottleneck;
    double span_secs;
    GArray *components; /* ComponentLoad */
    GArray *keys;       /* TaskKeys; may be NULL */
    json_object *workers;
    json_object *tapped;
} Diagnosis;

/* `workers` and `earlier` are lists as in the answer of boraWorkers. `tapped` is NULL, or a list as in that
 * of boraTap, for a tap on keys. The result keeps references to them. It is NULL unless every task has
 * started, and the same process has answered for it both times. */
Diagnosis *diagnosis_new(json_object *workers, json_object *earlier, json_object *tapped);
void diagnosis_free(Diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)

/* The bolt that is the bottleneck, or NULL. `diagnosis` may be NULL. */
const char *diagnosis_bolt(const Diagnosis *diagnosis);

/* What to ask for that tap. The caller owns it. */
json_object *diagnosis_new_question(const char *bolt);

/* Readies any question of boraTap for the taps that gave these answers. */
void diagnosis_keep_taps(json_object *question, json_object *workers);
