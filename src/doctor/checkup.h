/* Whether this machine is fit for some of Bora's roles, as this user and with these settings. */
#pragma once

#include "base/settings.h"

typedef enum {
    ROLE_CLIENT = 1,
    ROLE_UP = 2,
    ROLE_NIMBUS = 4,
    ROLE_SUPERVISOR = 8,
    ROLE_DRPC = 16,
} Roles;

typedef enum {
    GRADE_OK,
    GRADE_WARNING, /* Bora runs, but not every topology, or not well */
    GRADE_FAILURE, /* a role cannot work, or something that was asked for is not there */
} Grade;

typedef struct {
    Grade grade;
    const char *check; /* a constant */
    char *finding;
    char *remedy; /* NULL if it is ok */
} Observation;

typedef struct {
    const Settings *settings;
    Roles roles;
    GArray *observations;
} Checkup;

/* What the settings are written for: a supervisor if they name ZooKeeper's servers, a client if they name
 * only masters, and otherwise `bora up`. */
Roles checkup_likely_roles(const Settings *settings);

/* Borrows the settings. It changes nothing, but holds each free port for a moment, and dials a cluster's
 * peers. */
Checkup *checkup_run(const Settings *settings, Roles roles);

unsigned checkup_count(const Checkup *checkup, Grade grade);

void checkup_free(Checkup *checkup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkup, checkup_free)
