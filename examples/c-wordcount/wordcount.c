/* Counts the words of a text file, which is the spout's argument. */
#include <bora.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The spout. A line's id is where it starts, so a replay needs no memory of it. */

typedef struct {
    FILE *file;
    char *line;
    size_t capacity;
} Reader;

static void open_file(bora_task *task)
{
    Reader *reader = bora_data(task);
    const char *name = bora_argument(task, 0) != NULL ? bora_argument(task, 0) : "input.txt";
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : bora_resources(task), name);
    reader->file = fopen(path, "re");
    if (reader->file == NULL)
        bora_raise(task, "cannot read %s: %s", name, strerror(errno));
}

static void close_file(bora_task *task)
{
    Reader *reader = bora_data(task);
    fclose(reader->file);
    free(reader->line);
}

static void next_line(bora_task *task)
{
    Reader *reader = bora_data(task);
    long start = ftell(reader->file);
    if (getline(&reader->line, &reader->capacity, reader->file) < 0) {
        bora_finish(task);
        return;
    }
    bora_put_text(task, reader->line);
    bora_track(task, (uint64_t)start);
    bora_emit(task);
}

static void replay_line(bora_task *task, uint64_t start)
{
    Reader *reader = bora_data(task);
    long resume = ftell(reader->file);
    fseek(reader->file, (long)start, SEEK_SET);
    next_line(task);
    fseek(reader->file, resume, SEEK_SET);
}

static const bora_component lines = {
    .name = "lines",
    .data_size = sizeof(Reader),
    .open = open_file,
    .close = close_file,
    .next = next_line,
    .failed = replay_line,
};

/* The bolts */

static void split_line(bora_task *task, bora_tuple *input)
{
    char *rest = bora_get_text(input, "line");
    for (char *word; (word = strtok_r(rest, " \t\r\n.,;:!?\"()", &rest)) != NULL;) {
        bora_put_text(task, word);
        bora_emit(task);
    }
}

static void count_word(bora_task *task, bora_tuple *input)
{
    int64_t *count = bora_state(task, sizeof *count);
    bora_put(task, bora_get(input, "word"));
    bora_put_int(task, ++*count);
    bora_emit(task);
}

static const bora_component split = {.name = "split", .execute = split_line};
static const bora_component count = {.name = "count", .key = "word", .execute = count_word};

BORA_COMPONENTS(&lines, &split, &count)
