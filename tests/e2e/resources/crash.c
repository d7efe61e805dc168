/* Preloaded into the daemon, this logs each step by which a client's call changes the disk, and sends SIGKILL
 * just before step number $CRASH_AT_STEP. Answering the client after such a step is a step too. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static _Thread_local bool serves_client;
static _Thread_local bool changed_disk;
static atomic_long n_steps;

static void step(const char *what, const char *path)
{
    if (!serves_client)
        return;
    changed_disk = true;
    const char *last = getenv("CRASH_AT_STEP");
    if (last != NULL && ++n_steps == strtol(last, NULL, 10))
        raise(SIGKILL);
    fprintf(stderr, "step: %s %s\n", what, path);
}

static void step_on_file(const char *what, int file)
{
    struct stat status;
    char name[64];
    char path[4096] = "";
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    if (readlink(name, path, sizeof path - 1) > 0 && fstat(file, &status) == 0 &&
        (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && file != STDERR_FILENO)
        step(what, path);
}

int getsockname(int socket, __SOCKADDR_ARG address, socklen_t *size)
{
    serves_client = gettid() != getpid(); /* a connection's thread begins by asking this */
    return REAL(getsockname)(socket, address, size);
}

ssize_t send(int socket, const void *bytes, size_t size, int flags)
{
    if (changed_disk)
        step("answer", "");
    return REAL(send)(socket, bytes, size, flags);
}

#define INTERPOSE(type, function, parameters, arguments, note) \
    type function parameters                                   \
    {                                                          \
        note;                                                  \
        return REAL(function) arguments;                       \
    }

/* clang-format off */
INTERPOSE(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size), step_on_file("write", file))
INTERPOSE(ssize_t, pwrite64, (int file, const void *bytes, size_t size, off64_t at), (file, bytes, size, at),
          step_on_file("write", file))
INTERPOSE(int, fclose, (FILE *stream), (stream), step_on_file("write", fileno(stream)))
INTERPOSE(int, fsync, (int file), (file), step_on_file("sync", file))
INTERPOSE(int, fdatasync, (int file), (file), step_on_file("sync", file))
INTERPOSE(int, link, (const char *from, const char *to), (from, to), step("name", to))
INTERPOSE(int, rename, (const char *from, const char *to), (from, to), step("name", to))
INTERPOSE(int, remove, (const char *path), (path), step("remove", path))
INTERPOSE(int, unlink, (const char *path), (path), step("remove", path))
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
