#include "insight/lookout.h"

/* Sampling slows the senders a little, so a sample of keys is used for this many looks. */
#define LOOKS_PER_SAMPLE 10

struct Lookout {
    Diagnosis *diagnosis;
    char *bolt;            /* that was blamed at the last look; may be NULL, as may the next two */
    json_object *question; /* while its keys are being sampled */
    json_object *tapped;
    unsigned n_looks; /* since they last began to be */
};

Lookout *lookout_new(void)
{
    return g_new0(Lookout, 1);
}

static void forget_keys(Lookout *lookout)
{
    g_clear_pointer(&lookout->question, json_object_put);
    g_clear_pointer(&lookout->tapped, json_object_put);
    lookout->n_looks = 0;
}

void lookout_free(Lookout *lookout)
{
    forget_keys(lookout);
    g_clear_pointer(&lookout->diagnosis, diagnosis_free);
    g_free(lookout->bolt);
    g_free(lookout);
}

static void sample_keys(Lookout *lookout, const Diagnosis *diagnosis, const Tapper *tapper)
{
    bool wants_keys = diagnosis->bottleneck.wants_keys;
    if (lookout->n_looks++ % LOOKS_PER_SAMPLE == 0 && (wants_keys || diagnosis->keys != NULL)) {
        json_object_put(lookout->question);
        lookout->question = diagnosis_new_question(lookout->bolt);
        json_object_put(tapper->poll(tapper->context, lookout->question));
    } else if (!wants_keys) {
        g_clear_pointer(&lookout->question, json_object_put);
    }
}

void lookout_look(Lookout *lookout, json_object *workers, json_object *earlier, const Tapper *tapper)
{
    if (tapper == NULL) {
        forget_keys(lookout);
    } else if (lookout->question != NULL) {
        json_object_put(lookout->tapped);
        lookout->tapped = tapper->poll(tapper->context, lookout->question);
    }
    g_autoptr(Diagnosis) diagnosis = diagnosis_new(workers, earlier, lookout->tapped);
    const char *bolt = diagnosis_bolt(diagnosis);
    bool is_same = g_strcmp0(bolt, lookout->bolt) == 0;
    if (!is_same) {
        forget_keys(lookout);
        g_free(lookout->bolt);
        lookout->bolt = g_strdup(bolt);
    }
    if (bolt != NULL && tapper != NULL)
        sample_keys(lookout, diagnosis, tapper);
    g_clear_pointer(&lookout->diagnosis, diagnosis_free);
    if (bolt == NULL || is_same)
        lookout->diagnosis = g_steal_pointer(&diagnosis);
}

const Diagnosis *lookout_diagnosis(const Lookout *lookout)
{
    return lookout->diagnosis;
}
