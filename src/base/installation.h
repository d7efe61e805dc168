/* Where the rest of Bora is, seen from the running program, so that an installation can be moved. The caller
 * frees each result. */
#pragma once

/* The folder of the running executable. */
char *installation_program_dir(void);

/* Where the `configured` path is now, if what was to be in `bin_dir` is in `program_dir`. No I/O. */
char *installation_relocate(const char *bin_dir, const char *program_dir, const char *configured);

/* The same for this build's BINDIR, unless only the configured path exists. */
char *installation_find(const char *program_dir, const char *configured);
