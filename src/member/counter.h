/* What a supervisor serves on supervisor.thrift.port: Storm's Supervisor service, and the desk. */
#pragma once

#include "supervisor/desk.h"

/* Fill in the first three members, and leave the rest zero. */
typedef struct {
    Desk desk;
    void (*on_push)(void *data); /* called on the connection's thread */
    void *data;

    GMutex lock;
    GHashTable *layouts;
} Counter;

/* `duties` is an array of Duty, which is copied. */
void counter_set_duties(Counter *counter, const GArray *duties);

/* A server's `answer`, with a Counter for its service. */
bool counter_answer(void *counter, const Request *request, GByteArray *reply);
