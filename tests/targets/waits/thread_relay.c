/* The main thread exits. Each other one runs generated code, starts the next, and ends.
 * Usage: thread_relay THREADS MICROSECONDS_EACH */
#include "tests/targets/target.h"

#include <sys/mman.h>

static void (*count_down)(long);
static long threads_left, each_us;
static char map_path[64];

static void *run(void *unused)
{
    for (int64_t end_ns = now_ns() + each_us * MICROSECOND; now_ns() < end_ns;)
        count_down(20000);
    if (--threads_left == 0)
        _exit(unlink(map_path) != 0);
    pthread_t next;
    MUST(pthread_create(&next, NULL, run, NULL) == 0);
    pthread_detach(pthread_self());
    return unused;
}

int main(int argc, char **argv)
{
#ifdef __aarch64__
    static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0}; /* subs x0; b.ne; ret */
#else
    static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; /* dec rdi; jnz; ret */
#endif
    threads_left = argument(argc, argv, 1, 1);
    each_us = argument(argc, argv, 2, 0);
    void *code = mmap(NULL, sizeof loop, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    count_down = memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, (char *)code + sizeof loop);
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(map_path, "w");
    MUST(map && fprintf(map, "%lx %zx count_down\n", (unsigned long)code, sizeof loop) > 0 &&
         fclose(map) == 0);
    start_thread("runner", run, NULL);
    pthread_exit(NULL);
}
