#include "state/agenda.h"

void agenda_clear(Agenda *agenda)
{
    g_free(agenda->savepoint);
    g_free(agenda->items);
    *agenda = (Agenda){0};
}

void agenda_write(const Agenda *agenda, const Wiring *wiring, Buffer *out)
{
    put_u64(out, agenda->epoch);
    put_u64(out, (uint64_t)agenda->time_ms);
    put_u8(out, agenda->is_whole);
    put_u8(out, agenda->is_quiet);
    put_text(out, agenda->savepoint);
    buffer_append(out, agenda->items, (wiring->n_tasks + 1) * sizeof(Item));
}

void agenda_read(Agenda *agenda, Scanner *in, const Wiring *wiring, const Geography *geography)
{
    agenda->epoch = scan_u64(in);
    agenda->time_ms = (int64_t)scan_u64(in);
    agenda->is_whole = scan_u8(in) != 0;
    agenda->is_quiet = scan_u8(in) != 0;
    agenda->savepoint = scan_text(in);
    agenda->items = g_new0(Item, wiring->n_tasks + 1);
    scan_into(in, agenda->items, (wiring->n_tasks + 1) * sizeof(Item));
    for (const Item *item = agenda->items; item <= agenda->items + wiring->n_tasks; item++)
        scan_require(in, item->copy_to < geography->n_ranks || item->copy_to == RANK_NONE);
}

void minutes_clear(Minutes *minutes)
{
    g_free(minutes->trouble);
    g_free(minutes->figures);
    *minutes = (Minutes){0};
}

void minutes_write(const Minutes *minutes, const Wiring *wiring, Buffer *out)
{
    put_u64(out, minutes->epoch);
    put_text(out, minutes->trouble);
    buffer_append(out, &minutes->horizon, sizeof minutes->horizon);
    buffer_append(out, minutes->figures, count_components(wiring) * sizeof(double));
}

void minutes_read(Minutes *minutes, Scanner *in, const Wiring *wiring)
{
    minutes->epoch = scan_u64(in);
    minutes->trouble = scan_text(in);
    scan_into(in, &minutes->horizon, sizeof minutes->horizon);
    minutes->figures = g_new(double, count_components(wiring));
    scan_into(in, minutes->figures, count_components(wiring) * sizeof(double));
}
