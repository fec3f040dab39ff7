/* One thread syncs a file, and one reads another through a mapping that is never in the cache. */
#include "tests/targets/waits/waiter.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    SIZE = 64 * PAGE
};
static char block[SIZE];

WAITER(syncer)
{
    int fd = open("journal", O_CREAT | O_WRONLY, 0600);
    while (pwrite(fd, block, PAGE, 0) == PAGE)
        MUST(fdatasync(fd) == 0); /* line: syncer */
}

WAITER(faulter)
{
    int fd = open("table", O_CREAT | O_RDWR, 0600);
    MUST(write(fd, block, SIZE) == SIZE && fsync(fd) == 0);
    volatile char *table = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
    MUST(madvise((void *)table, SIZE, MADV_RANDOM) == 0);
    while (madvise((void *)table, SIZE, MADV_DONTNEED) == 0 &&
           posix_fadvise(fd, 0, SIZE, POSIX_FADV_DONTNEED) == 0) {
        for (int at = 0; at < SIZE; at += PAGE)
            (void)table[at]; /* line: faulter */
    }
}

int main(void)
{
    START(syncer), START(faulter);
    serve(NULL);
}
