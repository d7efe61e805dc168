#include "state/conductor.h"

/* A view stands this long before tasks move in it. Replays end meanwhile, and a worker that keeps dying is
 * given nothing back. */
#define SETTLING_TIME SECOND
/* After a failed epoch. It doubles with each in a row, since the next must be whole. */
#define FIRST_PAUSE SECOND
#define LONGEST_PAUSE (8 * SECOND)
/* Between epochs that are urged. */
#define LEAST_PAUSE (10 * MILLISECOND)

typedef struct {
    char *name;
    bool is_quiet;
} Request;

static void request_free(void *request)
{
    g_free(((Request *)request)->name);
    g_free(request);
}

void conductor_init(Conductor *conductor)
{
    conductor->requests = g_ptr_array_new_with_free_func(request_free);
    conductor->rhythms = g_new0(Rhythm, count_components(conductor->wiring));
    conductor->aims = g_new0(Aim, conductor->wiring->n_tasks + 1);
    conductor->is_awaited = g_new0(bool, conductor->geography->n_ranks);
}

void conductor_clear(Conductor *conductor)
{
    g_ptr_array_unref(conductor->requests);
    g_free(conductor->rhythms);
    g_free(conductor->aims);
    g_free(conductor->is_awaited);
    buffer_clear(&conductor->commits);
    agenda_clear(&conductor->agenda);
    minutes_clear(&conductor->minutes);
}

static const Topology *topology_of(const Conductor *conductor)
{
    return conductor->wiring->engine->topology;
}

/* NULL unless it is the user's. */
static const Task *users_task(const Conductor *conductor, uint32_t id)
{
    const Task *task = wiring_task(conductor->wiring, id);
    return task != NULL && !task->component->is_system ? task : NULL;
}

static void forget_aims(Conductor *conductor)
{
    for (uint32_t id = 0; id <= conductor->wiring->n_tasks; id++)
        conductor->aims[id] = (Aim){RANK_NONE, 0};
}

void conductor_stop(Conductor *conductor)
{
    conductor->acts = conductor->has_halts = false;
    conductor->n_awaited = 0;
    memset(conductor->is_awaited, false, conductor->geography->n_ranks * sizeof(bool));
    g_ptr_array_set_size(conductor->requests, 0);
}

/* A commit that some task has gone back before can never be the floor. */
static void drop_commits(Conductor *conductor, uint64_t after)
{
    Buffer *commits = &conductor->commits;
    while (commits->length > 0 &&
           BUFFER_ITEMS(commits, Commit)[BUFFER_COUNT(commits, Commit) - 1].epoch > after)
        commits->length -= sizeof(Commit);
}

void conductor_resume(Conductor *conductor, bool follows_on, Nanos now)
{
    const Plan *plan = conductor->plan;
    drop_commits(conductor, follows_on ? plan->earliest : 0);
    conductor->acts =
        view_is_majority(plan->accord.view) && conductor_rank(&plan->accord) == conductor->geography->self;
    for (uint32_t id = 1; id <= conductor->wiring->n_tasks; id++)
        conductor->acts &= users_task(conductor, id) == NULL || plan->starts[id].holders != FOOTING_NONE;
    forget_aims(conductor);
    agenda_clear(&conductor->agenda);
    conductor->agenda.epoch = (uint64_t)round_of(plan->accord.view) << 32;
    conductor->is_urged = true;
    conductor->may_begin_at = now;
    conductor->may_move_at = now + SETTLING_TIME;
}

/* Horizons */

static int64_t longest_reach_ms(const Topology *topology)
{
    int64_t longest = 0;
    for (unsigned i = 0; i < topology->components->len; i++)
        longest = MAX(longest, ((const Component *)topology->components->pdata[i])->protection.reach_ms);
    return longest;
}

static Horizon horizon_after(const Conductor *conductor, Commit latest)
{
    Horizon before = conductor->plan->accord.horizon;
    int64_t reach_ms = longest_reach_ms(topology_of(conductor));
    uint64_t floor = reach_ms == 0 ? latest.epoch : before.floor;
    for (size_t i = 0; i < BUFFER_COUNT(&conductor->commits, Commit); i++) {
        Commit commit = BUFFER_ITEMS(&conductor->commits, Commit)[i];
        floor = commit.time_ms + reach_ms <= latest.time_ms ? MAX(floor, commit.epoch) : floor;
    }
    return (Horizon){latest.epoch, latest.time_ms, floor, floor > before.floor ? before.floor : before.spare};
}

void conductor_note_commit(Conductor *conductor, const Horizon *horizon)
{
    Buffer *commits = &conductor->commits;
    *BUFFER_PUSH(commits, Commit) = (Commit){horizon->committed, horizon->committed_ms};
    size_t n_passed = 0;
    while (n_passed < BUFFER_COUNT(commits, Commit) &&
           BUFFER_ITEMS(commits, Commit)[n_passed].epoch <= horizon->floor)
        n_passed++;
    buffer_discard(commits, n_passed * sizeof(Commit));
}

