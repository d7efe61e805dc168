/* One spell of leading: a Master, opened on what ZooKeeper holds, behind a fence of its own. One thread
 * calls, except where noted. */
#pragma once

#include "nimbus/courier.h"
#include "nimbus/replica.h"
#include "nimbus/service.h"

/* What outlasts the terms. All borrowed. */
typedef struct {
    const Settings *settings;
    Zoo *zoo;
    Replica *replica;
    Courier *courier;
    Service service;              /* a standby's */
    void (*wake)(void *listener); /* on any thread: asks for term_holds and term_advance */
    void *listener;
} Office;

typedef struct Term Term;

/* `ticket` is as for fence_open. The error says why this master cannot lead now. */
Term *term_open(const Office *office, const char *ticket, GError **error);

/* From now on it changes nothing, and the calls that wait in it give up. */
void term_end(Term *term);

/* No call of term_answer may be running. */
void term_close(Term *term);

/* Any thread may call these two. */
bool term_holds(Term *term);
bool term_answer(Term *term, const Request *request, GByteArray *reply);

/* As master_set_nodes and master_advance. */
void term_set_nodes(Term *term, const GPtrArray *nodes);
Nanos term_advance(Term *term);
