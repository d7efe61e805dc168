/* How often each word of up to 31 bytes has come so far. Each epoch prints the counts that it has changed. */
#include <bora_flow.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    char text[32];
} Word;

typedef struct {
    Word word;
    int64_t count;
} Tally;

static void read_words(bora_tuple *input, bora_out *out)
{
    char *rest = bora_get_text(input, "line");
    for (char *text; (text = strtok_r(rest, " \t", &rest)) != NULL;) {
        Word word = {0};
        if (snprintf(word.text, sizeof word.text, "%s", text) < (int)sizeof word.text)
            bora_give(out, &word);
    }
}

static void print(bora_task *task, uint64_t epoch, const void *record, int64_t change)
{
    const Tally *tally = record;
    if (change < 0)
        return;
    bora_put_int(task, (int64_t)epoch);
    bora_put_text(task, tally->word.text);
    bora_put_int(task, tally->count);
    bora_emit(task);
}

static void build(bora_flow *flow)
{
    bora_subscribe(bora_count(bora_input(flow, "lines", BORA_SHAPE(Word, text), read_words)), print);
}

BORA_FLOW(count, "count", build);
BORA_COMPONENTS(&count)
