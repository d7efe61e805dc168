/* `bora-worker`. It is a program of its own so that a worker loads none of the daemons' libraries, which
 * would add a third to the memory of a small one. */
#include "worker/worker.h"

#include <stdio.h>

#define EXIT_USAGE 2

int main(int argc, char **argv)
{
    if (argc == 2 && argv[1][0] == '/')
        worker_run(argv[1]);
    fputs("Only a supervisor runs this program: see `bora --help`\n", stderr);
    return EXIT_USAGE;
}
