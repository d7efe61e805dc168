#include "state/mail.h"

/* So that the receiver can start on a long replay before its end has been sent. */
#define USUAL_RUN ((size_t)256 * 1024)
#define MOST_KEPT ((size_t)4 * 1024 * 1024)

void mail_init(Mail *mail, uint32_t n_ranks, uint32_t self, Waker *own, Waker *carrier)
{
    *mail = (Mail){n_ranks, self, g_new0(Mailbag, n_ranks), own, carrier};
    for (uint32_t rank = 0; rank < n_ranks; rank++)
        pthread_mutex_init(&mail->bags[rank].lock, NULL);
}

void mail_clear(Mail *mail)
{
    for (Mailbag *bag = mail->bags; bag < mail->bags + mail->n_ranks; bag++) {
        pthread_mutex_destroy(&bag->lock);
        buffer_clear(&bag->waiting);
        buffer_clear(&bag->taken);
    }
    g_free(mail->bags);
}

OpenLetter mail_begin(Mail *mail, uint32_t rank, LetterKind kind, uint64_t view)
{
    Mailbag *bag = &mail->bags[rank];
    pthread_mutex_lock(&bag->lock);
    OpenLetter letter = {mail, rank, &bag->waiting, bag->waiting.length};
    put_u32(letter.out, 0);
    put_u8(letter.out, kind);
    put_u64(letter.out, view);
    return letter;
}

void mail_seal(OpenLetter letter)
{
    uint32_t size = (uint32_t)(letter.out->length - letter.start - sizeof size);
    memcpy(letter.out->data + letter.start, &size, sizeof size);
    pthread_mutex_unlock(&letter.mail->bags[letter.rank].lock);
    waker_wake(letter.rank == letter.mail->self ? letter.mail->own : letter.mail->carrier);
}

void mail_post(Mail *mail, uint32_t rank, LetterKind kind, uint64_t view, Span body)
{
    OpenLetter letter = mail_begin(mail, rank, kind, view);
    buffer_append(letter.out, body.start, body.length);
    mail_seal(letter);
}

static void exchange_buffers(Mailbag *bag)
{
    if (bag->taken.capacity > MOST_KEPT)
        buffer_clear(&bag->taken);
    Buffer empty = {.data = bag->taken.data, .capacity = bag->taken.capacity};
    pthread_mutex_lock(&bag->lock);
    bag->taken = bag->waiting;
    bag->waiting = empty;
    pthread_mutex_unlock(&bag->lock);
    bag->n_carried = 0;
}

Span mail_take(Mail *mail, uint32_t rank)
{
    Mailbag *bag = &mail->bags[rank];
    if (bag->n_carried == bag->taken.length)
        exchange_buffers(bag);
    Span rest = {buffer_span(&bag->taken).start + bag->n_carried, bag->taken.length - bag->n_carried};
    Scanner in = {.rest = rest};
    while (scan_has_more(&in) && rest.length - in.rest.length < USUAL_RUN)
        scan_span(&in);
    rest.length -= in.rest.length;
    bag->n_carried += rest.length;
    return rest;
}

void mail_discard(Mail *mail, uint32_t rank)
{
    Mailbag *bag = &mail->bags[rank];
    exchange_buffers(bag);
    bag->n_carried = bag->taken.length;
}

bool letter_read(Scanner *in, uint32_t sender, Letter *letter, Span *whole)
{
    if (!scan_has_more(in))
        return false;
    const char *start = in->rest.start;
    *letter = (Letter){.sender = sender, .body = {.rest = scan_span(in)}};
    *whole = (Span){start, (size_t)(in->rest.start - start)};
    letter->kind = scan_u8(&letter->body);
    letter->view = scan_u64(&letter->body);
    scan_require(in, !letter->body.has_failed && letter->kind <= LETTER_LIKENESS);
    return !in->has_failed;
}
