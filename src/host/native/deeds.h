/* A bolt's calls of its port, kept in a Buffer to be made later. */
#pragma once

#include "sdk/abi.h"

void deeds_add_emit(Buffer *deeds, const Outgoing *outgoing);
void deeds_add_hold(Buffer *deeds, uint64_t ticket);
void deeds_add_settle(Buffer *deeds, uint64_t ticket, bool is_ack);

/* Makes the calls in order, and empties the buffer. */
void deeds_carry_out(Buffer *deeds, const Port *port, void *context);
