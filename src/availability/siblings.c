/* The replicas of a task take turns to reconcile, so that one always has fresh results, and give their state
 * to one that lacks its own. Each letter begins with a u32 task.
 *
 *   LETTER_BEARING    each beat: u8 its Mood, u64 what it `wants`, u8 `is_short`
 *   LETTER_LIKENESS   u64 a stable boundary, u64 the size of its checkpoint, u64 an offset, those bytes */
#include "availability/replica.h"

#include "state/timepiece.h"

#define LIKENESS_BYTES ((size_t)256 * 1024)
#define SILENT_BEATS 20

static uint32_t count_places(const Chorus *chorus, const Replica *replica)
{
    return count_replicas(chorus, replica->task);
}

static bool is_present(const Chorus *chorus, const Sibling *sibling, Nanos now)
{
    return sibling->heard_at != 0 && now - sibling->heard_at < SILENT_BEATS * chorus->beat;
}

static OpenLetter begin_letter(Chorus *chorus, const Replica *replica, uint32_t place, LetterKind kind)
{
    OpenLetter letter =
        mail_begin(&chorus->mail, rank_of_replica(chorus, replica->task, place), kind, chorus->options.life);
    put_u32(letter.out, replica->task->id);
    return letter;
}

/* ---- Turns ---- */

/* A later replica waits longer, so that it has heard of an earlier one's wish. If both begin at once after
 * all, only freshness suffers. */
static bool is_its_turn(const Chorus *chorus, const Replica *replica, Nanos now)
{
    bool is_alone = true;
    for (uint32_t place = 0; place < count_places(chorus, replica); place++) {
        const Sibling *sibling = &replica->siblings[place];
        if (!is_present(chorus, sibling, now))
            continue;
        is_alone = false;
        if (sibling->mood == MOOD_RECONCILING || (sibling->mood == MOOD_HEALED && place < replica->place))
            return false;
    }
    return is_alone || now - replica->healed_at >= 2 * (Nanos)replica->place * chorus->beat;
}

static void review_mood(const Chorus *chorus, Replica *replica, Nanos now)
{
    if (!replica_is_tentative(replica) || replica->has_turn)
        return;
    bool has_healed = !siblings_are_awaited(chorus, replica, now) &&
                      sunion_has_healed(&replica->sunion, replica->stable, now);
    replica->healed_at = replica->mood == MOOD_HEALED ? replica->healed_at : now;
    replica->mood = has_healed ? MOOD_HEALED : MOOD_TENTATIVE;
    replica->has_turn = has_healed && is_its_turn(chorus, replica, now);
}

/* ---- State ---- */

void siblings_ask(Replica *replica, uint64_t end, bool is_short)
{
    replica->wants = MAX(MAX(replica->wants, end), MAX(replica->stable, 1));
    replica->is_short |= is_short;
}

/* One that only may differ from the first goes on as far as it asks. Its sources might otherwise fill with
 * what it needs, and never bring the first that far. */
bool siblings_are_awaited(const Chorus *chorus, const Replica *replica, Nanos now)
{
    return replica->is_short ||
           (replica->wants != 0 && replica->stable >= replica->wants &&
            is_present(chorus, &replica->siblings[0], now) && !replica->siblings[0].is_short);
}

/* One that is away may have all. To go on without it would put out wrong results as stable. */
static bool is_beyond_help(const Chorus *chorus, const Replica *replica, Nanos now)
{
    for (uint32_t place = 0; place < count_places(chorus, replica); place++) {
        const Sibling *sibling = &replica->siblings[place];
        if (place != replica->place &&
            (place < replica->place || !is_present(chorus, sibling, now) || !sibling->is_short))
            return false;
    }
    return true;
}

static void go_on_short(const Chorus *chorus, Replica *replica, Nanos now)
{
    for (uint32_t input = 0; input < replica->junction->n_inputs; input++)
        sunion_skip(&replica->sunion, input, feeds_find_gap(chorus, replica, input), now);
    chorus_complain(
        chorus, replica,
        "it has started again, and goes on without its state and without the tuples that it had executed "
        "before%s",
        count_places(chorus, replica) > 1 || replica_stance(replica) != STANCE_CORRECTS
            ? ""
            : ". With a second replica in another worker it would keep them");
    replica->wants = 0;
    replica->is_short = false;
    shard_wake(replica->task);
}

static void review_wants(const Chorus *chorus, Replica *replica, Nanos now)
{
    if (replica->adopted.length > 0)
        return;
    for (uint32_t input = 0; input < replica->junction->n_inputs; input++)
        if (feeds_find_gap(chorus, replica, input) > 0)
            siblings_ask(replica, feeds_find_gap(chorus, replica, input), true);
    if (replica->wants != 0)
        siblings_ask(replica, 0, false);
    if (replica->is_short && is_beyond_help(chorus, replica, now))
        go_on_short(chorus, replica, now);
}

