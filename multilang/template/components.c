/* A spout and a bolt. topology.yaml says how they are joined, and which fields they emit. */
#include <bora.h>

static const char *const words[] = {"the", "cow", "jumped", "over", "the", "moon"};
#define N_WORDS (sizeof words / sizeof *words)

typedef struct {
    uint64_t next;
} Reader;

static void emit_word(bora_task *task, uint64_t id)
{
    bora_put_text(task, words[id]);
    bora_track(task, id);
    bora_emit(task);
}

static void next_word(bora_task *task)
{
    Reader *reader = bora_data(task);
    if (reader->next < N_WORDS)
        emit_word(task, reader->next++);
    else
        bora_finish(task);
}

/* A word that fails is emitted again. */
static const bora_component reader = {
    .name = "words",
    .data_size = sizeof(Reader),
    .next = next_word,
    .failed = emit_word,
};

static void count_word(bora_task *task, bora_tuple *input)
{
    int64_t *count = bora_state(task, sizeof *count);
    bora_put(task, bora_get(input, "word"));
    bora_put_int(task, ++*count);
    bora_emit(task);
}

static const bora_component counter = {.name = "count", .key = "word", .execute = count_word};

BORA_COMPONENTS(&reader, &counter)
