/* Each epoch's distinct words as soon as they come, and their counts once the epoch is complete. */
#include <bora.h>

#include <string.h>

/* Epochs overlap, so the epoch is a part of the key. */
static void split_line(bora_task *task, bora_tuple *input)
{
    char *rest = bora_get_text(input, "line");
    for (char *word; (word = strtok_r(rest, " \t", &rest)) != NULL;) {
        bora_put_int(task, (int64_t)bora_time_of(task).epoch);
        bora_put_text(task, word);
        bora_emit(task);
    }
}

static void see_word(bora_task *task, bora_tuple *input)
{
    int64_t *count = bora_state(task, sizeof *count);
    if (++*count > 1)
        return;
    bora_put(task, bora_get(input, "epoch"));
    bora_put(task, bora_get(input, "word"));
    bora_emit_on(task, "distinct");
    bora_notify_at(task, bora_time_of(task));
}

static void report_counts(bora_task *task, bora_time time)
{
    while (bora_state_next(task)) {
        if (bora_as_int(task, bora_key(task, 0)) != (int64_t)time.epoch)
            continue;
        bora_put(task, bora_key(task, 0));
        bora_put(task, bora_key(task, 1));
        bora_put_int(task, *(const int64_t *)bora_state_peek(task, NULL));
        bora_emit_on(task, "counts");
        bora_state_delete(task);
    }
}

static const bora_component split = {.name = "split", .execute = split_line};
static const bora_component count = {
    .name = "count", .key = "epoch, word", .execute = see_word, .notify = report_counts};

BORA_COMPONENTS(&split, &count)
