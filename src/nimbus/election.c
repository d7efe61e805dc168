#include "nimbus/election.h"

#include <glib.h>

ElectionStep election_step(Election *election, Standing standing, Nanos now)
{
    bool is_first = standing.is_connected && standing.place == 0;
    if (election->is_leading) {
        election->is_leading = is_first && !standing.is_in_doubt;
        return election->is_leading ? ELECTION_WAIT : ELECTION_STEP_DOWN;
    }
    if (!standing.is_connected)
        return ELECTION_WAIT;
    bool has_ticket = standing.place != ELECTION_NO_TICKET;
    if (now < election->aside_until)
        return has_ticket ? ELECTION_WITHDRAW : ELECTION_WAIT;
    if (!has_ticket)
        return ELECTION_ENTER;
    election->is_leading = is_first;
    return is_first ? ELECTION_LEAD : ELECTION_WAIT;
}

void election_decline(Election *election, Nanos now)
{
    *election = (Election){.aside_until = now + ELECTION_PAUSE};
}

Nanos election_deadline(const Election *election, Nanos now)
{
    return now < election->aside_until ? election->aside_until : NEVER;
}

/* The digits after the last "latch-". */
static const char *number_of(const char *ticket)
{
    const char *mark = g_strrstr(ticket, "latch-");
    return mark != NULL ? mark + strlen("latch-") : ticket;
}

int election_compare_tickets(const char *one, const char *other)
{
    return strcmp(number_of(one), number_of(other));
}
