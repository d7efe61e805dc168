/* The recovery suite's components: numbers, a bolt that counts them by key, and a sink that checks each
 * count.
 *
 * The first bench.keys numbers each have a key of their own, and the rest go round bench.hot.keys of those.
 */
#include <bora.h>

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* In a file that the driver maps too. */
typedef struct {
    int64_t highest; /* one more than the highest number to have reached the sink */
    int64_t received;
    int64_t wrong; /* counts that are not those of a run with no failure */
    int64_t last_news_nanos;
    int64_t longest_gap_nanos; /* between two numbers that were each the highest yet */
} Gauges;

typedef struct {
    int64_t next;
    int64_t n_keys;
    int64_t n_hot;
    int64_t per_millisecond; /* once every key has been filled; 0 for full speed */
    int64_t due_ms;
    int64_t credit;
    size_t value_bytes;
    Gauges *gauges;
} Self;

static void open_any(bora_task *task)
{
    Self *self = bora_data(task);
    self->n_keys = bora_setting_int(task, "bench.keys", 1);
    self->n_hot = bora_setting_int(task, "bench.hot.keys", 1);
    self->per_millisecond = bora_setting_int(task, "bench.per.millisecond", 0);
    self->value_bytes = (size_t)bora_setting_int(task, "bench.value.bytes", sizeof(int64_t));
    int fd = open(bora_setting_text(task, "bench.gauges", ""), O_RDWR | O_CLOEXEC);
    self->gauges = mmap(NULL, sizeof(Gauges), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (self->gauges == MAP_FAILED)
        bora_raise(task, "cannot map its gauges");
    close(fd);
}

static void save_position(bora_task *task)
{
    bora_save(task, &((const Self *)bora_data(task))->next, sizeof(int64_t));
}

static void restore_position(bora_task *task, bora_span saved)
{
    memcpy(&((Self *)bora_data(task))->next, saved.data, sizeof(int64_t));
}

/* It makes up for no stall, so that the load is the same before and after one. */
static bool may_emit(bora_task *task, Self *self)
{
    if (self->per_millisecond == 0 || self->next < self->n_keys)
        return true;
    if (self->credit == 0 && bora_now_ms(task) >= self->due_ms) {
        self->due_ms = bora_now_ms(task) - self->due_ms < 5 ? self->due_ms + 1 : bora_now_ms(task) + 1;
        self->credit = self->per_millisecond;
    }
    if (self->credit == 0)
        bora_wait(task, -1, 1);
    return self->credit > 0 && self->credit-- > 0;
}

static void next_number(bora_task *task)
{
    Self *self = bora_data(task);
    if (!may_emit(task, self))
        return;
    bora_put_long(task, self->next < self->n_keys ? self->next : (self->next - self->n_keys) % self->n_hot);
    bora_put_long(task, self->next);
    bora_track(task, (uint64_t)self->next++);
    bora_emit(task);
}

static void count_number(bora_task *task, bora_tuple *input)
{
    int64_t *count = bora_state(task, ((const Self *)bora_data(task))->value_bytes);
    bora_put(task, bora_get_at(input, 1));
    bora_put_long(task, ++*count);
    bora_emit(task);
}

/* All that `count` remembers is keyed. */
static void save_nothing(bora_task *task)
{
    (void)task;
}

static void restore_nothing(bora_task *task, bora_span saved)
{
    (void)task;
    (void)saved;
}

static void check_count(bora_task *task, bora_tuple *input)
{
    Self *self = bora_data(task);
    Gauges *gauges = self->gauges;
    int64_t number = bora_as_int(task, bora_get_at(input, 0));
    int64_t expected = number < self->n_keys ? 1 : 2 + (number - self->n_keys) / self->n_hot;
    gauges->wrong += bora_as_int(task, bora_get_at(input, 1)) != expected;
    gauges->received++;
    self->next = number >= self->next ? number + 1 : self->next;
}

/* After each run of inputs. */
static void note_news(bora_task *task)
{
    Self *self = bora_data(task);
    Gauges *gauges = self->gauges;
    if (self->next <= gauges->highest)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t nanos = now.tv_sec * 1000000000 + now.tv_nsec;
    if (nanos - gauges->last_news_nanos > gauges->longest_gap_nanos)
        gauges->longest_gap_nanos = nanos - gauges->last_news_nanos;
    gauges->last_news_nanos = nanos;
    gauges->highest = self->next;
}

static const bora_component source = {.name = "source",
                                      .data_size = sizeof(Self),
                                      .open = open_any,
                                      .next = next_number,
                                      .snapshot = save_position,
                                      .restore = restore_position};
static const bora_component count = {.name = "count",
                                     .data_size = sizeof(Self),
                                     .key = "key",
                                     .open = open_any,
                                     .execute = count_number,
                                     .snapshot = save_nothing,
                                     .restore = restore_nothing};
static const bora_component sink = {
    .name = "sink", .data_size = sizeof(Self), .open = open_any, .execute = check_count, .flush = note_news};

BORA_COMPONENTS(&source, &count, &sink)
