/* What a cluster's leader answers its supervisors: the service Members of thrift/cluster.thrift. */
#pragma once

#include "nimbus/service.h"
#include "store/fence.h"
#include "store/znodes.h"

typedef struct {
    Service service; /* first, since the handlers are given only this */
    Fence *fence;
} MembersService;

/* As service_answer, with these methods too. */
bool members_answer(const MembersService *members, const Request *request, GByteArray *reply);

/* Adds the whole assignment of each topology that has a worker on the node. `known` keeps them from one node
 * to the next: it maps ids to WireAssignments, and owns both. */
void members_describe_node(WireNodeAssignments *wire, Master *master, const char *node, GHashTable *known);
GHashTable *members_known_new(void);
