/* A file that holds some disk space back, so that a full disk does not refuse the writes that free more. */
#pragma once

#define RESERVE_BYTES (512 << 10)

/* Takes what is missing, or as much of it as the disk has. */
void reserve_fill(const char *path);

/* Gives the space to the disk. */
void reserve_release(const char *path);
