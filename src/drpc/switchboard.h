/* The broker for threads that block. Any thread may call, and all bytes are borrowed.
 *
 * A wait also ends when the other end of `socket` hangs up. The caller clears the reply. */
#pragma once

#include "drpc/broker.h"

typedef struct Switchboard Switchboard;

Switchboard *switchboard_new(const BrokerOptions *options);
void switchboard_free(Switchboard *board); /* once nobody waits */

Reply switchboard_call(Switchboard *board, GBytes *name, GBytes *arguments, int socket);
Reply switchboard_fetch(Switchboard *board, GBytes *name, int socket);

/* As broker_answer and broker_close. */
void switchboard_answer(Switchboard *board, uint64_t id, Verdict verdict, GBytes *text);
void switchboard_close(Switchboard *board);