/* Moves */

typedef struct {
    uint32_t rank; /* that should have its checkpoints */
    bool must_halt;
    bool is_ready; /* to do so */
} Wish;

static Wish wish_of(const Conductor *conductor, const Task *task)
{
    const Accord *accord = &conductor->plan->accord;
    const Protection *protection = task_protection(task);
    Berth berth = accord->berths[task->id];
    uint32_t wanted = geography_wanted(conductor->geography, accord->members, task, berth.holder);
    bool moves = wanted != berth.holder;
    uint32_t rank =
        moves ? wanted : geography_partner(conductor->geography, accord->members, task, berth.holder);
    Aim aim = conductor->aims[task->id];
    bool has_copies = aim.rank == rank && (protection->history_ms == 0 || aim.since <= accord->horizon.floor);
    return (Wish){rank, moves || (protection->mode == MODE_ACTIVE && rank != berth.twin && rank != RANK_NONE),
                  has_copies || protection->mode == MODE_AMNESIA};
}

typedef struct {
    bool can_halt;
    bool lacks_copies;
} Prospect;

static Prospect prospect_of(const Conductor *conductor)
{
    Prospect prospect = {0};
    for (uint32_t id = 1; id <= conductor->wiring->n_tasks; id++) {
        Wish wish =
            users_task(conductor, id) != NULL ? wish_of(conductor, users_task(conductor, id)) : (Wish){0};
        prospect.can_halt |= wish.must_halt && wish.is_ready;
        prospect.lacks_copies |= wish.must_halt && !wish.is_ready && conductor->aims[id].rank != wish.rank;
    }
    return prospect;
}

/* Epochs */

static void tell_members(const Conductor *conductor, LetterKind kind, Buffer *body)
{
    const Accord *accord = &conductor->plan->accord;
    for (uint32_t rank = 0; rank < conductor->geography->n_ranks; rank++) {
        if (accord->members[rank])
            mail_post(conductor->mail, rank, kind, accord->view, buffer_span(body));
    }
    buffer_clear(body);
}

/* A view parts every primary from its twin, unless both have halted. */
static Item item_for(const Conductor *conductor, const Task *task, const bool *is_due)
{
    Wish wish = wish_of(conductor, task);
    uint32_t twin = conductor->plan->accord.berths[task->id].twin;
    return (Item){.copy_to = wish.rank != twin ? wish.rank : RANK_NONE,
                  .is_due = is_due[task->component->index] && task_protection(task)->mode > MODE_AMNESIA,
                  .halts = conductor->has_halts && ((wish.must_halt && wish.is_ready) || twin != RANK_NONE),
                  .is_coming = wish.must_halt};
}

static void begin_epoch(Conductor *conductor, bool is_forced, Nanos now, int64_t wall_ms)
{
    const Wiring *wiring = conductor->wiring;
    Agenda *agenda = &conductor->agenda;
    uint64_t epoch = agenda->epoch + 1;
    agenda_clear(agenda);
    Request *request = conductor->requests->len > 0 ? conductor->requests->pdata[0] : NULL;
    g_autofree bool *is_due = g_new(bool, count_components(wiring));
    *agenda = (Agenda){
        .epoch = epoch,
        .time_ms = wall_ms,
        .is_global = cadence_choose(topology_of(conductor), conductor->rhythms, is_forced, now, is_due),
        .is_whole = request != NULL,
        .is_quiet = request != NULL && request->is_quiet,
        .savepoint = request != NULL ? g_strdup(request->name) : NULL,
        .items = g_new(Item, wiring->n_tasks + 1),
    };
    for (uint32_t id = 0; id <= wiring->n_tasks; id++) {
        const Task *task = users_task(conductor, id);
        agenda->items[id] = task != NULL ? item_for(conductor, task, is_due) : (Item){.copy_to = RANK_NONE};
    }
    minutes_clear(&conductor->minutes);
    conductor->minutes = (Minutes){.epoch = epoch, .figures = g_new0(double, count_components(wiring))};
    memcpy(conductor->is_awaited, conductor->plan->accord.members,
           conductor->geography->n_ranks * sizeof(bool));
    conductor->n_awaited = geography_count(conductor->geography, conductor->is_awaited);
    conductor->is_urged = false;
    conductor->began = now;
    Buffer body = {0};
    agenda_write(agenda, wiring, &body);
    tell_members(conductor, LETTER_BEGIN, &body);
}

static void note_copies(Conductor *conductor, Nanos now)
{
    const Agenda *agenda = &conductor->agenda;
    for (uint32_t id = 1; id <= conductor->wiring->n_tasks; id++) {
        const Item *item = &agenda->items[id];
        uint32_t rank = item->copy_to != RANK_NONE ? item->copy_to : conductor->plan->accord.berths[id].twin;
        if (!item->is_due || conductor->aims[id].rank == rank)
            continue;
        conductor->aims[id] = (Aim){rank, agenda->epoch};
        /* Restoring a state takes no longer than it took to get there. */
        if (item->is_coming)
            conductor->may_move_at = MAX(conductor->may_move_at, now + (now - conductor->began));
    }
}

