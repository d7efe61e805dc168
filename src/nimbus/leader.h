/* One of a cluster's masters: it stands for election, and runs a Master while it leads.
 *
 * It belongs to the thread that runs the default main context, but any thread may call leader_answer. */
#pragma once

#include "base/settings.h"
#include "rpc/server.h"

typedef struct Leader Leader;

/* Borrows `settings`. It does not wait for ZooKeeper. */
Leader *leader_open(const Settings *settings, GError **error);

/* Leaves the election for good, so that a standby takes over at once. */
void leader_resign(Leader *leader);

/* No call of leader_answer may be running. */
void leader_close(Leader *leader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leader, leader_close)

/* The `answer` of a Server whose `service` is a Leader. */
bool leader_answer(void *leader, const Request *request, GByteArray *reply);
