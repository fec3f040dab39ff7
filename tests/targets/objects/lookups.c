/* Looks for files that are cached or missing, so it never blocks. Three quarters of its calls are
 * for big/, by ever new names, and the rest for small/. Usage: lookups FOLDER. Answers with the
 * nanoseconds that it has spent on each, and with how many names it has used. */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    ROUND = 300
};

static _Atomic int64_t big_ns, small_ns, names;

static void *work(void *unused)
{
    char path[64];
    struct stat status;
    int small = open("small", O_RDONLY);
    for (;;) {
        int64_t began_ns = now_ns();
        for (int i = 0; i < 3 * ROUND; i++) {
            int64_t name = names++;
            /* A name is missing below a missing folder, which leaves the kernel's cache small. */
            snprintf(path, sizeof path, "big/%d/%" PRId64, (int)(name % 1000), name);
            stat(path, &status);
        }
        int64_t between_ns = now_ns();
        for (int i = 0; i < ROUND; i++) {
            snprintf(path, sizeof path, "./%d/%d", i % 20, i % 20);
            fstatat(small, path, &status, 0);
        }
        big_ns += between_ns - began_ns;
        small_ns += now_ns() - between_ns;
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"big\": %" PRId64 ", \"small\": %" PRId64 ", \"names\": %" PRId64 "}", big_ns,
           small_ns, names);
}

int main(int argc, char **argv)
{
    MUST(argc == 2 && chdir(argv[1]) == 0 && mkdir("big", 0700) == 0 && mkdir("small", 0700) == 0);
    start_thread("seeker", work, NULL);
    serve(answer);
}
