/* The errors that a worker has reported and no supervisor has confirmed. They are sent again to the next
 * supervisor, and saved in the worker's directory in case the worker ends first. One thread at a time. */
#pragma once

#include "worker/link.h"

/* Of each component, the latest. A master keeps no more. */
#define BACKLOG_DEPTH 10

typedef struct Backlog Backlog;

Backlog *backlog_new(const char *worker_dir);
void backlog_free(Backlog *backlog);

/* Returns a numbered copy, which lasts until the next call. */
const Message *backlog_add(Backlog *backlog, MessageType type, const char *component, const char *text);

/* Forgets all up to this one. */
void backlog_confirm(Backlog *backlog, int64_t number);

void backlog_resend(const Backlog *backlog, Link *link);

/* Does nothing if the file is up to date. */
void backlog_save(Backlog *backlog);

/* For a supervisor: hands over what a worker saved. */
void backlog_read(const char *worker_dir, MessageHandler handle, void *receiver);
