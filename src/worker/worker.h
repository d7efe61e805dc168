/* The process that runs a topology, or a share of one, for a supervisor. */
#pragma once

/* `dir` is the worker's directory, as the supervisor laid it out. Exits with 0 when told to stop. */
_Noreturn void worker_run(const char *dir);
