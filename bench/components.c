/* The C components: the twins of Chain, Words, Payloads, Keys and Meter in bench/java. They only report, each
 * to a file that starts with bench.report; the driver judges the totals. */
#include <bora.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_SENTENCES 1000
#define EMITS_PER_LOOK 1024
#define DELIVERIES_PER_NOTE 64
#define DRAINED_AFTER_MS 300

/* Tuples at the sinks, by which an unacked run is timed. Sinks add to it in steps, to share it seldom. */
static _Alignas(64) _Atomic int64_t delivered;

static void note_delivery(int64_t count)
{
    if (count % DELIVERIES_PER_NOTE == 0)
        atomic_fetch_add_explicit(&delivered, DELIVERIES_PER_NOTE, memory_order_relaxed);
}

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

/* The spout: warms up, measures, stops, and reports once the topology has drained. */

typedef struct {
    int64_t nanos;
    int64_t completed;
} Reading;

typedef struct {
    char *sentences[MOST_SENTENCES];
    int64_t n_sentences; /* with none, it emits numbers */
    int64_t n_keys;
    bool is_acked;
    int64_t emitted;
    int64_t acked;
    int64_t failed;
    int64_t look_at; /* when the next reading is due */
    Reading readings[2];
    int n_readings;
    int64_t last_delivered; /* while an unacked run drains */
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
    source->n_keys = bora_setting_int(task, "bench.keys", 1);
    source->is_acked = bora_setting_int(task, "topology.acker.executors", 1) != 0;
    source->look_at = nanos() + bora_setting_int(task, "bench.warmup.millis", 0) * 1000000;
}

static void report_totals(bora_task *task, const Source *source)
{
    char path[4096];
    FILE *file = begin_report(task, path);
    fprintf(file,
            "{\"pid\": %d, \"emitted\": %" PRId64 ", \"acked\": %" PRId64 ", \"failed\": %" PRId64
            ", \"window_completed\": %" PRId64 ", \"window_nanos\": %" PRId64 "}",
            getpid(), source->emitted, source->acked, source->failed,
            source->readings[1].completed - source->readings[0].completed,
            source->readings[1].nanos - source->readings[0].nanos);
    end_report(file, path);
}

static void report_if_drained(bora_task *task, const Source *source)
{
    if (source->n_readings == 2 && source->acked + source->failed >= source->emitted)
        report_totals(task, source);
}

/* Without acks, only silence at the sinks tells that the last tuple has arrived. */
static void await_silence(bora_task *task, Source *source)
{
    if (source->last_delivered != delivered) {
        source->last_delivered = delivered;
        source->look_at = nanos() + (int64_t)DRAINED_AFTER_MS * 1000000;
    }
    if (nanos() < source->look_at) {
        bora_wait(task, -1, DRAINED_AFTER_MS / 10);
        return;
    }
    report_totals(task, source);
    bora_finish(task);
}

static void take_reading(bora_task *task, Source *source)
{
    int64_t completed =
        source->is_acked ? source->acked : delivered / bora_setting_int(task, "bench.deliveries.per.root", 1);
    source->readings[source->n_readings++] = (Reading){nanos(), completed};
    source->look_at = nanos() + bora_setting_int(task, "bench.window.millis", 0) * 1000000;
}

static inline void emit_metered(bora_task *task, void (*put_values)(bora_task *, const Source *))
{
    Source *source = bora_data(task);
    if (source->n_readings == 2) {
        if (source->is_acked)
            bora_finish(task);
        else
            await_silence(task, source);
        return;
    }
    put_values(task, source);
    if (source->is_acked)
        bora_track(task, (uint64_t)source->emitted);
    source->emitted++;
    bora_emit(task);
    if (source->emitted % EMITS_PER_LOOK == 0 && nanos() >= source->look_at)
        take_reading(task, source);
}

static void put_number_or_sentence(bora_task *task, const Source *source)
{
    if (source->n_sentences > 0)
        bora_put_text(task, source->sentences[source->emitted % source->n_sentences]);
    else
        bora_put_long(task, source->emitted);
}

