/*
 * The least a multilang bolt can do: emit each input's values, anchored to it, and ack it. It relies on the
 * benchmark's tuples being flat lists of numbers, so that the runtime is measured and not a JSON parser.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MESSAGE_LIMIT = 1 << 20,
    PATH_LIMIT = 4096
};

static char message[MESSAGE_LIMIT];

static _Noreturn void die(const char *what)
{
    fprintf(stderr, "relay: %s: %s\n", what, message);
    exit(EXIT_FAILURE);
}

static bool read_message(void)
{
    size_t length = 0;
    while (fgets(message + length, (int)(sizeof message - length), stdin)) {
        if (strcmp(message + length, "end\n") == 0) {
            message[length] = '\0';
            return true;
        }
        length += strlen(message + length);
        if (length == sizeof message - 1)
            die("message too long");
    }
    return false;
}

/* Returns what follows the opening quote or bracket of a key's value. */
static const char *value_of(const char *quoted_key, char opener)
{
    const char *key = strstr(message, quoted_key);
    const char *value = key ? strchr(key + strlen(quoted_key), opener) : NULL;
    if (!value)
        die(quoted_key);
    return value + 1;
}

static void answer_handshake(void)
{
    char directory[PATH_LIMIT];
    size_t length = 0;
    for (const char *at = value_of("\"pidDir\"", '"'); *at && *at != '"' && length < PATH_LIMIT - 1; at++) {
        if (*at != '\\') /* Storm escapes slashes */
            directory[length++] = *at;
    }
    directory[length] = '\0';

    char path[2 * PATH_LIMIT];
    snprintf(path, sizeof path, "%s/%d", directory, getpid());
    FILE *pid_file = fopen(path, "w");
    if (!pid_file || fclose(pid_file) != 0)
        die(path);
    printf("{\"pid\":%d}\nend\n", getpid());
}

static void relay(void)
{
    const char *id = value_of("\"id\"", '"');
    const char *values = value_of("\"tuple\"", '[');
    int id_length = (int)strcspn(id, "\"");
    printf("{\"command\":\"emit\",\"anchors\":[\"%.*s\"],\"tuple\":[%.*s],\"need_task_ids\":false}\nend\n"
           "{\"command\":\"ack\",\"id\":\"%.*s\"}\nend\n",
           id_length, id, (int)strcspn(values, "]"), values, id_length, id);
}

int main(void)
{
    if (!read_message())
        die("no handshake");
    answer_handshake();
    while (fflush(stdout) == 0 && read_message()) {
        if (strstr(message, "\"__heartbeat\""))
            fputs("{\"command\":\"sync\"}\nend\n", stdout);
        else
            relay();
    }
    return EXIT_SUCCESS;
}
