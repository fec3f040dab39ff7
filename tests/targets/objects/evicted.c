/* Reads two mapped files through one instruction, and keeps dropping one of them from the cache.
 * Usage: evicted FOLDER MILLISECONDS */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    SIZE = 512 * PAGE
};

typedef struct {
    int fd;
    char *bytes;
} File;

static File map(const char *name)
{
    static char contents[SIZE];
    memset(contents, 1, SIZE);
    int fd = open(name, O_RDWR | O_CREAT, 0600);
    MUST(write(fd, contents, SIZE) == SIZE && fsync(fd) == 0);
    char *bytes = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
    MUST(bytes != MAP_FAILED && madvise(bytes, SIZE, MADV_RANDOM) == 0);
    return (File){fd, bytes};
}

static NOINLINE void touch(const volatile char *bytes)
{
    for (size_t at = 0; at < SIZE; at += PAGE)
        (void)bytes[at]; /* line: touch */
}

int main(int argc, char **argv)
{
    MUST(argc == 3 && chdir(argv[1]) == 0);
    File kept = map("kept.dat"), evicted = map("evicted.dat");
    for (int64_t end_ns = now_ns() + argument(argc, argv, 2, 0) * MILLISECOND; now_ns() < end_ns;) {
        for (int i = 0; i < 200; i++)
            touch(kept.bytes);
        MUST(madvise(evicted.bytes, SIZE, MADV_DONTNEED) == 0);
        MUST(posix_fadvise(evicted.fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
        touch(evicted.bytes);
    }
}
