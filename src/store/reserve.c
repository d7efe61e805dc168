#include "store/reserve.h"

#include <fcntl.h>
#include <unistd.h>

#define STEP_BYTES (16 << 10)

void reserve_fill(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    off_t size = lseek(file, 0, SEEK_END);
    while (size < RESERVE_BYTES && posix_fallocate(file, size, STEP_BYTES) == 0)
        size += STEP_BYTES;
    close(file);
}

/* The file stays, since a full disk may have no room for a new one. */
void reserve_release(const char *path)
{
    int file = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (file >= 0)
        close(file);
}
