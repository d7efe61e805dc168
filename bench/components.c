/* The native suite's components: the twins of Chain.java, Words.java and Meter.java. They only report, each
 * to a file that starts with bench.report; the driver judges the totals. */
#include <bora.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_SENTENCES 1000
#define EMITS_PER_LOOK 1024

static FILE *begin_report(bora_task *task, char path[static 4096])
{
    snprintf(path, 4096, "%s.%s.%d.draft", bora_setting_text(task, "bench.report", ""),
             bora_component_id(task), bora_task_index(task));
    FILE *file = fopen(path, "we");
    if (file == NULL)
        abort();
    return file;
}

static void end_report(FILE *file, const char *draft)
{
    char path[4096];
    snprintf(path, sizeof path, "%.*s", (int)(strlen(draft) - strlen(".draft")), draft);
    fclose(file);
    rename(draft, path);
}

/* The spout: warms up, measures, stops, and reports once every tree has ended. */

typedef struct {
    int64_t nanos;
    int64_t acked;
} Reading;

typedef struct {
    char *sentences[MOST_SENTENCES];
    int64_t n_sentences; /* with none, it emits numbers */
    int64_t emitted;
    int64_t acked;
    int64_t failed;
    int64_t look_at; /* when the next reading is due */
    Reading readings[2];
    int n_readings;
} Source;

static int64_t nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void open_source(bora_task *task)
{
    Source *source = bora_data(task);
    FILE *file = bora_argument(task, 0) != NULL ? fopen(bora_argument(task, 0), "re") : NULL;
    while (file != NULL && source->n_sentences < MOST_SENTENCES &&
           fscanf(file, " %m[^\n]", &source->sentences[source->n_sentences]) == 1)
        source->n_sentences++;
    if (file != NULL)
        fclose(file);
    source->look_at = nanos() + bora_setting_int(task, "bench.warmup.millis", 0) * 1000000;
}

static void next_tuple(bora_task *task)
{
    Source *source = bora_data(task);
    if (source->n_readings == 2) {
        bora_finish(task);
        return;
    }
    if (source->n_sentences > 0)
        bora_put_text(task, source->sentences[source->emitted % source->n_sentences]);
    else
        bora_put_long(task, source->emitted);
    bora_track(task, (uint64_t)source->emitted++);
    bora_emit(task);
    if (source->emitted % EMITS_PER_LOOK == 0 && nanos() >= source->look_at) {
        source->readings[source->n_readings++] = (Reading){nanos(), source->acked};
        source->look_at = nanos() + bora_setting_int(task, "bench.window.millis", 0) * 1000000;
    }
}

static void report_if_drained(bora_task *task, const Source *source)
{
    if (source->n_readings < 2 || source->acked + source->failed < source->emitted)
        return;
    char path[4096];
    FILE *file = begin_report(task, path);
    fprintf(file,
            "{\"pid\": %d, \"emitted\": %" PRId64 ", \"acked\": %" PRId64 ", \"failed\": %" PRId64
            ", \"window_completed\": %" PRId64 ", \"window_nanos\": %" PRId64 "}",
            getpid(), source->emitted, source->acked, source->failed,
            source->readings[1].acked - source->readings[0].acked,
            source->readings[1].nanos - source->readings[0].nanos);
    end_report(file, path);
}

static void count_ack(bora_task *task, uint64_t id)
{
    (void)id;
    Source *source = bora_data(task);
    source->acked++;
    report_if_drained(task, source);
}

static void count_failure(bora_task *task, uint64_t id)
{
    (void)id;
    Source *source = bora_data(task);
    source->failed++;
    report_if_drained(task, source);
}

/* The chain */

static void relay_number(bora_task *task, bora_tuple *input)
{
    bora_put(task, bora_get_at(input, 0));
    bora_emit(task);
}

typedef struct {
    int64_t received;
    int64_t out_of_sequence;
} Sink;

static void take_number(bora_task *task, bora_tuple *input)
{
    Sink *sink = bora_data(task);
    sink->out_of_sequence += bora_get_int(input, "number") != sink->received++;
}

static void report_numbers(bora_task *task)
{
    const Sink *sink = bora_data(task);
    char path[4096];
    FILE *file = begin_report(task, path);
    fprintf(file, "{\"received\": %" PRId64 ", \"out_of_sequence\": %" PRId64 "}", sink->received,
            sink->out_of_sequence);
    end_report(file, path);
}

/* The words */

static void split_sentence(bora_task *task, bora_tuple *input)
{
    bora_span text = bora_get_bytes(input, "sentence");
    for (const char *word = text.data, *end = word + text.size; word < end;) {
        const char *space = memchr(word, ' ', (size_t)(end - word));
        const char *after = space != NULL ? space : end;
        bora_put_text_n(task, word, (size_t)(after - word));
        bora_emit(task);
        word = after + (space != NULL);
    }
}

static void count_word(bora_task *task, bora_tuple *input)
{
    (void)input;
    ++*(int64_t *)bora_state(task, sizeof(int64_t));
}

static void report_counts(bora_task *task)
{
    char path[4096];
    FILE *file = begin_report(task, path);
    fputc('{', file);
    for (const char *comma = ""; bora_state_next(task); comma = ", ")
        fprintf(file, "%s%s: %" PRId64, comma, bora_as_json(task, bora_key(task, 0)),
                *(const int64_t *)bora_state_peek(task, NULL));
    fputc('}', file);
    end_report(file, path);
}

static const bora_component source = {
    .name = "source",
    .data_size = sizeof(Source),
    .open = open_source,
    .next = next_tuple,
    .acked = count_ack,
    .failed = count_failure,
};
static const bora_component relay = {.name = "relay", .execute = relay_number};
static const bora_component sink = {
    .name = "sink", .data_size = sizeof(Sink), .close = report_numbers, .execute = take_number};
static const bora_component split = {.name = "split", .execute = split_sentence};
static const bora_component count = {
    .name = "count", .key = "word", .close = report_counts, .execute = count_word};

BORA_COMPONENTS(&source, &relay, &sink, &split, &count)
