#include "net/session.h"

#include <glib.h>

#define FIRST_PROBE_PAUSE (5 * MILLISECOND)
#define PROBES_PER_TIMEOUT 4

void session_begin(Session *session, uint64_t token, Nanos timeout, Nanos now)
{
    *session = (Session){.timeout = timeout, .own_token = token, .unanswered_since = NEVER};
    session_hurry(session, now);
}

void session_hurry(Session *session, Nanos now)
{
    session->probe_at = now;
    session->probe_pause = FIRST_PROBE_PAUSE;
}

static void time_probe(Session *session, Nanos taken)
{
    bool is_late = session->round_trip > 0 && taken > session->round_trip;
    session->round_trip =
        is_late ? session->round_trip + MIN(taken - session->round_trip, session->round_trip) / 8 : taken;
}

static Hearing hear_answer(Session *session, const FrameHeader *header, Nanos now)
{
    if (session->is_up && session->unanswered_since != NEVER)
        time_probe(session, now - session->unanswered_since);
    session->unanswered_since = NEVER;
    if (header->senders_token == session->peers_token)
        return HEARD_NOTHING_NEW;
    if (session->is_up)
        return HEARD_RESET;
    /* This end keeps its token, or the two could reset each other for ever. */
    session->peers_token = header->senders_token;
    session_hurry(session, now); /* so that it hears that its token is known */
    return HEARD_NOTHING_NEW;
}

Hearing session_hear(Session *session, const FrameHeader *header, Nanos now)
{
    if (header->kind == FRAME_ANSWER && hear_answer(session, header, now) == HEARD_RESET)
        return HEARD_RESET;
    bool knows_sender = session->peers_token != 0 && header->senders_token == session->peers_token;
    if (header->kind == FRAME_PROBE && !knows_sender)
        session->probe_at = MIN(session->probe_at, now + FIRST_PROBE_PAUSE);
    if (!knows_sender || header->receivers_token != session->own_token)
        return HEARD_STALE;
    if (header->kind == FRAME_CARGO && header->number != session->frames_received++)
        return HEARD_GAP;
    if (session->is_up)
        return HEARD_NOTHING_NEW;
    session->is_up = true;
    return HEARD_OPENING;
}

bool session_take_probe(Session *session, Nanos now)
{
    if (now < session->probe_at)
        return false;
    Nanos usual = session->timeout / PROBES_PER_TIMEOUT;
    session->probe_pause = session->is_up ? usual : MIN(2 * session->probe_pause, usual);
    session->probe_at = now + session->probe_pause;
    session->unanswered_since = MIN(session->unanswered_since, now);
    return true;
}

/* Silence counts from a question, so that a worker that was itself held up blames nobody. */
static Nanos silent_at(const Session *session)
{
    return session->unanswered_since != NEVER ? session->unanswered_since + session->timeout : NEVER;
}

bool session_is_silent(const Session *session, Nanos now)
{
    return now >= silent_at(session);
}

Nanos session_deadline(const Session *session)
{
    return MIN(session->probe_at, silent_at(session));
}
