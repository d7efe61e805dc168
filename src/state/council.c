#include "state/council.h"

#include "state/rollback.h"

/* A worker that has reported, and has heard no more for this many times its patience, pleads again. */
#define PATIENCES_FOR_A_PLAN 3
/* One that has not answered is left out for this long, since each try holds up the others. */
#define PATIENCES_FOR_A_MUTE 10

static uint32_t count_ranks(const Council *council)
{
    return council->geography->n_ranks;
}

static Colleague *own(const Council *council)
{
    return &council->colleagues[council->geography->self];
}

void council_init(Council *council, uint32_t last_round)
{
    uint32_t n_ranks = count_ranks(council);
    council->colleagues = g_new0(Colleague, n_ranks);
    for (uint32_t rank = 0; rank < n_ranks; rank++)
        council->colleagues[rank].links = g_new0(bool, n_ranks);
    Colleague *self = own(council);
    self->is_linked = self->has_spoken = self->is_pleading = true;
    self->promised = (uint64_t)last_round << 32;
    council->surveyed = g_new0(bool, n_ranks);
    council->reports = g_new0(Report *, n_ranks);
}

static void end_survey(Council *council)
{
    council->survey = 0;
    for (uint32_t rank = 0; rank < count_ranks(council); rank++)
        g_clear_pointer(&council->reports[rank], report_free);
}

void council_clear(Council *council)
{
    end_survey(council);
    for (uint32_t rank = 0; rank < count_ranks(council); rank++)
        g_free(council->colleagues[rank].links);
    g_free(council->colleagues);
    g_free(council->surveyed);
    g_free(council->reports);
}

uint64_t council_awaited(const Council *council)
{
    return council->is_settled || own(council)->is_pleading ? 0 : own(council)->promised;
}

/* News */

static void close_channels(Council *council, Nanos now)
{
    council->is_settled = false;
    council->must_greet = true;
    council->delegate.close(council->delegate.context, now);
}

void council_plead(Council *council, Nanos now)
{
    own(council)->is_pleading = true;
    close_channels(council, now);
}

void council_hear_link(Council *council, uint32_t rank, LinkNews news, Nanos now)
{
    Colleague *colleague = &council->colleagues[rank];
    colleague->is_linked = own(council)->links[rank] = news == LINK_OPENED;
    colleague->has_died = news == LINK_CLOSED;
    colleague->has_spoken = false;
    colleague->asked = 0;
    council->must_greet = true;
    if (news != LINK_OPENED && (council->accord->members[rank] || !council->is_settled))
        council_plead(council, now);
}

static void hear_hello(Council *council, Letter *letter)
{
    Colleague *colleague = &council->colleagues[letter->sender];
    colleague->has_spoken = true;
    colleague->is_mute = false;
    colleague->view = letter->view;
    colleague->promised = scan_u64(&letter->body);
    colleague->is_pleading = scan_u8(&letter->body) != 0;
    for (uint32_t rank = 0; rank < count_ranks(council); rank++)
        colleague->links[rank] = scan_u8(&letter->body) != 0;
}

static void greet(Council *council)
{
    const Colleague *self = own(council);
    for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
        if (!self->links[rank])
            continue;
        OpenLetter letter = mail_begin(council->mail, rank, LETTER_HELLO, self->view);
        put_u64(letter.out, self->promised);
        put_u8(letter.out, self->is_pleading);
        for (uint32_t other = 0; other < count_ranks(council); other++)
            put_u8(letter.out, self->links[other]);
        mail_seal(letter);
    }
    council->must_greet = false;
}

static void hear_report(Council *council, Letter *letter)
{
    Report **report = &council->reports[letter->sender];
    if (letter->view != council->survey || !council->surveyed[letter->sender] || *report != NULL)
        return;
    *report = report_read(letter->body.rest, letter->sender, council->wiring, council->geography);
    scan_require(&letter->body, *report != NULL);
    if (letter->sender != council->geography->self)
        council->colleagues[letter->sender].is_pleading = false;
}

