#include "state/round.h"

#include "state/conductor.h"

#define QUIET_PATIENCE (20 * SECOND)

static const Wiring *wiring_of(const Round *round)
{
    return round->seats->relay->wiring;
}

void round_init(Round *round)
{
    round->copies = g_new(Copy, wiring_of(round)->n_tasks + 1);
    for (uint32_t id = 0; id <= wiring_of(round)->n_tasks; id++)
        round->copies[id] = (Copy){.rank = RANK_NONE};
}

void round_clear(Round *round)
{
    agenda_clear(&round->agenda);
    minutes_clear(&round->minutes);
    g_free(round->copies);
}

void round_end(Round *round)
{
    round->is_under_way = false;
    round->n_awaited = 0;
}

static bool awaits(const Round *round, uint64_t epoch)
{
    return round->n_awaited > 0 && epoch == round->agenda.epoch;
}

/* `trouble` may be NULL. */
static void count_off(Round *round, const char *trouble)
{
    if (round->minutes.trouble == NULL)
        round->minutes.trouble = g_strdup(trouble);
    if (--round->n_awaited > 0)
        return;
    const Accord *accord = &round->plan->accord;
    OpenLetter letter = mail_begin(round->shipping->mail, conductor_rank(accord), LETTER_DONE, accord->view);
    minutes_write(&round->minutes, wiring_of(round), letter.out);
    mail_seal(letter);
}

/* A twin keeps its own checkpoints, and ships none. */
static uint32_t destination_of(const Round *round, uint32_t task)
{
    bool is_primary = round->plan->accord.berths[task].holder == round->geography->self;
    return is_primary ? round->agenda.items[task].copy_to : RANK_NONE;
}

/* Changes are of use only where the checkpoint that they change is. */
static bool must_be_whole(const Round *round, uint32_t task)
{
    CheckpointId latest = seat_lineup(&round->seats->seats[task]).latest;
    uint32_t rank = destination_of(round, task);
    Copy copy = round->copies[task];
    return round->agenda.is_whole || !cellar_can_restore(round->shipping->cellar, task, latest) ||
           (rank != RANK_NONE && (copy.rank != rank || !checkpoint_id_equal(copy.id, latest)));
}

void round_begin(Round *round, Letter *letter, Nanos now)
{
    const Wiring *wiring = wiring_of(round);
    const Agenda *agenda = &round->agenda;
    agenda_clear(&round->agenda);
    agenda_read(&round->agenda, &letter->body, wiring, round->geography);
    if (letter->body.has_failed)
        return;
    minutes_clear(&round->minutes);
    round->minutes = (Minutes){.epoch = agenda->epoch, .figures = g_new0(double, count_components(wiring))};
    round->is_under_way = true;
    round->began = now;
    round->n_awaited = 1;
    for (uint32_t id = 1; id <= wiring->n_tasks; id++) {
        const Task *task = wiring_task(wiring, id);
        Berth berth = round->plan->accord.berths[id];
        if (task == NULL || task->component->is_system ||
            (berth.holder != round->geography->self && berth.twin != round->geography->self))
            continue;
        seat_cue(&round->seats->seats[id], (Cue){.epoch = agenda->epoch,
                                                 .time_ms = agenda->time_ms,
                                                 .horizon = round->plan->accord.horizon,
                                                 .is_due = agenda->items[id].is_due,
                                                 .must_be_whole = must_be_whole(round, id),
                                                 .halts = agenda->items[id].halts,
                                                 .is_quiet = agenda->is_quiet});
        round->n_awaited++;
    }
    count_off(round, NULL);
}

/* Storing */

typedef struct {
    Duty duty;
    Round *round;
    Passage *passage;
    Journal *journal; /* may be NULL */
    Nanos began;
} Storing;

/* A durable log must not end before a checkpoint that counts on it. */
static void seal(Duty *duty)
{
    Storing *storing = (Storing *)duty;
    Passage *passage = storing->passage;
    if (storing->journal != NULL && !journal_sync(storing->journal, &duty->file.error))
        return;
    checkpoint_seal(&passage->file, passage->docket);
    duty->file.name = cellar_name(passage->task, passage->docket->head.id);
    duty->file.bytes = buffer_to_bytes(&passage->file);
}

static void note_cost(Round *round, uint32_t task, Nanos cost)
{
    double *risk = &round->minutes.figures[wiring_task(wiring_of(round), task)->component->index];
    *risk = MAX(*risk, (double)MAX(cost, 1) / SECOND * (double)round->failure_gap / SECOND);
}

static void end_storing(Duty *duty, Nanos now)
{
    Storing *storing = (Storing *)duty;
    Round *round = storing->round;
    Passage *passage = storing->passage;
    if (duty->file.error == NULL)
        cellar_add(round->shipping->cellar, g_steal_pointer(&passage->docket));
    if (!awaits(round, passage->epoch))
        return;
    note_cost(round, passage->task, passage->cost + now - storing->began);
    uint32_t rank = destination_of(round, passage->task);
    if (duty->file.error == NULL && rank != RANK_NONE)
        shipping_send(round->shipping, rank, duty->file.bytes);
    else
        count_off(round, duty->file.error != NULL ? duty->file.error->message : NULL);
}

static void storing_free(Duty *duty)
{
    passage_free(((Storing *)duty)->passage);
    g_free(duty);
}

static void take_passage(Round *round, Passage *passage, Nanos now)
{
    const Task *task = wiring_task(wiring_of(round), passage->task);
    if (passage->docket != NULL && awaits(round, passage->epoch)) {
        const Storing storing = {{.run = seal, .end = end_storing, .free = storing_free},
                                 round,
                                 passage,
                                 round->seats->relay->posts[task->id].journal,
                                 now};
        clerk_assign(round->shipping->clerk, g_memdup2(&storing, sizeof storing));
        return;
    }
    g_autofree char *trouble =
        passage->has_failed
            ? g_strdup_printf("'%s' could not take a snapshot: see its errors", task->component->id)
            : NULL;
    if (awaits(round, passage->epoch))
        count_off(round, trouble);
    passage_free(passage);
}

/* Its spouts' wait would otherwise hold up every later checkpoint. */
static void stop_waiting_for_quiet(Round *round)
{
    bool was_waiting = false;
    for (uint32_t id = 1; id <= wiring_of(round)->n_tasks; id++)
        was_waiting |= seat_stop_waiting(&round->seats->seats[id]);
    if (was_waiting && round->minutes.trouble == NULL)
        round->minutes.trouble =
            g_strdup("a spout has not become inactive: deactivate the topology, and try again");
    round->agenda.is_quiet = false;
}

Nanos round_advance(Round *round, Nanos now)
{
    for (Passage *passage; (passage = g_async_queue_try_pop(round->seats->passages)) != NULL;)
        take_passage(round, passage, now);
    Nanos due = round->n_awaited > 0 && round->agenda.is_quiet ? round->began + QUIET_PATIENCE : NEVER;
    if (now < due)
        return due;
    stop_waiting_for_quiet(round);
    return NEVER;
}

void round_hear_receipt(void *pointer, uint32_t rank, uint32_t task, CheckpointId id, const char *trouble)
{
    Round *round = pointer;
    round->copies[task] = (Copy){trouble == NULL ? rank : RANK_NONE, id};
    g_autofree char *message =
        trouble != NULL
            ? g_strdup_printf("a copy for %s failed: %s", round->geography->residences[rank].name, trouble)
            : NULL;
    if (round->n_awaited > 0)
        count_off(round, message);
}
