/* The messages between a topology's wardens. Each is a u32 size, a u8 kind, the u64 view that it belongs to
 * and a body. They keep their order from one worker to another, and cross in cargo frames. Any thread may
 * post. */
#pragma once

#include "engine/waker.h"
#include "state/codec.h"

#include <pthread.h>

typedef enum {
    /* See council.h. */
    LETTER_HELLO,
    LETTER_SURVEY,
    LETTER_REPORT,
    LETTER_PLAN,
    /* The rest, but for notes, count only while their view is in force. See relay.h. */
    LETTER_BUNDLE,
    LETTER_MARKER,
    LETTER_TICK,
    LETTER_CREDIT,
    LETTER_NOTES,
    /* See round.h and conductor.h. */
    LETTER_BEGIN,
    LETTER_DONE,
    LETTER_END,
    LETTER_URGE,
    /* See shipping.h. */
    LETTER_PIECE,
    LETTER_PIECE_TAKEN,
    LETTER_RECEIPT,
    /* See crier.h. */
    LETTER_PROGRESS,
    /* Only these pass in a topology with a delay bound. See feeds.c and siblings.c in src/availability. */
    LETTER_TUPLES,
    LETTER_BOUNDARY,
    LETTER_NEED,
    LETTER_BEARING,
    LETTER_LIKENESS,
} LetterKind;

typedef struct {
    LetterKind kind;
    uint64_t view;
    uint32_t sender;
    Scanner body;
} Letter;

typedef struct {
    pthread_mutex_t lock;
    Buffer waiting;
    Buffer taken; /* these two are the carrier's */
    size_t n_carried;
} Mailbag;

typedef struct {
    uint32_t n_ranks;
    uint32_t self;
    Mailbag *bags;  /* by the rank that they are for, this worker's own included */
    Waker *own;     /* of the thread that carries those */
    Waker *carrier; /* of the one that carries the others */
} Mail;

void mail_init(Mail *mail, uint32_t n_ranks, uint32_t self, Waker *own, Waker *carrier);
void mail_clear(Mail *mail);

/* The body is appended to the result. Nothing else may be locked until the letter is sealed. */
typedef struct {
    Mail *mail;
    uint32_t rank;
    Buffer *out;
    size_t start;
} OpenLetter;

OpenLetter mail_begin(Mail *mail, uint32_t rank, LetterKind kind, uint64_t view);
void mail_seal(OpenLetter letter);
void mail_post(Mail *mail, uint32_t rank, LetterKind kind, uint64_t view, Span body);

/* For the bag's carrier. The next run of whole letters, which lasts until its next call; or nothing. */
Span mail_take(Mail *mail, uint32_t rank);

/* For the same: the link has ended. */
void mail_discard(Mail *mail, uint32_t rank);

/* Takes the next of such a run. `whole` is for keeping it. Returns false at the end, or having failed `in`.
 */
bool letter_read(Scanner *in, uint32_t sender, Letter *letter, Span *whole);
