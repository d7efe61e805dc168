#include "state/crier.h"

static void tell(Herald *herald, uint64_t view, uint64_t marked, Span updates)
{
    const Crier *crier = (Crier *)herald;
    for (uint32_t rank = 0; rank < crier->mail->n_ranks; rank++) {
        if (!crier->members[rank] || rank == crier->mail->self)
            continue;
        OpenLetter letter = mail_begin(crier->mail, rank, LETTER_PROGRESS, view);
        put_u64(letter.out, marked);
        buffer_append(letter.out, updates.start, updates.length);
        mail_seal(letter);
    }
}

void crier_init(Crier *crier, Timekeeper *keeper, Mail *mail)
{
    *crier = (Crier){{tell}, keeper, mail, .members = g_new0(bool, mail->n_ranks)};
}

void crier_clear(Crier *crier)
{
    g_free(crier->members);
    buffer_clear(&crier->updates);
}

void crier_end_view(const Crier *crier)
{
    if (crier->keeper != NULL)
        timekeeper_suspend(crier->keeper);
}

void crier_begin_view(Crier *crier, uint64_t view, const bool *members)
{
    if (crier->keeper == NULL)
        return;
    timekeeper_suspend(crier->keeper);
    memcpy(crier->members, members, crier->mail->n_ranks * sizeof *members);
    timekeeper_restart(crier->keeper, view, &crier->herald);
}

void crier_receive(Crier *crier, Letter *letter)
{
    Scanner *in = &letter->body;
    Buffer *updates = &crier->updates;
    uint64_t marked = scan_u64(in);
    updates->length = 0;
    scan_append(in, updates, in->rest.length);
    scan_require(in, !in->has_failed && crier->keeper != NULL && updates->length % sizeof(Update) == 0 &&
                         timekeeper_hear(crier->keeper, BUFFER_ITEMS(updates, Update),
                                         BUFFER_COUNT(updates, Update), marked));
}
