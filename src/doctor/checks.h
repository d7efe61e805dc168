/* What the files of a checkup share. */
#pragma once

#include "doctor/checkup.h"

#define ROLES_WITH_WORKERS (ROLE_UP | ROLE_SUPERVISOR)
#define ROLES_IN_CLUSTER (ROLE_NIMBUS | ROLE_SUPERVISOR)

/* These add an observation. The format is that of its finding. */
void checkup_pass(Checkup *checkup, const char *check, const char *format, ...) G_GNUC_PRINTF(3, 4);
void checkup_fault(Checkup *checkup, Grade grade, const char *check, const char *remedy, const char *format,
                   ...) G_GNUC_PRINTF(5, 6);

bool checkup_is_set(const Checkup *checkup, const char *key);

/* Each looks at what concerns the checkup's roles, and is in the file of its name. */
void check_machine(Checkup *checkup);
void check_directories(Checkup *checkup);
void check_ports(Checkup *checkup);
void check_languages(Checkup *checkup);
void check_peers(Checkup *checkup);