static bool is_owed(const Chorus *chorus, const Replica *replica, const Sibling *sibling, Nanos now)
{
    return !replica->is_short && (sibling->is_short || replica->place == 0) && sibling->wants != 0 &&
           sibling->wants <= replica->stable && is_present(chorus, sibling, now) &&
           (sibling->wants > sibling->given || now - sibling->given_at >= chorus->bound);
}

bool siblings_want(const Chorus *chorus, const Replica *replica, Nanos now)
{
    bool is_wanted = false;
    for (uint32_t place = 0; place < count_places(chorus, replica); place++)
        is_wanted |= is_owed(chorus, replica, &replica->siblings[place], now);
    return is_wanted;
}

void siblings_give(Chorus *chorus, Replica *replica, Nanos now)
{
    const Buffer *checkpoint = &replica->checkpoint;
    for (uint32_t place = 0; place < count_places(chorus, replica); place++) {
        if (!is_owed(chorus, replica, &replica->siblings[place], now))
            continue;
        replica->siblings[place].given = replica->stable;
        replica->siblings[place].given_at = now;
        for (size_t offset = 0; offset < checkpoint->length; offset += LIKENESS_BYTES) {
            OpenLetter letter = begin_letter(chorus, replica, place, LETTER_LIKENESS);
            put_u64(letter.out, replica->stable);
            put_u64(letter.out, checkpoint->length);
            put_u64(letter.out, offset);
            buffer_append(letter.out, checkpoint->data + offset,
                          MIN(checkpoint->length - offset, LIKENESS_BYTES));
            mail_seal(letter);
        }
    }
}

static void receive_likeness(Replica *replica, Sibling *sibling, Scanner *in)
{
    uint64_t end = scan_u64(in);
    uint64_t size = scan_u64(in);
    scan_require(in, scan_u64(in) == sibling->arriving.length);
    scan_append(in, &sibling->arriving, in->rest.length);
    if (in->has_failed || sibling->arriving.length < size)
        return;
    Span timepiece = timepiece_take(&(Scanner){.rest = buffer_span(&sibling->arriving)});
    scan_require(in, timepiece.length > 0 && timepiece_suits(timepiece, replica->task->component));
    if (!in->has_failed && replica->wants != 0 && end >= replica->wants) {
        buffer_clear(&replica->adopted);
        replica->adopted = sibling->arriving;
        replica->adopted_at = end;
        sibling->arriving = (Buffer){0};
        shard_wake(replica->task);
    }
    buffer_clear(&sibling->arriving);
}

/* ---- Both ---- */

void siblings_receive(Chorus *chorus, Letter *letter, Nanos now)
{
    Scanner *in = &letter->body;
    uint32_t id = scan_u32(in);
    Replica *replica = &chorus->replicas[id <= chorus->wiring.n_tasks ? id : 0];
    uint32_t place = replica->task != NULL ? place_of_replica(chorus, replica->task, letter->sender) : 0;
    scan_require(in,
                 replica->task != NULL && place < count_places(chorus, replica) && place != replica->place);
    if (in->has_failed)
        return;
    Sibling *sibling = &replica->siblings[place];
    sibling->heard_at = now;
    if (letter->kind == LETTER_LIKENESS) {
        receive_likeness(replica, sibling, in);
        return;
    }
    uint8_t mood = scan_u8(in);
    scan_require(in, mood < N_MOODS);
    sibling->mood = in->has_failed ? MOOD_STABLE : (Mood)mood;
    sibling->wants = scan_u64(in);
    sibling->is_short = scan_u8(in) != 0;
    sibling->given = sibling->wants != 0 ? sibling->given : 0;
}

void siblings_beat(Chorus *chorus, Replica *replica, Nanos now)
{
    review_wants(chorus, replica, now);
    review_mood(chorus, replica, now);
    for (uint32_t place = 0; place < count_places(chorus, replica); place++) {
        if (place == replica->place || !reaches_replica(chorus, replica->task, place))
            continue;
        OpenLetter letter = begin_letter(chorus, replica, place, LETTER_BEARING);
        put_u8(letter.out, replica->has_turn ? MOOD_RECONCILING : replica->mood);
        put_u64(letter.out, replica->wants);
        put_u8(letter.out, replica->is_short);
        mail_seal(letter);
    }
    if (replica->wants != 0 || siblings_want(chorus, replica, now))
        shard_wake(replica->task);
}

void siblings_hear_link(const Chorus *chorus, Replica *replica, uint32_t rank)
{
    uint32_t place = place_of_replica(chorus, replica->task, rank);
    if (place >= count_places(chorus, replica))
        return;
    buffer_clear(&replica->siblings[place].arriving);
    replica->siblings[place] = (Sibling){0};
}
