/* Takes a lock on a file, waiting for it if need be.
 * Usage: file_locks FILE flock|posix|ofd [FIRST_BYTE] */
#include "tests/targets/waits/waiter.h"

#include <fcntl.h>
#include <sys/file.h>

int main(int argc, char **argv)
{
    MUST(argc > 2);
    int fd = open(argv[1], O_CREAT | O_RDWR, 0600);
    struct flock range = {.l_type = F_WRLCK, .l_start = argument(argc, argv, 3, 0), .l_len = 10};
    int command = strcmp(argv[2], "posix") == 0 ? F_SETLKW : F_OFD_SETLKW;
    if (strcmp(argv[2], "flock") == 0)
        MUST(flock(fd, LOCK_EX) == 0);
    else
        MUST(fcntl(fd, command, &range) == 0);
    serve(NULL);
}
