/* Moves its code to other memory at the same address, as programs do to run from huge pages.
 *
 * Usage: moved_code anonymous|memfd|part|altered */
#include "tests/targets/target.h"

#include <sys/mman.h>

__attribute__((aligned(4096))) NOINLINE static void doze(void)
{
    pause();
    KEEP_FRAME();
}

NOINLINE static void *outer(void *unused)
{
    doze();
    return unused;
}

__attribute__((aligned(4096), used)) NOINLINE static void never_called(void)
{
    abort();
}

static void find_own_code(char **start, char **end)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    do
        MUST(maps && fgets(line, sizeof line, maps) && sscanf(line, "%p-%p", start, end) == 2);
    while (*end <= (char *)doze);
    fclose(maps);
}

int main(int argc, char **argv)
{
    char *start;
    char *end;
    MUST(argc == 2);
    find_own_code(&start, &end);
    if (strcmp(argv[1], "part") == 0) {
        start = (char *)doze;
        end = start + getpagesize();
    }
    size_t size = end - start;
    int fd = strcmp(argv[1], "memfd") == 0 ? memfd_create("text", 0) : -1;
    MUST(fd < 0 || ftruncate(fd, (off_t)size) == 0);
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    MUST(copy != MAP_FAILED);
    memcpy(copy, start, size);
    if (strcmp(argv[1], "altered") == 0)
        copy[(char *)never_called - start] ^= 1;
    MUST(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    MUST(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
    start_thread("dozer", outer, NULL);
    serve(NULL);
}