static void end_epoch(Conductor *conductor, Nanos now)
{
    const Agenda *agenda = &conductor->agenda;
    const Topology *topology = topology_of(conductor);
    Minutes *minutes = &conductor->minutes;
    bool has_failed = minutes->trouble != NULL;
    minutes->horizon = agenda->is_global && !has_failed
                           ? horizon_after(conductor, (Commit){agenda->epoch, agenda->time_ms})
                           : conductor->plan->accord.horizon;
    for (unsigned i = 0; i < topology->components->len; i++)
        cadence_learn(&conductor->rhythms[i], minutes->figures[i]);
    for (unsigned i = 0; i < topology->components->len; i++)
        minutes->figures[i] =
            (double)cadence_period(topology, conductor->rhythms, topology->components->pdata[i]);
    if (has_failed)
        forget_aims(conductor);
    else
        note_copies(conductor, now);
    if (agenda->savepoint != NULL)
        g_ptr_array_remove_index(conductor->requests, 0);
    /* The next lets spouts hear of the acks that a savepoint covers. */
    conductor->is_urged |= has_failed || agenda->savepoint != NULL;
    conductor->pause = has_failed ? CLAMP(2 * conductor->pause, FIRST_PAUSE, LONGEST_PAUSE) : LEAST_PAUSE;
    conductor->may_begin_at = now + conductor->pause;
    Buffer body = {0};
    minutes_write(minutes, conductor->wiring, &body);
    tell_members(conductor, LETTER_END, &body);
}

Nanos conductor_advance(Conductor *conductor, Nanos now, int64_t wall_ms)
{
    if (!conductor->acts || conductor->n_awaited > 0 || conductor->has_halts)
        return NEVER;
    if (now < conductor->may_begin_at)
        return conductor->may_begin_at;
    bool has_request = conductor->requests->len > 0;
    Prospect prospect = prospect_of(conductor);
    bool has_moves = prospect.can_halt || prospect.lacks_copies;
    bool moves_now = has_moves && now >= conductor->may_move_at && !has_request;
    Nanos due_at = cadence_next(topology_of(conductor), conductor->rhythms);
    bool is_forced = conductor->is_urged || has_request || moves_now;
    if (!is_forced && now < due_at)
        return MIN(due_at, has_moves ? conductor->may_move_at : NEVER);
    conductor->has_halts = moves_now && !prospect.lacks_copies;
    begin_epoch(conductor, is_forced, now, wall_ms);
    return NEVER;
}

/* Letters. An urge is the savepoint's name as text, and a u8 for whether it is quiet. */

void conductor_urge(const Conductor *conductor, const char *savepoint, bool is_quiet)
{
    const Accord *accord = &conductor->plan->accord;
    OpenLetter letter = mail_begin(conductor->mail, conductor_rank(accord), LETTER_URGE, accord->view);
    put_text(letter.out, savepoint);
    put_u8(letter.out, is_quiet);
    mail_seal(letter);
}

static void hear_urge(Conductor *conductor, Scanner *body)
{
    g_autofree char *name = scan_text(body);
    bool is_quiet = scan_u8(body) != 0;
    conductor->is_urged |= name == NULL;
    for (unsigned i = 0; name != NULL && i < conductor->requests->len; i++) {
        if (g_str_equal(((const Request *)conductor->requests->pdata[i])->name, name))
            return;
    }
    if (name != NULL)
        g_ptr_array_add(conductor->requests,
                        g_memdup2(&(Request){g_steal_pointer(&name), is_quiet}, sizeof(Request)));
}

static void hear_done(Conductor *conductor, Letter *letter, Nanos now)
{
    Minutes part, *whole = &conductor->minutes;
    minutes_read(&part, &letter->body, conductor->wiring);
    if (!letter->body.has_failed && conductor->is_awaited[letter->sender] && part.epoch == whole->epoch) {
        if (whole->trouble == NULL && part.trouble != NULL)
            whole->trouble = g_strdup_printf(
                "on %s, %s", conductor->geography->residences[letter->sender].name, part.trouble);
        for (unsigned i = 0; i < count_components(conductor->wiring); i++)
            whole->figures[i] = MAX(whole->figures[i], part.figures[i]);
        conductor->is_awaited[letter->sender] = false;
        if (--conductor->n_awaited == 0)
            end_epoch(conductor, now);
    }
    minutes_clear(&part);
}

void conductor_receive(Conductor *conductor, Letter *letter, Nanos now)
{
    if (letter->kind == LETTER_URGE)
        hear_urge(conductor, &letter->body);
    else
        hear_done(conductor, letter, now);
}
