/* Much of one thing, beside a thread that computes. Usage: many THING COUNT */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    PAGE = 4096,
    STACK_SIZE = 64 << 10
};

static void *sleep_on(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *compute(void *adds_code)
{
    for (;;) {
        spin_until(now_ns() + 5 * MILLISECOND);
        if (adds_code)
            MUST(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                 MAP_FAILED);
    }
}

static void *read_forever(void *fd)
{
    char byte;
    _exit((int)read(*(int *)fd, &byte, 1));
}

/* Each reads from the one before it. */
static void start_chain(long count)
{
    int ends[2];
    MUST(pipe(ends) == 0);
    for (int writer = ends[1]; count-- > 0;) {
        int reader = ends[0];
        MUST(pipe(ends) == 0);
        if (fork() == 0) {
            close(writer);
            close(ends[0]);
            read_forever(&reader);
        }
        close(reader);
        close(ends[1]);
    }
}

static void open_pipes(long count)
{
    static int ends[2];
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (long i = 0; i < count / 2; i++)
        MUST(pipe(ends) == 0);
    start_thread("reader", read_forever, ends);
}

static void start_unguarded(long count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setguardsize(&attributes, 0);
    for (pthread_t thread; count-- > 0;)
        MUST(pthread_create(&thread, &attributes, sleep_on, NULL) == 0);
}

/* Of a copy of this program. */
static void map_views(long count)
{
    struct stat file;
    int own = open("/proc/self/exe", O_RDONLY), copy = memfd_create("code", 0);
    MUST(fstat(own, &file) == 0);
    void *bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, own, 0);
    MUST(write(copy, bytes, file.st_size) == file.st_size);
    while (count-- > 0)
        MUST(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, copy, PAGE) != MAP_FAILED);
}

int main(int argc, char **argv)
{
    const char *thing = argc > 1 ? argv[1] : "";
    long count = argument(argc, argv, 2, 0);
    bool has_mappings = strcmp(thing, "mappings") == 0;
    if (strcmp(thing, "processes") == 0)
        start_chain(count);
    if (strcmp(thing, "descriptors") == 0)
        open_pipes(count);
    if (strcmp(thing, "unguarded") == 0)
        start_unguarded(count);
    if (strcmp(thing, "views") == 0)
        map_views(count);
    for (long i = 0; has_mappings && i < count; i++)
        MUST(mmap(NULL, PAGE, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    start_thread("worker", compute, has_mappings ? &count : NULL);
    serve(NULL);
}