static void hear_plan(Council *council, Letter *letter, Nanos now)
{
    if (letter->view != council_awaited(council))
        return;
    Plan *plan = plan_read(letter->body.rest, council->wiring, council->geography);
    if (plan != NULL && plan->accord.view != letter->view)
        g_clear_pointer(&plan, plan_free);
    scan_require(&letter->body, plan != NULL);
    if (plan == NULL)
        return;
    own(council)->view = plan->accord.view;
    council->is_settled = council->must_greet = true;
    council->owes_survey = false;
    council->delegate.follow(council->delegate.context, plan, now);
}

void council_receive(Council *council, Letter *letter, Nanos now)
{
    if (letter->kind == LETTER_HELLO) {
        hear_hello(council, letter);
    } else if (letter->kind == LETTER_REPORT) {
        hear_report(council, letter);
    } else if (letter->kind == LETTER_PLAN) {
        hear_plan(council, letter, now);
    } else {
        council->colleagues[letter->sender].asked = letter->view;
    }
}

/* The circle */

/* Those with the latest view come first, so that a newcomer that has only some of its links puts nobody out.
 */
static uint64_t standing_of(const Council *council, uint32_t rank)
{
    const Colleague *colleague = &council->colleagues[rank];
    bool shares_view = council->accord->members[rank] && colleague->promised == council->accord->view &&
                       !colleague->is_pleading;
    const Colleague *source = shares_view ? own(council) : colleague;
    return (uint64_t)view_is_majority(source->view) << 32 | round_of(source->view);
}

static bool can_join(const Council *council, const bool *circle, uint32_t rank)
{
    const Colleague *colleague = &council->colleagues[rank];
    bool can = !circle[rank] && colleague->is_linked && colleague->has_spoken && !colleague->is_mute;
    for (uint32_t other = 0; can && other < count_ranks(council); other++)
        can = !circle[other] || (colleague->links[other] && council->colleagues[other].links[rank]);
    return can;
}

/* Returns its leader. */
static uint32_t draw_circle(const Council *council, bool *circle)
{
    uint32_t leader = RANK_NONE;
    for (;;) {
        uint32_t best = RANK_NONE;
        for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
            if ((best == RANK_NONE || standing_of(council, rank) > standing_of(council, best)) &&
                can_join(council, circle, rank))
                best = rank;
        }
        if (best == RANK_NONE)
            return leader;
        circle[best] = true;
        leader = leader != RANK_NONE ? leader : best;
    }
}

/* Following */

static void follow(Council *council, uint32_t leader, Nanos now)
{
    Colleague *self = own(council);
    if (round_of(council->colleagues[leader].asked) > round_of(self->promised)) {
        close_channels(council, now);
        self->promised = council->colleagues[leader].asked;
        self->is_pleading = false;
        council->answered = leader;
        council->answered_at = now;
        Buffer report = {0};
        council->delegate.report(council->delegate.context, &report);
        mail_post(council->mail, leader, LETTER_REPORT, self->promised, buffer_span(&report));
        buffer_clear(&report);
    }
    bool is_forsaken = leader != council->answered && council->colleagues[leader].view != self->promised;
    if (council_awaited(council) != 0 &&
        (is_forsaken || now >= council->answered_at + PATIENCES_FOR_A_PLAN * council->patience))
        council_plead(council, now);
}

/* Leading */

/* Workers that have just started cannot know whether the absent ones are further on. */
static bool may_go_on(const Council *council, const bool *circle)
{
    const Geography *geography = council->geography;
    if (geography_count(geography, circle) == geography->n_ranks)
        return true;
    bool are_dead = true;
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++)
        are_dead &= circle[rank] || !council->accord->members[rank] || council->colleagues[rank].has_died;
    return council->accord->view != 0 && (are_dead || geography_is_majority(geography, circle));
}

static bool is_same(const Council *council, const bool *one, const bool *other)
{
    return memcmp(one, other, count_ranks(council) * sizeof *one) == 0;
}

