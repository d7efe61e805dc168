/* Takes over the topologies that Storm's Nimbus has left in a ZooKeeper store. Their blobs and assignments
 * stay as they are, so no worker restarts. */
#pragma once

#include "nimbus/replica.h"

/* Completes and stores each one's record. If one of them cannot be taken over, none is, and the error names
 * the remedy. */
bool adoption_record(Store *store, Zoo *zoo, Replica *replica, const Settings *settings, GError **error);

/* Asks the master, now open, for the rebalances that Storm's had not finished. */
void adoption_resume_rebalances(Store *store, Master *master);
