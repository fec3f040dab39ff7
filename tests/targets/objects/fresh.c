/* Fills 40 MB again and again, and works on another buffer in between.
 * Usage: fresh fresh|reuse loop|memset MILLISECONDS. Prints its page faults a second. */
#include "tests/targets/target.h"

#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    SIZE = 40 << 20
};

static NOINLINE void fill(volatile long *words, bool by_memset)
{
    if (by_memset)
        memset((void *)words, 1, SIZE);
    for (size_t i = 0; !by_memset && i < SIZE / sizeof *words; i += 8)
        words[i] = (long)i;
    KEEP_FRAME();
}

static NOINLINE void innocent(char *buffer, int64_t ns)
{
    for (int64_t end_ns = now_ns() + ns; now_ns() < end_ns;) {
        memset(buffer, 1, SIZE / 40);
        KEEP_FRAME();
    }
}

int main(int argc, char **argv)
{
    MUST(argc == 4);
    prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
    char *kept = malloc(SIZE), *other = malloc(SIZE);
    int64_t start_ns = now_ns();
    while (now_ns() < start_ns + argument(argc, argv, 3, 0) * MILLISECOND) {
        int64_t began_ns = now_ns();
        char *buffer = strcmp(argv[1], "fresh") == 0 ? malloc(SIZE) : kept;
        fill((long *)buffer, strcmp(argv[2], "memset") == 0);
        if (buffer != kept)
            free(buffer);
        innocent(other, (now_ns() - began_ns) / 5);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "%.0f\n", 1e9 * (double)usage.ru_minflt / (double)(now_ns() - start_ns));
    free(kept);
    free(other);
}
