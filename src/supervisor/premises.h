/* What the parts of a supervisor share. It outlasts them. */
#pragma once

#include "supervisor/assignment.h"
#include "supervisor/container.h"
#include "supervisor/keeper.h"
#include "supervisor/roster.h"
#include "supervisor/scheduler.h"

typedef struct Tenant Tenant;

typedef struct {
    Node node;
    Upstream upstream;
    Roster *roster;
    Keeper *keeper;
    Scheduler *scheduler;
    char *dist_dir; /* holds each topology's code directory */

    void (*on_worker_ended)(void *owner);
    /* Nothing is left of the tenant but its memory: this frees it. */
    void (*on_finished)(void *owner, Tenant *tenant);
    /* A depot that was told to close is no longer busy. This may free it. */
    void (*on_depot_idle)(void *owner);
    void *owner;
} Premises;