static bool needs_survey(const Council *council, const bool *circle)
{
    bool needs = council->owes_survey || !is_same(council, circle, council->accord->members);
    for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
        const Colleague *colleague = &council->colleagues[rank];
        bool is_old_news = council->is_settled && colleague->promised < council->accord->view;
        needs |= circle[rank] && colleague->is_pleading && !is_old_news;
    }
    return needs;
}

static void begin_survey(Council *council, const bool *circle, Nanos now)
{
    uint32_t round = round_of(council->last_survey);
    for (uint32_t rank = 0; rank < count_ranks(council); rank++)
        round = MAX(round, round_of(council->colleagues[rank].promised));
    council->survey = council->last_survey =
        (uint64_t)(round + 1) << 32 | ((uint32_t)random_next(&council->random) & ~VIEW_MAJORITY) |
        (geography_is_majority(council->geography, circle) ? VIEW_MAJORITY : 0);
    council->survey_ends = now + council->patience;
    council->owes_survey = true;
    for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
        council->surveyed[rank] = circle[rank];
        if (circle[rank])
            mail_post(council->mail, rank, LETTER_SURVEY, council->survey, span_of(""));
    }
}

static bool is_survey_void(const Council *council, const bool *circle)
{
    bool is_void = !is_same(council, circle, council->surveyed);
    for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
        const Colleague *colleague = &council->colleagues[rank];
        is_void |= circle[rank] && ((round_of(colleague->promised) >= round_of(council->survey) &&
                                     colleague->promised != council->survey) ||
                                    (council->reports[rank] != NULL && colleague->is_pleading));
    }
    return is_void;
}

static void send_plan(Council *council)
{
    g_autoptr(Plan) plan =
        rollback_plan(council->wiring, council->geography, council->reports, council->survey);
    Buffer bytes = {0};
    plan_write(plan, council->wiring, council->geography, &bytes);
    for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
        if (council->surveyed[rank])
            mail_post(council->mail, rank, LETTER_PLAN, council->survey, buffer_span(&bytes));
    }
    buffer_clear(&bytes);
    for (unsigned i = 0; i < plan->harms->len; i++)
        council->delegate.complain(council->delegate.context, plan->harms->pdata[i]);
}

/* Returns when to look again. */
static Nanos lead(Council *council, const bool *circle, Nanos now)
{
    if (council->survey != 0 && is_survey_void(council, circle))
        end_survey(council);
    if (council->survey == 0 && needs_survey(council, circle) && may_go_on(council, circle))
        begin_survey(council, circle, now);
    if (council->survey == 0)
        return NEVER;
    bool is_complete = true;
    for (uint32_t rank = 0; rank < count_ranks(council); rank++) {
        bool is_missing = circle[rank] && council->reports[rank] == NULL;
        is_complete &= !is_missing;
        if (is_missing && now >= council->survey_ends && rank != council->geography->self) {
            council->colleagues[rank].is_mute = true;
            council->mutes_end = now + PATIENCES_FOR_A_MUTE * council->patience;
        }
    }
    if (!is_complete)
        return council->survey_ends;
    send_plan(council);
    end_survey(council);
    council->owes_survey = false;
    return now;
}

static void forgive_mutes(Council *council, Nanos now)
{
    if (now < council->mutes_end)
        return;
    council->mutes_end = 0;
    for (uint32_t rank = 0; rank < count_ranks(council); rank++)
        council->colleagues[rank].is_mute = false;
}

Nanos council_advance(Council *council, Nanos now)
{
    forgive_mutes(council, now);
    g_autofree bool *circle = g_new0(bool, count_ranks(council));
    uint32_t leader = draw_circle(council, circle);
    follow(council, leader, now);
    Nanos due = NEVER;
    if (leader == council->geography->self)
        due = lead(council, circle, now);
    else
        end_survey(council);
    if (council->must_greet)
        greet(council);
    if (council_awaited(council) != 0)
        due = MIN(due, council->answered_at + PATIENCES_FOR_A_PLAN * council->patience);
    return council->mutes_end != 0 ? MIN(due, council->mutes_end) : due;
}
