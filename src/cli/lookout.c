#include "cli/lookout.h"

#include "insight/advice.h"

/* Sampling slows the senders a little, so a sample of keys is used for this many looks. */
#define LOOKS_PER_SAMPLE 10

struct Lookout {
    Foreground *foreground;
    char *bolt;            /* that was blamed at the last look; may be NULL, as may the next two */
    json_object *question; /* while its keys are being sampled */
    json_object *tapped;
    unsigned n_looks; /* since they last began to be */
    char *text;
};

Lookout *lookout_new(Foreground *foreground)
{
    Lookout *lookout = g_new0(Lookout, 1);
    lookout->foreground = foreground;
    return lookout;
}

static void forget_bolt(Lookout *lookout)
{
    g_clear_pointer(&lookout->bolt, g_free);
    g_clear_pointer(&lookout->question, json_object_put);
    g_clear_pointer(&lookout->tapped, json_object_put);
    lookout->n_looks = 0;
}

void lookout_free(Lookout *lookout)
{
    forget_bolt(lookout);
    g_free(lookout->text);
    g_free(lookout);
}

/* The one worker's answer, as a master would pass it on. */
static json_object *as_workers(const char *name, json_object *answer)
{
    json_object *worker = json_object_new_object(), *workers = json_object_new_array();
    conf_set_int(worker, "pid", 1);
    json_object_object_add(worker, name, json_object_get(answer));
    json_object_array_add(workers, worker);
    return workers;
}

static void open_tap(Lookout *lookout)
{
    json_object_put(lookout->question);
    lookout->question = diagnosis_new_question(lookout->bolt);
    g_autoptr(json_object) answer = foreground_ask(lookout->foreground, lookout->question);
    conf_set_int(lookout->question, "tap", conf_int(answer, "tap", 0));
}

static void read_tap(Lookout *lookout)
{
    g_autoptr(json_object) answer = foreground_ask(lookout->foreground, lookout->question);
    json_object_put(lookout->tapped);
    lookout->tapped = as_workers("catch", answer);
}

void lookout_look(Lookout *lookout, json_object *figures, json_object *earlier)
{
    if (lookout->question != NULL)
        read_tap(lookout);
    g_autoptr(json_object) workers = as_workers("figures", figures);
    g_autoptr(json_object) before = as_workers("figures", earlier);
    g_autoptr(Diagnosis) diagnosis = diagnosis_new(workers, before, lookout->tapped);
    const char *bolt = diagnosis_bolt(diagnosis);
    g_clear_pointer(&lookout->text, g_free);
    if (bolt == NULL || g_strcmp0(bolt, lookout->bolt) != 0) {
        forget_bolt(lookout);
        lookout->bolt = g_strdup(bolt);
    } else {
        g_autofree char *advice = advice_text(diagnosis, NULL);
        lookout->text = g_strconcat("\n", advice, NULL);
    }
    if (bolt == NULL)
        return;
    bool wants_keys = diagnosis->bottleneck.wants_keys;
    if (lookout->n_looks++ % LOOKS_PER_SAMPLE == 0 && (wants_keys || diagnosis->keys != NULL))
        open_tap(lookout);
    else if (!wants_keys)
        g_clear_pointer(&lookout->question, json_object_put);
}

const char *lookout_text(const Lookout *lookout)
{
    return lookout->text != NULL ? lookout->text : "";
}
