/* Sends files to a master, with a progress bar if standard error is a terminal. */
#pragma once

#include "rpc/client.h"

#include <signal.h>

typedef struct {
    Client *client;
    size_t max_request_size, max_jar_size, max_blob_size; /* the master's limits */
    const volatile sig_atomic_t *interrupted;             /* an upload gives up once this is set */
} Uploader;

/* Returns where the master put the jar, for the caller to free. */
char *upload_jar(const Uploader *uploader, const char *path, GError **error);

/* Makes a blob of the jar, as `storm jar --jars` does. Returns its new key, for the caller to free. */
char *upload_dependency(const Uploader *uploader, const char *path, GError **error);
