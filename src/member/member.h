/* A supervisor as a member of a cluster, under Storm's Nimbus or Bora's: it speaks only Storm's protocol. It
 * lives on GLib's default main context. Other threads do whatever waits for the network. */
#pragma once

#include "base/settings.h"
#include "rpc/server.h"
#include "supervisor/desk.h"

typedef struct Member Member;

/* Adopts the workers that are running, and returns without waiting for ZooKeeper or a master. `settings` must
 * last as long as the process. */
Member *member_open(const Settings *settings, GError **error);

/* A server's `answer` for supervisor.thrift.port, with the Member for its service. */
bool member_answer(void *member, const Request *request, GByteArray *reply);

/* Any thread may call these three, until member_leave. */

const Desk *member_desk(const Member *member);

/* Whether it is connected, and its latest visit succeeded. */
bool member_has_zookeeper(const Member *member);

/* Whether its latest call to the leader was answered. */
bool member_has_leader(const Member *member);

/* Leaves the workers running for the next supervisor. The session is left open too, so that masters do not
 * miss a node that is back within storm.zookeeper.session.timeout. Threads may still be waiting for the
 * network, so nothing is freed: the process must end without running the main context again. */
void member_leave(Member *member);
