#include "supervisor/keeper_home.h"

#include "base/error.h"
#include "base/files.h"
#include "supervisor/processes.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIR_KEY "bora.zookeeper.dir"

static bool take_dir(KeeperHome *home, const Settings *settings, GError **error)
{
    const char *chosen = conf_string(settings->conf, DIR_KEY, NULL);
    g_autofree char *dir = chosen != NULL ? g_canonicalize_filename(chosen, NULL)
                                          : g_build_filename(settings->local_dir, "zookeeper", NULL);
    if (!files_make_lasting_dir(dir, error))
        return false;
    home->dir = realpath(dir, NULL);
    if (home->dir == NULL)
        return error_from_errno(error, "cannot resolve %s", dir);

    g_autofree char *lock = g_build_filename(home->dir, "zookeeper.lock", NULL);
    home->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (home->lock >= 0 && flock(home->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return error_from_errno(error, "cannot lock %s", lock);
    return error_set(error, ERROR_EXISTS,
                     "another bora is using %s: stop that one, or choose another " DIR_KEY, home->dir);
}

/* Its clients' sessions are in the data, so they carry on with the next server. */
static bool end_earlier_server(KeeperHome *home, GError **error)
{
    g_autofree char *parent = g_build_filename(home->dir, "server", NULL);
    home->mark = g_strconcat(parent, "/", NULL);
    g_auto(Spared) nobody = spared_new();
    return processes_end_leftovers(parent, nobody, 0, &(unsigned){0}, error);
}

static bool hold_lifeline(KeeperHome *home, GError **error)
{
    const char *path = home->access.lifeline = g_build_filename(home->dir, "lifeline", NULL);
    struct stat status;
    if (mkfifo(path, 0600) != 0 && errno != EEXIST)
        return error_from_errno(error, "cannot create %s", path);
    home->lifeline = open(path, O_RDWR | O_CLOEXEC);
    if (home->lifeline < 0 || fstat(home->lifeline, &status) != 0)
        return error_from_errno(error, "cannot open %s", path);
    return S_ISFIFO(status.st_mode) ||
           error_set(error, ERROR_INVALID, "%s is not a named pipe: remove it", path);
}

static bool bind_to(int socket, int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    inet_pton(AF_INET, MANIFEST_ZOOKEEPER_HOST, &address.sin_addr);
    return bind(socket, (struct sockaddr *)&address, sizeof address) == 0;
}

/* The socket never listens. That lets the server bind the same port, and between servers keeps the kernel
 * from giving it away. */
static bool reserve_port(KeeperHome *home, int port, GError **error)
{
    struct sockaddr_in address = {0};
    int reservation = home->reservation = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (reservation < 0 || setsockopt(reservation, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        !(bind_to(reservation, port) || bind_to(reservation, 0)) ||
        getsockname(reservation, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return error_from_errno(error, "cannot get a port on " MANIFEST_ZOOKEEPER_HOST);
    home->access.port = ntohs(address.sin_port);
    return true;
}

KeeperHome *keeper_home_open(const Settings *settings, int port, GError **error)
{
    g_autoptr(KeeperHome) home = g_new(KeeperHome, 1);
    *home = (KeeperHome){.lock = -1, .lifeline = -1, .reservation = -1};
    if (!take_dir(home, settings, error) || !end_earlier_server(home, error) || !hold_lifeline(home, error) ||
        !reserve_port(home, port, error))
        return NULL;
    return g_steal_pointer(&home);
}

bool keeper_home_is_intact(const KeeperHome *home)
{
    struct stat held, named;
    if (fstat(home->lifeline, &held) != 0 || stat(home->access.lifeline, &named) != 0)
        return errno != ENOENT && errno != ENOTDIR;
    return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void keeper_home_close(KeeperHome *home)
{
    const int descriptors[] = {home->reservation, home->lifeline, home->lock};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_free((char *)home->access.lifeline);
    g_free(home->mark);
    g_free(home->dir);
    g_free(home);
}
