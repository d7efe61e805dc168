/* A spout that counts upwards, and a bolt whose state shows any tuple that was lost, repeated or forgotten.
 */
#include <bora.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define N_KEYS 50
#define N_GENERATIONS 4
#define ROUNDS_PER_CALL 2
#define BURDEN_NS 50000

typedef struct {
    int64_t n_rounds; /* of one tuple for each key */
    bool has_ended;
} Position;

/* Whether the file that the setting names exists. */
static bool is_flagged(bora_task *task, const char *setting)
{
    const char *path = bora_setting_text(task, setting, NULL);
    return path != NULL && access(path, F_OK) == 0;
}

static void emit_round(bora_task *task, int64_t round, bool is_end)
{
    for (int key = 0; key < N_KEYS; key++) {
        bora_put_int(task, key);
        bora_put_int(task, round);
        bora_put_bool(task, is_end);
        bora_emit(task);
    }
}

/* It goes on until the file e2e.end exists, and then sends each key how many rounds there were. It slows down
 * while the file e2e.lull exists. */
static void next_rounds(bora_task *task)
{
    Position *position = bora_data(task);
    if (!position->has_ended && is_flagged(task, "e2e.end")) {
        emit_round(task, position->n_rounds, true);
        position->has_ended = true;
    }
    for (int i = 0; !position->has_ended && i < ROUNDS_PER_CALL; i++)
        emit_round(task, position->n_rounds++, false);
    bora_wait(task, -1, position->has_ended ? 1000 : is_flagged(task, "e2e.lull") ? 100 : 2);
}

static void save_position(bora_task *task)
{
    bora_save(task, bora_data(task), sizeof(Position));
}

static void restore_position(bora_task *task, bora_span saved)
{
    if (saved.size == sizeof(Position))
        memcpy(bora_data(task), saved.data, saved.size);
}

typedef struct {
    int64_t sum;
    int64_t counts[N_GENERATIONS]; /* by the e2e.generation of the topology that counted */
} Tally;

static int64_t read_clock(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* While the file e2e.burden exists, each tuple keeps a core busy for a while. */
static void bear_burden(bora_task *task)
{
    if (!is_flagged(task, "e2e.burden"))
        return;
    for (int64_t start = read_clock(), now = start; now >= start && now < start + BURDEN_NS;)
        now = read_clock();
}

/* Argument: the file that gets a line for each key at the end. */
static void count_round(bora_task *task, bora_tuple *input)
{
    bear_burden(task);
    Tally *tally = bora_state(task, sizeof *tally);
    int64_t round = bora_get_int(input, "round");
    if (!bora_get_bool(input, "end")) {
        tally->sum += round;
        tally->counts[bora_setting_int(task, "e2e.generation", 0)]++;
        return;
    }
    FILE *report = fopen(bora_argument(task, 0), "ae");
    if (report == NULL) {
        bora_raise(task, "cannot open its report");
        return;
    }
    fprintf(report, "%" PRId64 " %" PRId64 " %" PRId64, bora_get_int(input, "key"), round, tally->sum);
    for (int i = 0; i < N_GENERATIONS; i++)
        fprintf(report, " %" PRId64, tally->counts[i]);
    fputc('\n', report);
    fclose(report);
}

/* Argument: a file. It does not start until that exists, and fails to if it has none. */
static void open_gate(bora_task *task)
{
    if (bora_argument(task, 0) == NULL) {
        bora_raise(task, "this gate never opens");
        return;
    }
    while (access(bora_argument(task, 0), F_OK) != 0)
        usleep(10000);
}

static void ignore(bora_task *task, bora_tuple *input)
{
    (void)task;
    (void)input;
}

static const bora_component rounds = {.name = "rounds",
                                      .data_size = sizeof(Position),
                                      .next = next_rounds,
                                      .snapshot = save_position,
                                      .restore = restore_position};
static const bora_component feed = {.name = "feed", .data_size = sizeof(Position), .next = next_rounds};
static const bora_component count = {.name = "count", .key = "key", .execute = count_round};
static const bora_component gate = {.name = "gate", .open = open_gate, .execute = ignore};

BORA_COMPONENTS(&rounds, &feed, &count, &gate)
