/* Who listens on a TCP port, as far as /proc tells this user. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    uid_t user;
    pid_t pid;        /* 0 if the process is hidden from this user */
    char program[16]; /* then empty */
} Listener;

/* False if nobody does. Of several, on different addresses, it finds one. */
bool listener_find(int port, Listener *listener);
