/* The limit for a C topology. Linked with components.c in place of libbora, it runs a spout and two bolts on
 * one thread, where an emit is a call of the next bolt. Nothing is copied, queued, routed or tracked, and
 * only what those components need is here: tuples have one field, and keyed state is one count for each word.
 *
 * Usage: loop SPOUT BOLT BOLT ARGUMENT [KEY VALUE]...   The spout gets the argument, unless it is empty. */
#include <bora.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TASKS = 3,
    FIRST_SETTING = TASKS + 2,
    SLOTS = 4096, /* four times the vocabulary */
    LONGEST_WORD = 23
};

struct bora_value {
    int64_t number;
    bora_span text;
};

struct bora_tuple {
    bora_value value;
};

typedef struct {
    int64_t count;
    unsigned char size; /* 0 while it is free */
    char word[LONGEST_WORD];
} Slot;

struct bora_task {
    const bora_component *component;
    void *data;
    bora_tuple output; /* and so the input of the task after it */
};

static bora_task tasks[TASKS];
static char **arguments;
static bool is_finished;
static Slot slots[SLOTS];
static int visited = -1; /* by bora_state_next */

static void open_task(bora_task *task, const bora_module *module, const char *name)
{
    const bora_component *const *each = module->components;
    while (*each != NULL && strcmp((*each)->name, name) != 0)
        each++;
    if (*each == NULL)
        abort();
    task->component = *each;
    task->data = calloc(1, task->component->data_size + 1);
    if (task->component->open != NULL)
        task->component->open(task);
}

int bora_main(const bora_module *module, int argc, char **argv)
{
    if (argc < FIRST_SETTING) {
        fputs("usage: loop SPOUT BOLT BOLT ARGUMENT [KEY VALUE]...\n", stderr);
        return 2;
    }
    arguments = argv;
    for (int i = 0; i < TASKS; i++)
        open_task(&tasks[i], module, argv[1 + i]);
    while (!is_finished)
        tasks[0].component->next(&tasks[0]);
    tasks[TASKS - 1].component->close(&tasks[TASKS - 1]);
    return 0;
}

const struct bora_driver *bora_driver_v1(void)
{
    return NULL;
}

/* A task's surroundings */

void *bora_data(const bora_task *task)
{
    return task->data;
}

const char *bora_component_id(const bora_task *task)
{
    return task->component->name;
}

int bora_task_index(const bora_task *task)
{
    (void)task;
    return 0;
}

const char *bora_argument(const bora_task *task, int index)
{
    return task == tasks && index == 0 && *arguments[TASKS + 1] != '\0' ? arguments[TASKS + 1] : NULL;
}

const char *bora_setting_text(bora_task *task, const char *key, const char *fallback)
{
    (void)task;
    for (char **pair = arguments + FIRST_SETTING; pair[0] != NULL && pair[1] != NULL; pair += 2) {
        if (strcmp(pair[0], key) == 0)
            return pair[1];
    }
    return fallback;
}

int64_t bora_setting_int(bora_task *task, const char *key, int64_t fallback)
{
    const char *text = bora_setting_text(task, key, NULL);
    return text != NULL ? strtoll(text, NULL, 10) : fallback;
}

/* Tuples */

const bora_value *bora_get_at(const bora_tuple *tuple, int index)
{
    (void)index;
    return &tuple->value;
}

int64_t bora_get_int(const bora_tuple *tuple, const char *field)
{
    (void)field;
    return tuple->value.number;
}

bora_span bora_get_bytes(const bora_tuple *tuple, const char *field)
{
    (void)field;
    return tuple->value.text;
}

void bora_put(bora_task *task, const bora_value *value)
{
    task->output.value.number = value->number; /* only numbers are relayed */
}

void bora_put_long(bora_task *task, int64_t value)
{
    task->output.value.number = value;
}

void bora_put_text_n(bora_task *task, const char *text, size_t size)
{
    task->output.value.text = (bora_span){text, size};
}

void bora_put_text(bora_task *task, const char *text)
{
    bora_put_text_n(task, text, strlen(text));
}

bora_status bora_emit(bora_task *task)
{
    task[1].component->execute(&task[1], &task->output);
    return BORA_OK;
}

/* Spouts */

void bora_track(bora_task *task, uint64_t id)
{
    (void)task, (void)id;
}

void bora_wait(bora_task *task, int fd, int64_t timeout_ms)
{
    (void)task, (void)fd, (void)timeout_ms;
}

void bora_finish(bora_task *task)
{
    (void)task;
    is_finished = true;
}

/* Keyed state */

void *bora_state(bora_task *task, size_t size)
{
    bora_span word = task[-1].output.value.text;
    if (size != sizeof(int64_t) || word.size > LONGEST_WORD)
        abort();
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < word.size; i++)
        hash = (hash ^ (unsigned char)word.data[i]) * 16777619U;
    for (;; hash++) {
        Slot *slot = &slots[hash % SLOTS];
        if (slot->size == 0) {
            slot->size = (unsigned char)word.size;
            memcpy(slot->word, word.data, word.size);
        }
        if (slot->size == word.size && memcmp(slot->word, word.data, word.size) == 0)
            return &slot->count;
    }
}

bool bora_state_next(bora_task *task)
{
    (void)task;
    do
        visited++;
    while (visited < SLOTS && slots[visited].size == 0);
    return visited < SLOTS;
}

const void *bora_state_peek(bora_task *task, size_t *size)
{
    (void)task;
    if (size != NULL)
        *size = sizeof(int64_t);
    return &slots[visited].count;
}

const bora_value *bora_key(bora_task *task, int index)
{
    (void)index;
    bora_put_text_n(task, slots[visited].word, slots[visited].size);
    return &task->output.value;
}

static char *enclose(const bora_value *value, const char *quote)
{
    static char text[LONGEST_WORD + 3];
    snprintf(text, sizeof text, "%s%.*s%s", quote, (int)value->text.size, value->text.data, quote);
    return text;
}

char *bora_as_text(bora_task *task, const bora_value *value)
{
    (void)task;
    return enclose(value, "");
}

char *bora_as_json(bora_task *task, const bora_value *value)
{
    (void)task;
    return enclose(value, "\"");
}
