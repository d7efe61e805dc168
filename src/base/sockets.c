#include "base/sockets.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A socket's path has 108 bytes, so the directory is named through a descriptor. */
static int open_socket(const char *dir_path, const char *name, bool listening, GError **error)
{
    int dir = open(dir_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int end = dir >= 0 ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", dir, name);

    const struct sockaddr *target = (const struct sockaddr *)&address;
    bool ok = end >= 0 && (listening ? bind(end, target, sizeof address) == 0 && listen(end, SOMAXCONN) == 0
                                     : connect(end, target, sizeof address) == 0);
    if (!ok)
        error_from_errno(error, "cannot open %s/%s", dir_path, name);
    if (!ok && end >= 0)
        close(end);
    if (dir >= 0)
        close(dir);
    return ok ? end : -1;
}

int sockets_listen(const char *dir, const char *name, GError **error)
{
    return open_socket(dir, name, true, error);
}

int sockets_connect(const char *dir, const char *name, GError **error)
{
    return open_socket(dir, name, false, error);
}
