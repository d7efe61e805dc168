#include "worker/output.h"

#include "base/error.h"
#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define SOURCE "worker"
#define PIPE_BYTES 65536
/* How the rest of a line is waited for. */
#define RECHECK_AFTER_US 1000
#define MOST_RECHECKS 50

typedef struct {
    int pipe;
    int copy[2]; /* another pipe, through which to look at the first without taking from it */
    char text[PIPE_BYTES];
} Follower;

/* For writing too, so that it never reads as ended. */
int output_open(const char *worker_dir, GError **error)
{
    g_autofree char *path = g_build_filename(worker_dir, OUTPUT_PIPE, NULL);
    int pipe = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (pipe < 0)
        error_from_errno(error, "cannot open %s", path);
    return pipe;
}

/* A NULL `log` is this process's. */
static void log_line(const char *start, const char *end, LogFile *log)
{
    g_autofree char *valid = g_utf8_make_valid(start, end - start);
    if (*g_strchomp(valid) == '\0')
        return;
    g_autofree char *message = g_strconcat("output: ", valid, NULL);
    if (log == NULL) {
        log_put(LOG_WARN, SOURCE, message);
        return;
    }
    g_autoptr(GString) entry = log_format(LOG_WARN, SOURCE, message);
    log_file_append(log, entry->str, entry->len);
}

static void log_lines(const char *text, size_t size, LogFile *log)
{
    for (const char *end = text + size; text < end;) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        log_line(text, newline != NULL ? newline : end, log);
        text = newline != NULL ? newline + 1 : end;
    }
}

static size_t read_now(int pipe, char *text, size_t most)
{
    ssize_t count = read(pipe, text, most);
    return count > 0 ? (size_t)count : 0;
}

/* Copies what waits in the pipe, and returns how much of it to log: whole lines, if any come in time. */
static size_t peek(Follower *follower)
{
    for (int rechecks = 0;; rechecks++) {
        tee(follower->pipe, follower->copy[1], PIPE_BYTES, SPLICE_F_NONBLOCK);
        size_t size = read_now(follower->copy[0], follower->text, PIPE_BYTES);
        const char *newline = memrchr(follower->text, '\n', size);
        if (newline != NULL)
            return (size_t)(newline + 1 - follower->text);
        if (size == PIPE_BYTES || rechecks == MOST_RECHECKS)
            return size;
        g_usleep(RECHECK_AFTER_US);
    }
}

/* Text leaves the pipe only once it is logged, since what matters most is written just before a crash. */
static void *follow(void *pointer)
{
    Follower *follower = pointer;
    for (;;) {
        poll(&(struct pollfd){.fd = follower->pipe, .events = POLLIN}, 1, -1);
        size_t size = peek(follower);
        log_lines(follower->text, size, NULL);
        /* Where the system allows no look, the pipe must still not fill. */
        size_t taken = read_now(follower->pipe, follower->text, size > 0 ? size : PIPE_BYTES);
        log_lines(follower->text, size > 0 ? 0 : taken, NULL);
    }
    return NULL;
}

bool output_follow(int pipe, GError **error)
{
    static Follower follower;
    follower.pipe = pipe;
    if (pipe2(follower.copy, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_from_errno(error, "cannot create a pipe");
    GThread *thread = g_thread_try_new("output", follow, &follower, error);
    if (thread != NULL)
        g_thread_unref(thread);
    return thread != NULL;
}

void output_drain(int pipe, LogFile *log)
{
    g_autofree char *text = g_malloc(PIPE_BYTES);
    log_lines(text, read_now(pipe, text, PIPE_BYTES), log);
}
