/* A master and a supervisor in one process, on SQLite, for `bora up` and `bora run --ui`.
 *
 * Clients' threads change the master. The default main context then carries its assignments to the
 * supervisor. */
#pragma once

#include "nimbus/service.h"
#include "supervisor/supervisor.h"

/* Optional. It may change a topology's files in `dir` before a worker gets them. Any thread may call. */
typedef struct {
    bool (*furnish)(void *context, const char *dir, GError **error);
    void *context;
} Furnisher;

typedef struct {
    Master *master;
    Supervisor *supervisor;
    Desk desk;
    Service service;

    /* Private. */
    const Settings *settings;
    Furnisher furnisher;
    Store *store;
    struct Steward *steward;
    int changed; /* an eventfd that the master raises */
    guint watch;
    guint timer;
} Machine;

/* Borrows `settings`. Nothing is assigned until the main context runs. */
Machine *machine_open(const Settings *settings, Furnisher furnisher, GError **error);

/* Stops the workers. No call of the service may be running. */
void machine_close(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_close)
