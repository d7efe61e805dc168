/* The metrics that users' code keeps, in C or Java, for the answer to "metrics" in query.h. */
#pragma once

#include "host/jvm/jvm_host.h"

/* Adds its members to `answer`. `jvm` may be NULL. One thread calls. */
void own_metrics_describe(const Engine *engine, JvmHost *jvm, json_object *answer);
