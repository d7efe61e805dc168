/* Usage: instructions chain|words acked|unacked ROOTS
 *
 * Runs C components on the real engine, on one thread and by a clock of its own, so that the instructions of
 * run_measured are the same in every run. Valgrind counts them. */
#include "base/conf.h"
#include "base/hints.h"
#include "engine/engine.h"
#include "host/native/guest.h"

#include <stdio.h>

#define WARM_UP_ROOTS 20000
#define WORDS_PER_SENTENCE 8
#define N_SENTENCES 100
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The engine sizes its turns by how long they take, so it must not see how slow Valgrind is. */
int clock_gettime(G_GNUC_UNUSED clockid_t __clock_id, struct timespec *__tp)
{
    static Nanos now = SECOND;
    *__tp = clock_timespec(now += MICROSECOND);
    return 0;
}

static bool has_words, is_acked;
static char *sentences[N_SENTENCES];
static int64_t wanted, emitted, acked, delivered;

static void next_root(bora_task *task)
{
    if (emitted == wanted)
        return;
    if (has_words)
        bora_put_text(task, sentences[emitted % N_SENTENCES]);
    else
        bora_put_long(task, emitted);
    if (is_acked)
        bora_track(task, (uint64_t)emitted);
    emitted++;
    bora_emit(task);
}

static void count_ack(G_GNUC_UNUSED bora_task *task, G_GNUC_UNUSED uint64_t id)
{
    acked++;
}

static void relay(bora_task *task, bora_tuple *input)
{
    bora_put(task, bora_get_at(input, 0));
    bora_emit(task);
}

static void take_number(G_GNUC_UNUSED bora_task *task, bora_tuple *input)
{
    delivered += bora_get_int(input, "value") == delivered;
}

static void split(bora_task *task, bora_tuple *input)
{
    bora_span text = bora_get_bytes(input, "value");
    for (size_t start = 0, end = 0; start < text.size; start = ++end) {
        while (end < text.size && text.data[end] != ' ')
            end++;
        bora_put_text_n(task, text.data + start, end - start);
        bora_emit(task);
    }
}

static void count_word(bora_task *task, G_GNUC_UNUSED bora_tuple *input)
{
    ++*(int64_t *)bora_state(task, sizeof(int64_t));
    delivered++;
}

static const bora_component *const components[] = {
    &(bora_component){.name = "source", .next = next_root, .acked = count_ack},
    &(bora_component){.name = "relay", .execute = relay},
    &(bora_component){.name = "sink", .execute = take_number},
    &(bora_component){.name = "split", .execute = split},
    &(bora_component){.name = "count", .key = "value", .execute = count_word},
    NULL,
};
static const bora_module module = {sizeof(bora_component), components, bora_driver_v1};

static void write_sentences(void)
{
    Random random = {1};
    for (int i = 0; i < N_SENTENCES; i++) {
        GString *sentence = g_string_new(NULL);
        for (int word = 0; word < WORDS_PER_SENTENCE; word++) {
            g_string_append(sentence, word > 0 ? " " : "");
            for (uint32_t left = 2 + random_below(&random, 8); left > 0; left--)
                g_string_append_c(sentence, (char)('a' + random_below(&random, 26)));
        }
        sentences[i] = g_string_free(sentence, false);
    }
}

static void add(Topology *topology, const char *id, const char *source, bool is_keyed)
{
    const ComponentSpec spec = {.id = id, .is_spout = source == NULL, .parallelism_hint = is_keyed ? 2 : 1};
    Component *component = topology_add_component(topology, &spec);
    topology_add_stream(component, "default", NAMES("value"), false);
    if (source != NULL)
        topology_add_input(component, source, "default", is_keyed ? GROUPING_FIELDS : GROUPING_SHUFFLE,
                           is_keyed ? NAMES("value") : NAMES(NULL));
}

static GPtrArray *start(void)
{
    static HostContext context = {.pid_dir = "/", .resources_dir = "/"};
    Topology *topology = topology_new();
    add(topology, "source", NULL, false);
    add(topology, has_words ? "split" : "relay", "source", false);
    add(topology, has_words ? "count" : "sink", has_words ? "split" : "relay", has_words);
    context.conf = conf_parse(
        is_acked ? "{\"topology.max.spout.pending\": 5000}" : "{\"topology.acker.executors\": 0}", NULL);
    context.topology = topology;
    if (!topology_seal(topology, context.conf, NULL))
        abort();
    Engine *engine = engine_new(topology, context.conf, (EngineOptions){.seed = 1}, NULL);
    engine_set_active(engine, true);
    GPtrArray *guests = g_ptr_array_new();
    for (uint32_t id = 1; id <= topology->n_tasks; id++) {
        Task *task = engine->tasks[id];
        if (task == NULL || task->component->is_system)
            continue;
        Guest *guest = g_new(Guest, 1);
        guest_init(guest, task, &context, &module, g_memdup2(NAMES(task->component->id), 2 * sizeof(char *)),
                   (CustomGrouper){0});
        g_ptr_array_add(guests, guest);
    }
    return guests;
}

/* It never ends if a tuple is lost, or a number comes out of turn. */
static void run(GPtrArray *guests, int64_t n_roots)
{
    wanted += n_roots;
    while (delivered < wanted * (has_words ? WORDS_PER_SENTENCE : 1) || (is_acked && acked < wanted)) {
        for (unsigned i = 0; i < guests->len; i++) {
            Guest *guest = guests->pdata[i];
            Work work;
            for (Nanos deadline = NEVER; work_next(guest->task, clock_now(), &work, &deadline);)
                guest_work(guest, &work);
        }
    }
}

RARE static void run_measured(GPtrArray *guests, int64_t n_roots)
{
    run(guests, n_roots);
    printf("%" G_GINT64_FORMAT " delivered, %" G_GINT64_FORMAT " acked\n", delivered, acked);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        (void)fputs("usage: instructions chain|words acked|unacked ROOTS\n", stderr);
        return 2;
    }
    has_words = g_str_equal(argv[1], "words");
    is_acked = g_str_equal(argv[2], "acked");
    write_sentences();
    GPtrArray *guests = start();
    run(guests, WARM_UP_ROOTS);
    run_measured(guests, g_ascii_strtoll(argv[3], NULL, 10));
    return 0;
}
