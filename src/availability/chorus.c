#include "availability/replica.h"

#define BEATS_PER_BOUND 40
#define SHORTEST_BEAT (2 * MILLISECOND)
#define LONGEST_BEAT (50 * MILLISECOND)

/* The next that runs here, or NULL. Task 0 has none, so they follow the first entry. */
static Replica *replica_after(const Chorus *chorus, Replica *replica)
{
    while (replica < chorus->replicas + chorus->wiring.n_tasks)
        if ((++replica)->task != NULL)
            return replica;
    return NULL;
}

static void add_replica(Chorus *chorus, Task *task)
{
    uint32_t place = place_of_replica(chorus, task, chorus->options.self);
    if (place >= count_replicas(chorus, task))
        return;
    const Junction *junction = &chorus->wiring.junctions[task->id];
    Replica *replica = &chorus->replicas[task->id];
    *replica = (Replica){task, junction, place, .intakes = g_new0(Intake, junction->n_inputs + 1),
                         .outlets = g_new0(Outlet, task->n_channels + 1)};
    sunion_init(&replica->sunion, junction->n_inputs, chorus->bound);
}

static void replica_clear(Replica *replica)
{
    for (uint32_t place = 0; place < AVAILABILITY_MOST_REPLICAS; place++) {
        buffer_clear(&replica->siblings[place].arriving);
        for (uint32_t input = 0; input < replica->junction->n_inputs; input++)
            buckets_clear(&replica->intakes[input].writers[place].arriving);
    }
    for (uint32_t i = 0; i < 2 * replica->task->n_channels; i++)
        buckets_clear(&replica->outlets[i / 2].kept[i % 2]);
    sunion_clear(&replica->sunion);
    buffer_clear(&replica->checkpoint);
    buffer_clear(&replica->adopted);
    g_free(replica->intakes);
    g_free(replica->outlets);
}

Chorus *chorus_new(Engine *engine, const ChorusOptions *options, GError **error)
{
    const Topology *topology = engine->topology;
    Chorus *chorus = g_new(Chorus, 1);
    *chorus = (Chorus){.warden = chorus_warden,
                       .options = *options,
                       .bound = topology->delay_bound,
                       .beat = CLAMP(topology->delay_bound / BEATS_PER_BOUND, SHORTEST_BEAT, LONGEST_BEAT),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!waker_init(&chorus->waker, error)) {
        g_free(chorus);
        return NULL;
    }
    wiring_init(&chorus->wiring, engine);
    mail_init(&chorus->mail, options->n_ranks, options->self, &chorus->waker,
              engine->border != NULL ? &engine->border->waker : NULL);
    chorus->is_linked = g_new0(bool, options->n_ranks);
    chorus->is_linked[options->self] = true;
    chorus->homes = g_new0(uint32_t, topology->n_tasks + 1);
    chorus->replicas = g_new0(Replica, topology->n_tasks + 1);
    for (uint32_t id = 1; id <= topology->n_tasks; id++) {
        if (options->homes != NULL)
            chorus->homes[id] = options->homes[id] < options->n_ranks ? options->homes[id] : NO_RANK;
        if (engine->tasks[id] != NULL)
            add_replica(chorus, engine->tasks[id]);
    }
    chorus->options.homes = NULL;
    engine->keeps_logs = true;
    engine->warden = &chorus->warden;
    return chorus;
}

void chorus_free(Chorus *chorus)
{
    for (Replica *replica = chorus->replicas; (replica = replica_after(chorus, replica)) != NULL;)
        replica_clear(replica);
    mail_clear(&chorus->mail);
    wiring_clear(&chorus->wiring);
    waker_clear(&chorus->waker);
    buffer_clear(&chorus->scratch);
    pthread_mutex_destroy(&chorus->lock);
    g_free(chorus->replicas);
    g_free(chorus->homes);
    g_free(chorus->is_linked);
    g_free(chorus);
}

void chorus_complain(const Chorus *chorus, const Replica *replica, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    chorus->options.complain(chorus->options.context, replica->task, message);
}

static bool take_letter(Chorus *chorus, Letter *letter)
{
    Nanos now = chorus->options.now();
    pthread_mutex_lock(&chorus->lock);
    if (letter->kind == LETTER_BEARING || letter->kind == LETTER_LIKENESS)
        siblings_receive(chorus, letter, now);
    else if (letter->kind >= LETTER_TUPLES)
        feeds_receive(chorus, letter, now);
    pthread_mutex_unlock(&chorus->lock);
    return letter->kind >= LETTER_TUPLES && scan_is_complete(&letter->body);
}

bool chorus_receive_letters(Chorus *chorus, uint32_t rank, Span letters)
{
    Scanner in = {.rest = letters};
    Letter letter;
    while (letter_read(&in, rank, &letter, &(Span){0}))
        scan_require(&in, take_letter(chorus, &letter));
    return scan_is_complete(&in);
}

Span chorus_take_letters(Chorus *chorus, uint32_t rank)
{
    return mail_take(&chorus->mail, rank);
}

void chorus_hear_link(Chorus *chorus, uint32_t rank, bool is_up)
{
    pthread_mutex_lock(&chorus->lock);
    chorus->is_linked[rank] = is_up;
    if (!is_up) {
        mail_discard(&chorus->mail, rank);
        for (Replica *replica = chorus->replicas; (replica = replica_after(chorus, replica)) != NULL;) {
            feeds_hear_link(chorus, replica, rank);
            siblings_hear_link(chorus, replica, rank);
        }
    }
    chorus->next_beat = 0;
    pthread_mutex_unlock(&chorus->lock);
    waker_wake(&chorus->waker);
}

static void beat(Chorus *chorus, Nanos now)
{
    chorus->next_beat = now + chorus->beat;
    for (Replica *replica = chorus->replicas; (replica = replica_after(chorus, replica)) != NULL;) {
        siblings_beat(chorus, replica, now);
        feeds_beat(chorus, replica, now);
        if (replica_is_due(replica, now))
            shard_wake(replica->task);
    }
}

Nanos chorus_advance(Chorus *chorus)
{
    uint32_t self = chorus->options.self;
    Span own = mail_take(&chorus->mail, self);
    if (!chorus_receive_letters(chorus, self, own))
        g_assert_not_reached();
    Nanos now = chorus->options.now();
    pthread_mutex_lock(&chorus->lock);
    if (now >= chorus->next_beat)
        beat(chorus, now);
    Nanos next = own.length > 0 ? now : chorus->next_beat;
    pthread_mutex_unlock(&chorus->lock);
    return next;
}

Waker *chorus_waker(Chorus *chorus)
{
    return &chorus->waker;
}

bool chorus_is_at_rest(Chorus *chorus)
{
    bool is_at_rest = true;
    pthread_mutex_lock(&chorus->lock);
    for (Replica *replica = chorus->replicas; (replica = replica_after(chorus, replica)) != NULL;)
        is_at_rest &=
            replica->stable == EPOCH_END && replica->mood == MOOD_STABLE && replica->phase == PHASE_IDLE;
    pthread_mutex_unlock(&chorus->lock);
    return is_at_rest;
}
