/* Components for overloading a topology. Each counts in a file of its own name, in the folder that
 * `surge.dir` gives, which surge.py has made and reads. So its tasks may be in any processes of one machine.
 */
#include <bora.h>

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000
#define MILLISECOND 1000000
#define N_PRIORITIES 10
#define N_KEYS 997
#define WINDOW_SIZE 50
#define N_BUCKETS 4096
#define MOST_TASKS 1024

/* surge.py repeats this. */
typedef struct {
    _Atomic int64_t rate; /* given to a spout: tuples a second */
    _Atomic int64_t count;
    _Atomic int64_t acked;
    _Atomic int64_t failed;
    _Atomic int64_t by_priority[N_PRIORITIES];
    _Atomic int64_t
        by_latency_ms[N_BUCKETS]; /* from when a tuple was due, so a spout that is held back hides nothing */
    _Atomic int64_t by_window[N_BUCKETS];
} Board;

/* By task. A keyed bolt that had data of its own could not be split. */
static Board *boards[MOST_TASKS];

static int64_t nanos(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static void open_board(bora_task *task)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s", bora_setting_text(task, "surge.dir", ""),
                   bora_component_id(task));
    int file = open(path, O_RDWR | O_CLOEXEC);
    Board *board = mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (board == MAP_FAILED || bora_task_id(task) >= MOST_TASKS)
        bora_raise(task, "cannot count in %s", path);
    else
        boards[bora_task_id(task)] = board;
    close(file);
}

static void next_tuple(bora_task *task)
{
    Board *board = boards[bora_task_id(task)];
    int64_t *due = bora_data(task);
    int64_t now = nanos(CLOCK_MONOTONIC);
    int64_t rate = board->rate;
    if (rate == 0 || *due == 0)
        *due = rate == 0 ? 0 : now;
    if (rate == 0 || *due > now) {
        bora_wait(task, -1, 1);
        return;
    }
    int64_t number = board->count++;
    bora_put_long(task, number);
    bora_put_long(task, *due);
    bora_put_int(task, number * 7 % N_PRIORITIES);
    bora_put_int(task, number % N_KEYS);
    bora_track(task, (uint64_t)number);
    bora_emit(task);
    *due += SECOND / rate;
}

static void count_ack(bora_task *task, uint64_t id)
{
    (void)id;
    boards[bora_task_id(task)]->acked++;
}

static void count_failure(bora_task *task, uint64_t id)
{
    (void)id;
    boards[bora_task_id(task)]->failed++;
}

/* Its arguments are the microseconds for which a tuple takes a core, and those for which it sleeps. */
static void take(bora_task *task, bora_tuple *input)
{
    int64_t spin = strtoll(bora_argument(task, 0), NULL, 10) * 1000;
    for (int64_t end = spin > 0 ? nanos(CLOCK_THREAD_CPUTIME_ID) + spin : 0;
         end > 0 && nanos(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
    int64_t sleep = strtoll(bora_argument(task, 1), NULL, 10);
    if (sleep > 0)
        usleep((useconds_t)sleep);

    Board *board = boards[bora_task_id(task)];
    int64_t latency_ms = (nanos(CLOCK_MONOTONIC) - bora_get_int(input, "due")) / MILLISECOND;
    board->by_latency_ms[latency_ms < N_BUCKETS ? latency_ms : N_BUCKETS - 1]++;
    board->by_priority[bora_get_int(input, "priority")]++;
    board->by_window[bora_get_int(input, "number") / WINDOW_SIZE % N_BUCKETS]++;
    board->count++;
}

static void take_and_pass_on(bora_task *task, bora_tuple *input)
{
    take(task, input);
    for (int i = 0; i < bora_field_count(input); i++)
        bora_put(task, bora_get_at(input, i));
    bora_emit(task);
}

static const bora_component source = {.name = "source",
                                      .data_size = sizeof(int64_t),
                                      .open = open_board,
                                      .next = next_tuple,
                                      .acked = count_ack,
                                      .failed = count_failure};
static const bora_component relay = {.name = "relay", .open = open_board, .execute = take_and_pass_on};
static const bora_component sink = {.name = "sink", .open = open_board, .execute = take};
static const bora_component keyed_sink = {
    .name = "keyed-sink", .key = "key", .open = open_board, .execute = take};

BORA_COMPONENTS(&source, &relay, &sink, &keyed_sink)
