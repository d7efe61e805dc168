/* Debian's ZooKeeper on a free port, for the length of a test program. Each test has a root of its own there.
 */
#pragma once

#include "base/files.h"
#include "rpc/listen.h"
#include "store/fence.h"

#include <arpa/inet.h>
#include <check.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ZOOKEEPER_PATIENCE (60 * SECOND)

/* Polls a condition that another thread or process makes true. The test's time-out ends a vain wait. */
#define zookeeper_wait_until(condition) \
    while (!(condition))                \
    g_usleep(1000)

static struct {
    GPid pid;
    int port;
    char *dir;
} zookeeper;

static inline void zookeeper_die_with_parent(G_GNUC_UNUSED void *nothing)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* A server that is starting may accept a connection and forget it. */
static inline bool zookeeper_is_serving(void)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)zookeeper.port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ck_assert_msg(waitpid(zookeeper.pid, NULL, WNOHANG) == 0, "ZooKeeper ended: run scripts/setup --test");
    int client = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    char answer[32] = "";
    if (connect(client, (const struct sockaddr *)&address, sizeof address) == 0 &&
        send(client, "srvr", 4, MSG_NOSIGNAL) == 4)
        recv(client, answer, sizeof answer - 1, MSG_WAITALL);
    close(client);
    return g_str_has_prefix(answer, "Zookeeper version");
}

/* These two are an unchecked fixture. */

static inline void zookeeper_start(void)
{
    GArray *listeners = listen_on("127.0.0.1", 0, NULL);
    g_free(listen_local_address(g_array_index(listeners, int, 0), &zookeeper.port));
    g_array_unref(listeners);
    zookeeper.dir = g_dir_make_tmp("bora-test-XXXXXX", NULL);
    g_autofree char *conf = g_build_filename(zookeeper.dir, "zoo.cfg", NULL);
    g_autofree char *text =
        g_strdup_printf("dataDir=%s\nclientPort=%d\nclientPortAddress=127.0.0.1\ntickTime=100\n"
                        "maxSessionTimeout=600000\nforceSync=no\npreAllocSize=1024\n"
                        "admin.enableServer=false\n4lw.commands.whitelist=srvr\n",
                        zookeeper.dir, zookeeper.port);
    ck_assert(g_file_set_contents(conf, text, -1, NULL));
    const char *server =
        g_getenv("ZOOKEEPER_JAR") != NULL ? g_getenv("ZOOKEEPER_JAR") : "/usr/share/java/zookeeper.jar";
    const char *command[] = {"java",
                             "-Xmx128m",
                             "-XX:TieredStopAtLevel=1",
                             "-XX:+UseSerialGC",
                             "-XX:-UsePerfData",
                             "-cp",
                             server,
                             "org.apache.zookeeper.server.ZooKeeperServerMain",
                             conf,
                             NULL};
    ck_assert(g_spawn_async(NULL, (char **)command, NULL,
                            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                G_SPAWN_STDERR_TO_DEV_NULL,
                            zookeeper_die_with_parent, NULL, &zookeeper.pid, NULL));
    for (Nanos deadline = clock_now() + ZOOKEEPER_PATIENCE; !zookeeper_is_serving(); g_usleep(20000))
        ck_assert_msg(clock_now() < deadline, "ZooKeeper did not start");
}

static inline void zookeeper_stop(void)
{
    kill(zookeeper.pid, SIGKILL);
    waitpid(zookeeper.pid, NULL, 0);
    files_remove(zookeeper.dir);
    g_free(zookeeper.dir);
}

/* A lost connection is tried again after 1/60 of this session's time-out. */
static inline json_object *zookeeper_conf(void)
{
    json_object *conf = json_object_new_object();
    g_autofree char *root = g_strdup_printf("/tests/%d", getpid());
    conf_set_string(conf, "storm.zookeeper.servers", "127.0.0.1");
    conf_set_int(conf, "storm.zookeeper.port", zookeeper.port);
    conf_set_string(conf, "storm.zookeeper.root", root);
    conf_set_int(conf, "storm.zookeeper.session.timeout", 12000);
    return conf;
}

static inline Zoo *zookeeper_connect(void)
{
    g_autoptr(json_object) conf = zookeeper_conf();
    Zoo *zoo = zoo_open(conf, NULL);
    ck_assert(zoo_await(zoo, ZOOKEEPER_PATIENCE));
    return zoo;
}

/* Begins a term under the ticket /ticket. */
static inline Fence *zookeeper_lead(Zoo *zoo)
{
    ck_assert(zoo_make_path(zoo, "/ticket", NULL));
    Fence *fence = fence_open(zoo, "/ticket", NULL, NULL, NULL);
    ck_assert_ptr_nonnull(fence);
    return fence;
}