static void next_tuple(bora_task *task)
{
    emit_metered(task, put_number_or_sentence);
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
    note_delivery(sink->received);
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
    note_delivery(++*(int64_t *)bora_state(task, sizeof(int64_t)));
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

/* The payloads: each is a stretch of the alphabet, repeated. */

#define PAYLOAD_BYTES 1024
#define PAYLOAD_KINDS 16

static char alphabets[PAYLOAD_BYTES + PAYLOAD_KINDS];

__attribute__((constructor)) static void fill_alphabets(void)
{
    for (size_t i = 0; i < sizeof alphabets; i++)
        alphabets[i] = (char)('a' + i % 26);
}

static void put_payload(bora_task *task, const Source *source)
{
    bora_put_long(task, source->emitted);
    bora_put_text_n(task, alphabets + source->emitted % PAYLOAD_KINDS, PAYLOAD_BYTES);
}

static void next_payload(bora_task *task)
{
    emit_metered(task, put_payload);
}

static void relay_payload(bora_task *task, bora_tuple *input)
{
    bora_put(task, bora_get_at(input, 0));
    bora_put(task, bora_get_at(input, 1));
    bora_emit(task);
}

static void take_payload(bora_task *task, bora_tuple *input)
{
    Sink *sink = bora_data(task);
    bora_span text = bora_get_bytes(input, "payload");
    sink->out_of_sequence +=
        text.size != PAYLOAD_BYTES ||
        memcmp(text.data, alphabets + sink->received % PAYLOAD_KINDS, PAYLOAD_BYTES) != 0;
    take_number(task, input);
}

/* The keys */

#define KEY_PREFIX "user"
#define KEY_STRIDE 7368787

/* Without snprintf, whose cost would hide the runtime's. */
static void put_key(bora_task *task, const Source *source)
{
    char text[32];
    char *start = text + sizeof text;
    int64_t number = source->emitted % source->n_keys * KEY_STRIDE % source->n_keys;
    do {
        *--start = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    start -= sizeof KEY_PREFIX - 1;
    memcpy(start, KEY_PREFIX, sizeof KEY_PREFIX - 1);
    bora_put_text_n(task, start, (size_t)(text + sizeof text - start));
}

static void next_key(bora_task *task)
{
    emit_metered(task, put_key);
}

static void report_sums(bora_task *task)
{
    int64_t keys = 0, received = 0, squares = 0, weighted = 0;
    for (; bora_state_next(task); keys++) {
        int64_t count = *(const int64_t *)bora_state_peek(task, NULL);
        received += count;
        squares += count * count;
        weighted += count * strtoll(bora_as_text(task, bora_key(task, 0)) + strlen(KEY_PREFIX), NULL, 10);
    }
    char path[4096];
    FILE *file = begin_report(task, path);
    fprintf(file,
            "{\"keys\": %" PRId64 ", \"received\": %" PRId64 ", \"squares\": %" PRId64
            ", \"weighted\": %" PRId64 "}",
            keys, received, squares, weighted);
    end_report(file, path);
}

#define SOURCE(its_name, its_next) \
    {.name = (its_name),           \
     .data_size = sizeof(Source),  \
     .open = open_source,          \
     .next = (its_next),           \
     .acked = count_ack,           \
     .failed = count_failure}

static const bora_component source = SOURCE("source", next_tuple);
static const bora_component relay = {.name = "relay", .execute = relay_number};
static const bora_component sink = {
    .name = "sink", .data_size = sizeof(Sink), .close = report_numbers, .execute = take_number};
static const bora_component split = {.name = "split", .execute = split_sentence};
static const bora_component count = {
    .name = "count", .key = "word", .close = report_counts, .execute = count_word};
static const bora_component payloads = SOURCE("payloads", next_payload);
static const bora_component payload_relay = {.name = "payload-relay", .execute = relay_payload};
static const bora_component payload_sink = {
    .name = "payload-sink", .data_size = sizeof(Sink), .close = report_numbers, .execute = take_payload};
static const bora_component keys = SOURCE("keys", next_key);
static const bora_component key_count = {
    .name = "key-count", .key = "word", .close = report_sums, .execute = count_word};

BORA_COMPONENTS(&source, &relay, &sink, &split, &count, &payloads, &payload_relay, &payload_sink, &keys,
                &key_count)
