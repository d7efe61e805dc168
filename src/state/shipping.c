#include "state/shipping.h"

#include <stdlib.h>

#define PIECE_BYTES ((size_t)256 * 1024)
#define MOST_PIECES_ABROAD 16

GBytes *buffer_to_bytes(Buffer *buffer)
{
    GBytes *bytes = g_bytes_new_with_free_func(buffer->data, buffer->length, free, buffer->data);
    *buffer = (Buffer){0};
    return bytes;
}

void shipping_init(Shipping *shipping)
{
    shipping->docks = g_new0(Dock, shipping->mail->n_ranks);
}

void shipping_reset(Shipping *shipping, uint64_t view)
{
    shipping->view = view;
    for (Dock *dock = shipping->docks; dock < shipping->docks + shipping->mail->n_ranks; dock++) {
        g_queue_clear_full(&dock->files, (GDestroyNotify)g_bytes_unref);
        buffer_clear(&dock->arriving);
        *dock = (Dock){0};
    }
}

void shipping_clear(Shipping *shipping)
{
    shipping_reset(shipping, 0);
    g_free(shipping->docks);
}

/* Sending. A piece is a u8 that is 1 for a file's last, and the bytes. */

static void send_pieces(Shipping *shipping, uint32_t rank)
{
    for (Dock *dock = &shipping->docks[rank]; dock->files.length > 0 && dock->n_abroad < MOST_PIECES_ABROAD;
         dock->n_abroad++) {
        Span file = bytes_span(g_queue_peek_head(&dock->files));
        size_t size = MIN(file.length - dock->n_sent, PIECE_BYTES);
        bool is_last = dock->n_sent + size == file.length;
        OpenLetter letter = mail_begin(shipping->mail, rank, LETTER_PIECE, shipping->view);
        put_u8(letter.out, is_last);
        buffer_append(letter.out, file.start + dock->n_sent, size);
        mail_seal(letter);
        dock->n_sent = is_last ? 0 : dock->n_sent + size;
        if (is_last)
            g_bytes_unref(g_queue_pop_head(&dock->files));
    }
}

void shipping_send(Shipping *shipping, uint32_t rank, GBytes *file)
{
    g_queue_push_tail(&shipping->docks[rank].files, g_bytes_ref(file));
    send_pieces(shipping, rank);
}

/* Storing. A receipt is the u32 task, the CheckpointId, and the trouble as text. */

typedef struct {
    Duty duty;
    Shipping *shipping;
    uint32_t sender;
    uint64_t view;
    Buffer file;
    Docket *docket;
} Delivery;

static void check_delivery(Duty *duty)
{
    Delivery *delivery = (Delivery *)duty;
    delivery->docket = checkpoint_open(buffer_span(&delivery->file), &(CheckpointBody){0}, &duty->file.error);
    if (delivery->docket == NULL || !docket_fits(delivery->docket, delivery->shipping->cellar->wiring)) {
        g_clear_error(&duty->file.error);
        error_set(&duty->file.error, ERROR_INVALID, "a checkpoint was damaged on its way to another worker");
        return;
    }
    duty->file.name = cellar_name(delivery->docket->head.task, delivery->docket->head.id);
    duty->file.bytes = buffer_to_bytes(&delivery->file);
}

static void send_receipt(Duty *duty, G_GNUC_UNUSED Nanos now)
{
    Delivery *delivery = (Delivery *)duty;
    Shipping *shipping = delivery->shipping;
    const DocketHead head = delivery->docket != NULL ? delivery->docket->head : (DocketHead){0};
    if (duty->file.error == NULL)
        cellar_add(shipping->cellar, g_steal_pointer(&delivery->docket));
    if (duty->file.error == NULL && !cellar_can_restore(shipping->cellar, head.task, head.id))
        error_set(&duty->file.error, ERROR_NOT_FOUND, "a standby lacks the checkpoint that this one changes");
    OpenLetter letter = mail_begin(shipping->mail, delivery->sender, LETTER_RECEIPT, delivery->view);
    put_u32(letter.out, head.task);
    buffer_append(letter.out, &head.id, sizeof head.id);
    put_text(letter.out, duty->file.error != NULL ? duty->file.error->message : NULL);
    mail_seal(letter);
}

static void delivery_free(Duty *duty)
{
    Delivery *delivery = (Delivery *)duty;
    buffer_clear(&delivery->file);
    g_clear_pointer(&delivery->docket, docket_free);
    g_free(delivery);
}

static void take_piece(Shipping *shipping, Letter *letter)
{
    Dock *dock = &shipping->docks[letter->sender];
    bool is_last = scan_u8(&letter->body) != 0;
    scan_append(&letter->body, &dock->arriving, letter->body.rest.length);
    mail_post(shipping->mail, letter->sender, LETTER_PIECE_TAKEN, shipping->view, span_of(""));
    if (!is_last)
        return;
    const Delivery delivery = {.duty = {.run = check_delivery, .end = send_receipt, .free = delivery_free},
                               .shipping = shipping,
                               .sender = letter->sender,
                               .view = shipping->view,
                               .file = dock->arriving};
    dock->arriving = (Buffer){0};
    clerk_assign(shipping->clerk, g_memdup2(&delivery, sizeof delivery));
}

static void take_receipt(Shipping *shipping, Letter *letter)
{
    uint32_t task = scan_u32(&letter->body);
    CheckpointId id;
    scan_into(&letter->body, &id, sizeof id);
    g_autofree char *trouble = scan_text(&letter->body);
    scan_require(&letter->body, task <= shipping->cellar->wiring->n_tasks);
    if (!letter->body.has_failed)
        shipping->on_receipt(shipping->context, letter->sender, task, id, trouble);
}

void shipping_receive(Shipping *shipping, Letter *letter)
{
    Dock *dock = &shipping->docks[letter->sender];
    if (letter->kind == LETTER_PIECE) {
        take_piece(shipping, letter);
    } else if (letter->kind == LETTER_RECEIPT) {
        take_receipt(shipping, letter);
    } else if (dock->n_abroad > 0) {
        dock->n_abroad--;
        send_pieces(shipping, letter->sender);
    }
}
