#include "state/plan.h"

#include "state/cellar.h"

_Static_assert(sizeof(Berth) == 16 && sizeof(Start) == 24, "the wire has no padding");

void accord_init(Accord *accord, const Wiring *wiring, const Geography *geography)
{
    *accord =
        (Accord){.members = g_new0(bool, geography->n_ranks), .berths = g_new(Berth, wiring->n_tasks + 1)};
    for (uint32_t id = 0; id <= wiring->n_tasks; id++)
        accord->berths[id] = (Berth){geography->homes[id], RANK_NONE, 0};
}

void accord_clear(Accord *accord)
{
    buffer_clear(&accord->ancestors);
    g_clear_pointer(&accord->members, g_free);
    g_clear_pointer(&accord->berths, g_free);
}

bool accord_follows(const Accord *accord, uint64_t view)
{
    for (size_t i = 0; i < BUFFER_COUNT(&accord->ancestors, uint64_t); i++) {
        if (BUFFER_ITEMS(&accord->ancestors, uint64_t)[i] == view)
            return true;
    }
    return false;
}

void accord_write(const Accord *accord, const Wiring *wiring, const Geography *geography, Buffer *out)
{
    put_u64(out, accord->view);
    put_span(out, buffer_span(&accord->ancestors));
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++)
        put_u8(out, accord->members[rank]);
    buffer_append(out, accord->berths, (wiring->n_tasks + 1) * sizeof(Berth));
    buffer_append(out, &accord->horizon, sizeof accord->horizon);
}

static bool is_rank(uint32_t rank, const Geography *geography)
{
    return rank < geography->n_ranks || rank == RANK_NONE;
}

static void accord_read(Accord *accord, Scanner *in, const Wiring *wiring, const Geography *geography)
{
    accord->view = scan_u64(in);
    scan_append(in, &accord->ancestors, scan_u32(in));
    scan_require(in, accord->ancestors.length % sizeof(uint64_t) == 0);
    for (uint32_t rank = 0; rank < geography->n_ranks; rank++)
        accord->members[rank] = scan_u8(in) != 0;
    scan_into(in, accord->berths, (wiring->n_tasks + 1) * sizeof(Berth));
    for (const Berth *berth = accord->berths; berth <= accord->berths + wiring->n_tasks; berth++)
        scan_require(in, is_rank(berth->holder, geography) && is_rank(berth->twin, geography));
    scan_into(in, &accord->horizon, sizeof accord->horizon);
}

/* Reports */

Offer *offer_new(Footing footing, uint32_t rank, Docket *docket)
{
    return g_memdup2(&(Offer){.footing = footing, .rank = rank, .docket = docket}, sizeof(Offer));
}

void offer_free(Offer *offer)
{
    docket_free(offer->docket);
    buffer_clear(&offer->bases);
    g_free(offer);
}

void offer_write(const Offer *offer, Buffer *out)
{
    put_u8(out, offer->footing);
    put_u8(out, offer->is_twin);
    docket_write(offer->docket, out);
    put_span(out, buffer_span(&offer->bases));
}

static Offer *offer_read(Scanner *in, uint32_t rank, const Wiring *wiring)
{
    Footing footing = scan_u8(in);
    bool is_twin = scan_u8(in) != 0;
    Offer *offer = offer_new(footing, rank, docket_read(in));
    offer->is_twin = is_twin;
    scan_append(in, &offer->bases, scan_u32(in));
    size_t n_bases = footing != FOOTING_CHECKPOINT ? offer->docket->trail.n_channels : 0;
    scan_require(in, footing >= FOOTING_RUNNING && footing <= FOOTING_CHECKPOINT &&
                         docket_fits(offer->docket, wiring) &&
                         offer->bases.length == n_bases * sizeof(uint64_t));
    return offer;
}

Report *report_read(Span bytes, uint32_t rank, const Wiring *wiring, const Geography *geography)
{
    Scanner in = {.rest = bytes};
    Report *report = g_new(Report, 1);
    accord_init(&report->accord, wiring, geography);
    report->offers = g_ptr_array_new_with_free_func((GDestroyNotify)offer_free);
    accord_read(&report->accord, &in, wiring, geography);
    report->has_lost_link = scan_u8(&in) != 0;
    while (scan_has_more(&in))
        g_ptr_array_add(report->offers, offer_read(&in, rank, wiring));
    if (in.has_failed)
        g_clear_pointer(&report, report_free);
    return report;
}

void report_free(Report *report)
{
    accord_clear(&report->accord);
    g_ptr_array_unref(report->offers);
    g_free(report);
}

/* Plans */

Plan *plan_new(const Wiring *wiring, const Geography *geography)
{
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){.earliest = UINT64_MAX,
                   .starts = g_new0(Start, wiring->n_tasks + 1),
                   .resumes = g_new0(Position, wiring->n_channels + 1),
                   .trouble = g_string_new(""),
                   .harms = g_ptr_array_new_with_free_func(g_free)};
    accord_init(&plan->accord, wiring, geography);
    return plan;
}

void plan_free(Plan *plan)
{
    accord_clear(&plan->accord);
    g_free(plan->starts);
    g_free(plan->resumes);
    g_string_free(plan->trouble, true);
    g_ptr_array_unref(plan->harms);
    g_free(plan);
}

void plan_write(const Plan *plan, const Wiring *wiring, const Geography *geography, Buffer *out)
{
    accord_write(&plan->accord, wiring, geography, out);
    put_u64(out, plan->earliest);
    put_u8(out, plan->is_seamless);
    buffer_append(out, plan->starts, (wiring->n_tasks + 1) * sizeof(Start));
    buffer_append(out, plan->resumes, wiring->n_channels * sizeof(Position));
    put_text(out, plan->trouble->str);
}

static bool is_seat(Footing footing, uint32_t rank, const Accord *accord)
{
    return footing == FOOTING_NONE ||
           (footing <= FOOTING_BLANK && rank != RANK_NONE && accord->members[rank]);
}

Plan *plan_read(Span bytes, const Wiring *wiring, const Geography *geography)
{
    Scanner in = {.rest = bytes};
    g_autoptr(Plan) plan = plan_new(wiring, geography);
    accord_read(&plan->accord, &in, wiring, geography);
    plan->earliest = scan_u64(&in);
    plan->is_seamless = scan_u8(&in) != 0;
    scan_require(&in, plan->accord.members[geography->self]);
    scan_into(&in, plan->starts, (wiring->n_tasks + 1) * sizeof(Start));
    for (uint32_t id = 1; id <= wiring->n_tasks && !in.has_failed; id++) {
        Berth berth = plan->accord.berths[id];
        scan_require(&in, is_seat(plan->starts[id].holders, berth.holder, &plan->accord) &&
                              is_seat(plan->starts[id].twins, berth.twin, &plan->accord));
    }
    scan_into(&in, plan->resumes, wiring->n_channels * sizeof(Position));
    Span trouble = scan_span(&in);
    g_string_append_len(plan->trouble, trouble.start, (gssize)trouble.length);
    return scan_is_complete(&in) ? g_steal_pointer(&plan) : NULL;
}
