/* Components whose results show any number that was lost or counted twice. They share the folder e2e.dir, in
 * whose file `limit` the test says how many numbers may be emitted. */
#include <bora.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define N_KEYS 97
#define WINDOW 50
#define MOST_PENDING 65536

typedef struct {
    char text[4096];
} Path;

static Path path_of(bora_task *task, const char *name)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", bora_setting_text(task, "e2e.dir", ""), name);
    return path;
}

/* A file of one int64_t, which is 0 until it is written. */
static int open_number(bora_task *task, const char *name)
{
    return open(path_of(task, name).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

static int64_t read_number(int fd)
{
    int64_t number = 0;
    return pread(fd, &number, sizeof number, 0) == sizeof number ? number : 0;
}

static void write_number(bora_task *task, int fd, int64_t number)
{
    if (pwrite(fd, &number, sizeof number, 0) != sizeof number)
        bora_raise(task, "cannot write a number");
}

/* A line in `opens` for each start of a task. */
static void note_open(bora_task *task)
{
    FILE *opens = fopen(path_of(task, "opens").text, "ae");
    if (opens != NULL) {
        fprintf(opens, "%s %d %d\n", bora_component_id(task), bora_task_index(task), getpid());
        fclose(opens);
    }
}

/* Spouts. Each emits e2e.pace numbers in a millisecond. */

typedef struct {
    int64_t next;
    int limit_fd;
    int highest_fd;
    int mark_fd;
    int64_t mark; /* all numbers before it are acked */
    bool is_acked[MOST_PENDING];
} Source;

static void open_source(bora_task *task)
{
    Source *source = bora_data(task);
    note_open(task);
    source->limit_fd = open_number(task, "limit");
    source->highest_fd = open_number(task, "highest");
    source->mark_fd = open_number(task, "mark");
}

static void close_source(bora_task *task)
{
    const Source *source = bora_data(task);
    close(source->limit_fd);
    close(source->highest_fd);
    close(source->mark_fd);
}

static int64_t next_end(bora_task *task, const Source *source)
{
    int64_t limit = read_number(source->limit_fd),
            end = source->next + bora_setting_int(task, "e2e.pace", 20);
    return end < limit ? end : limit;
}

static void emit_number(bora_task *task, int64_t number)
{
    bora_put_long(task, number % N_KEYS);
    bora_put_long(task, number);
    bora_track(task, (uint64_t)number);
    bora_emit(task);
}

static void emit_numbers(bora_task *task, Source *source, int64_t end)
{
    if (end > read_number(source->highest_fd))
        write_number(task, source->highest_fd, end);
    for (; source->next < end; source->next++)
        emit_number(task, source->next);
    bora_wait(task, -1, 1);
}

/* `numbers` exposes its position. */
static void next_number(bora_task *task)
{
    emit_numbers(task, bora_data(task), next_end(task, bora_data(task)));
}

static void save_position(bora_task *task)
{
    bora_save(task, &((const Source *)bora_data(task))->next, sizeof(int64_t));
}

static void restore_position(bora_task *task, bora_span saved)
{
    memcpy(&((Source *)bora_data(task))->next, saved.data, sizeof(int64_t));
}

/* `queue` starts again from its last ack, as a consumer of Kafka does. */
static void open_at_mark(bora_task *task)
{
    Source *source = bora_data(task);
    open_source(task);
    source->next = source->mark = read_number(source->mark_fd);
}

static void next_queued(bora_task *task)
{
    Source *source = bora_data(task);
    int64_t end = next_end(task, source);
    emit_numbers(task, source, end < source->mark + MOST_PENDING ? end : source->mark + MOST_PENDING);
}

static void move_mark(bora_task *task, uint64_t number)
{
    Source *source = bora_data(task);
    source->is_acked[number % MOST_PENDING] = true;
    for (; source->is_acked[source->mark % MOST_PENDING]; source->mark++)
        source->is_acked[source->mark % MOST_PENDING] = false;
    write_number(task, source->mark_fd, source->mark);
}

static void emit_again(bora_task *task, uint64_t number)
{
    emit_number(task, (int64_t)number);
}

/* `sensor` never has a number twice. */
static void next_reading(bora_task *task)
{
    Source *source = bora_data(task);
    int64_t end = next_end(task, source);
    if (end > source->next)
        write_number(task, source->mark_fd, end);
    emit_numbers(task, source, end);
}

/* Bolts */

static void emit_pair(bora_task *task, int64_t key, int64_t number)
{
    bora_put_long(task, key);
    bora_put_long(task, number);
    bora_emit(task);
}

static void pass_on(bora_task *task, bora_tuple *input)
{
    emit_pair(task, bora_get_int(input, "key"), bora_get_int(input, "number"));
}

/* `batcher` holds its inputs until a tick, as a sink that writes in bulk does. */
typedef struct {
    size_t count;
    bora_tuple *inputs[2 * MOST_PENDING];
} Bulk;

static void pass_on_bulk(bora_task *task)
{
    for (Bulk *bulk = bora_data(task); bulk->count > 0; bora_ack(&bulk->inputs[--bulk->count])) {
        bora_anchor(task, bulk->inputs[bulk->count - 1]);
        pass_on(task, bulk->inputs[bulk->count - 1]);
    }
}

static void add_to_bulk(bora_task *task, bora_tuple *input)
{
    Bulk *bulk = bora_data(task);
    if (bulk->count == sizeof bulk->inputs / sizeof(bora_tuple *))
        pass_on_bulk(task);
    bulk->inputs[bulk->count++] = bora_hold(input);
}

/* Sends a number round the stream "again" until it has been there three times. */
static void circle(bora_task *task, bora_tuple *input)
{
    int64_t laps = bora_field_count(input) > 2 ? bora_get_int(input, "laps") : 0;
    if (laps == 3) {
        pass_on(task, input);
        return;
    }
    bora_put_long(task, bora_get_int(input, "key"));
    bora_put_long(task, bora_get_int(input, "number"));
    bora_put_long(task, laps + 1);
    bora_emit_on(task, "again");
}

/* Emits each number with the sum of the last WINDOW. */
static void slide(bora_task *task, bora_tuple *input)
{
    int64_t *window = bora_data(task), number = bora_get_int(input, "number"), sum = 0;
    window[number % WINDOW] = number;
    for (int i = 0; i < WINDOW; i++)
        sum += window[i];
    emit_pair(task, number, sum);
}

typedef struct {
    int64_t count;
    int64_t sum;
} Tally;

/* Emits its key's count so far. */
static void count(bora_task *task, bora_tuple *input)
{
    Tally *tally = bora_state(task, sizeof *tally);
    tally->sum += bora_get_int(input, "number");
    emit_pair(task, bora_get_int(input, "key"), ++tally->count);
}

/* Replaces the file COMPONENT.INDEX with a line of key, count and sum for each key. */
static void write_tallies(bora_task *task)
{
    char name[256], draft_name[256];
    snprintf(name, sizeof name, "%s.%d", bora_component_id(task), bora_task_index(task));
    snprintf(draft_name, sizeof draft_name, "draft-%d-%d", bora_task_id(task), getpid());
    FILE *draft = fopen(path_of(task, draft_name).text, "we");
    while (draft != NULL && bora_state_next(task)) {
        const Tally *tally = bora_state_peek(task, NULL);
        fprintf(draft, "%" PRId64 " %" PRId64 " %" PRId64 "\n", bora_as_int(task, bora_key(task, 0)),
                tally->count, tally->sum);
    }
    if (draft == NULL || fclose(draft) != 0 ||
        rename(path_of(task, draft_name).text, path_of(task, name).text) != 0)
        bora_raise(task, "cannot write its tallies");
}

#define SOURCE .data_size = sizeof(Source), .close = close_source

static const bora_component numbers = {.name = "numbers",
                                       SOURCE,
                                       .open = open_source,
                                       .next = next_number,
                                       .snapshot = save_position,
                                       .restore = restore_position};
static const bora_component queue = {.name = "queue",
                                     SOURCE,
                                     .open = open_at_mark,
                                     .next = next_queued,
                                     .acked = move_mark,
                                     .failed = emit_again};
static const bora_component sensor = {.name = "sensor", SOURCE, .open = open_at_mark, .next = next_reading};
static const bora_component relay = {.name = "relay", .open = note_open, .execute = pass_on};
static const bora_component batcher = {
    .name = "batcher", .data_size = sizeof(Bulk), .execute = add_to_bulk, .tick = pass_on_bulk};
static const bora_component loop = {.name = "loop", .open = note_open, .execute = circle};
static const bora_component window = {
    .name = "window", .data_size = WINDOW * sizeof(int64_t), .open = note_open, .execute = slide};
static const bora_component counter = {
    .name = "count", .key = "key", .open = note_open, .execute = count, .tick = write_tallies};

BORA_COMPONENTS(&numbers, &queue, &sensor, &relay, &batcher, &loop, &window, &counter)
