#include "engine/tracker.h"

typedef struct {
    LedgerEntry entry;
    uint64_t sum;
    uint32_t message;
    uint32_t stream;
    Nanos born; /* by postmark */
    uint64_t visited;
} Tree;

void tracker_init(Tracker *tracker, Nanos timeout, Meter *meters)
{
    ledger_init(&tracker->trees, sizeof(Tree));
    tracker->timeout = timeout;
    tracker->meters = meters;
}

void tracker_clear(Tracker *tracker)
{
    ledger_clear(&tracker->trees);
}

static void meter_run(Tracker *tracker)
{
    AckRun *run = &tracker->run;
    if (tracker->meters != NULL && run->count > 0)
        meter_acked(&tracker->meters[run->stream], MAX(run->latency, 0), run->count);
    run->count = 0;
}

static inline void count_ack(Tracker *tracker, const Tree *tree)
{
    AckRun *run = &tracker->run;
    Nanos latency = tracker->postmark - tree->born;
    if (latency != run->latency || tree->stream != run->stream) {
        meter_run(tracker);
        *run = (AckRun){.latency = latency, .stream = tree->stream};
    }
    run->count++;
}

static void end_tree(Tracker *tracker, Tree *tree, OutcomeKind kind, Buffer *outcomes)
{
    if (kind == OUTCOME_ACKED)
        count_ack(tracker, tree);
    else if (tracker->meters != NULL)
        meter_add(&tracker->meters[tree->stream], COUNT_FAILED, 1);
    *BUFFER_PUSH(outcomes, Outcome) = (Outcome){.message = tree->message, .kind = kind};
    ledger_remove(&tracker->trees, &tree->entry);
}

static inline Tree *plant(Tracker *tracker, const Note *birth, Nanos born, Nanos now)
{
    Tree *tree = ledger_add(&tracker->trees, birth->root, now);
    tree->sum = birth->edges;
    tree->message = birth->message;
    tree->stream = birth->stream;
    tree->born = born;
    tree->visited = 0;
    return tree;
}

void tracker_plant(Tracker *tracker, uint64_t root, uint64_t edges, uint32_t stream, uint32_t message,
                   Nanos now)
{
    plant(tracker, &(Note){root, edges, NOTE_BIRTH, stream, message}, now, now);
}

static void apply(Tracker *tracker, const Note *note, Nanos now, Buffer *outcomes)
{
    Tree *tree = note->kind == NOTE_BIRTH ? plant(tracker, note, tracker->postmark, now)
                                          : ledger_find(&tracker->trees, note->root);
    if (tree == NULL)
        return;
    switch ((NoteKind)note->kind) {
    case NOTE_BIRTH:
        break;
    case NOTE_ACK:
        tree->sum ^= note->edges;
        break;
    case NOTE_FAIL:
        end_tree(tracker, tree, OUTCOME_FAILED, outcomes);
        return;
    case NOTE_RESET_TIMEOUT:
        ledger_renew(&tracker->trees, &tree->entry, now);
        return;
    case NOTE_VISIT:
        tree->visited |= note->edges;
        return;
    case NOTE_POSTMARK:
    case NOTE_LOSS:
        g_assert_not_reached();
    }
    if (tree->sum == 0)
        end_tree(tracker, tree, OUTCOME_ACKED, outcomes);
}

static void fail_visitors(Tracker *tracker, const Note *loss, Buffer *outcomes)
{
    for (Tree *tree = ledger_oldest(&tracker->trees), *next; tree != NULL; tree = next) {
        next = ledger_newer(&tracker->trees, &tree->entry);
        if (tree->visited != 0 && (tree->visited & loss->edges) == loss->edges &&
            tree->born < loss_latest_birth(loss) + MICROSECOND)
            end_tree(tracker, tree, OUTCOME_FAILED, outcomes);
    }
}

void tracker_advance(Tracker *tracker, const Note *notes, size_t count, Nanos now, Buffer *outcomes)
{
    for (size_t i = 0; i < count; i++) {
        if (notes[i].kind == NOTE_POSTMARK)
            tracker->postmark = (Nanos)notes[i].edges;
        else if (notes[i].kind == NOTE_LOSS)
            fail_visitors(tracker, &notes[i], outcomes);
        else
            apply(tracker, &notes[i], now, outcomes);
    }
    meter_run(tracker);
    while (tracker_deadline(tracker) <= now)
        end_tree(tracker, ledger_oldest(&tracker->trees), OUTCOME_TIMED_OUT, outcomes);
}

Nanos tracker_deadline(const Tracker *tracker)
{
    const Tree *oldest = ledger_oldest(&tracker->trees);
    return oldest == NULL || tracker->timeout == NEVER ? NEVER : oldest->entry.since + tracker->timeout;
}
