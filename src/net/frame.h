/* What workers send each other: one ZeroMQ message, with a header and then a body that depends on its kind.
 * Structs travel as they are in memory, which is little-endian and has no padding. */
#pragma once

#include <stdint.h>

#define FRAME_MAGIC 0x61726f42U /* "Bora" */
#define FRAME_VERSION 1
#define FRAME_NO_LOSS UINT32_MAX

typedef enum {
    FRAME_PROBE,   /* on the pulse socket; its body is a Claim */
    FRAME_ANSWER,  /* back on the same connection, with the same body */
    FRAME_REFUSAL, /* instead of an answer; its `number` is a Refusal. Every version reads this one alike */
    FRAME_CARGO,   /* on the data socket; see cargo.h. Its `number` counts the link's frames from 0 */
} FrameKind;

typedef enum {
    REFUSAL_VERSION = 1,
    REFUSAL_TOPOLOGY, /* another topology, or another revision of it, has the slot */
    REFUSAL_LAYOUT,   /* one of the two has yet to hear of an assignment */
    REFUSAL_REPLACED, /* the prober's tasks have since been given to another slot */
} Refusal;

typedef struct {
    uint32_t magic;
    uint8_t version;
    uint8_t kind;
    uint16_t sender;   /* the first of its users' tasks */
    uint64_t topology; /* the fingerprint of its id and its graph */
    /* The two tokens name one life of the link, and so one incarnation of each worker. */
    uint64_t senders_token;
    uint64_t receivers_token; /* as the sender knows it; 0 if it does not */
    uint32_t number;
    /* How long ago the sender last lost a link to the receiver, and with it perhaps some acks. The receiver
     * may not have known of that link, or have lost it earlier. */
    uint32_t loss_age_ms;
} FrameHeader;

/* Who a worker believes that it is. */
typedef struct {
    uint64_t slot;      /* the fingerprint of its node and port */
    uint64_t division;  /* and that of how the tasks are divided among workers */
    int64_t since_secs; /* see Site */
} Claim;

/* Asks the receiver to tell the sender's spouts of a loss too, after the visits that it has told them of. */
typedef struct {
    uint64_t workers; /* the bits of those that the sender has lost */
    int64_t time;     /* of the latest */
} Recall;

_Static_assert(sizeof(FrameHeader) == 40 && sizeof(Claim) == 24, "the wire has no padding");
