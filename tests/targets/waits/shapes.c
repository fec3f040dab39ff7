/* Programs whose limit is known, and can be removed. Usage: shapes SHAPE ITEMS MICROSECONDS...
 *
 *   pipeline  three threads joined by short queues; each number is a stage's time for an item
 *   pool      four threads: the time outside a lock, the time inside, and 0 to leave it unlocked
 *   rounds    four threads that are started and joined in each round: the time of each
 *   filter    a process that takes that long for each block between its input and output
 *   source    the same, with no input
 *
 * A negative time is spent running, and a positive one asleep. With 0 items it runs until it is
 * ended. */
#include "tests/targets/target.h"

#include <limits.h>

enum {
    QUEUE_LENGTH = 4,
    WORKERS = 4,
    BLOCK = 1 << 16
};

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    int length;
} Queue;

static Queue queues[2];
static pthread_mutex_t ledger_mutex;
static long items, times[WORKERS];

/* A macro, so that the time is its caller's own. Running is counted on the thread's CPU clock. */
#define WORK(microseconds)                                                                         \
    do {                                                                                           \
        int64_t end_ns = cpu_ns() - (microseconds)*MICROSECOND;                                    \
        if ((microseconds) > 0)                                                                    \
            usleep(microseconds);                                                                  \
        while ((microseconds) < 0 && cpu_ns() < end_ns)                                            \
            for (volatile int turn = 0; turn < 20000; turn++)                                      \
                continue;                                                                          \
        KEEP_FRAME();                                                                              \
    } while (0)

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

NOINLINE static void change_queue(Queue *queue, int change)
{
    pthread_mutex_lock(&queue->mutex);
    while (queue->length + change < 0 || queue->length + change > QUEUE_LENGTH)
        pthread_cond_wait(&queue->changed, &queue->mutex);
    queue->length += change;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
}

static void *decode(void *unused)
{
    for (long i = 0; i < items; i++) {
        WORK(times[0]);
        change_queue(&queues[0], 1);
    }
    return unused;
}

static void *resize(void *unused)
{
    for (long i = 0; i < items; i++) {
        change_queue(&queues[0], -1);
        WORK(times[1]);
        change_queue(&queues[1], 1);
    }
    return unused;
}

static void *encode(void *unused)
{
    for (long i = 0; i < items; i++) {
        change_queue(&queues[1], -1);
        WORK(times[2]);
    }
    return unused;
}

NOINLINE static void post_entry(void)
{
    WORK(times[1]);
}

static void *clerk(void *unused)
{
    for (long i = 0; i < items; i++) {
        WORK(times[0]);
        if (times[2])
            pthread_mutex_lock(&ledger_mutex);
        post_entry();
        if (times[2])
            pthread_mutex_unlock(&ledger_mutex);
    }
    return unused;
}

static void *solve_part(void *time)
{
    WORK(*(long *)time);
    return NULL;
}

static void run_threads(const char *shape)
{
    static const char *const stage_names[] = {"decoder", "resizer", "encoder"};
    static const char *const part_names[] = {"part-0", "part-1", "part-2", "part-3"};
    static void *(*const stages[])(void *) = {decode, resize, encode};
    pthread_t threads[WORKERS];
    int count = strcmp(shape, "pipeline") == 0 ? 3 : WORKERS;
    for (int i = 0; i < count; i++)
        threads[i] = count == 3 ? start_thread(stage_names[i], stages[i], NULL)
                     : strcmp(shape, "pool") == 0
                         ? start_thread("clerk", clerk, NULL)
                         : start_thread(part_names[i], solve_part, times + i);
    if (items == LONG_MAX)
        serve(NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

NOINLINE static void pass_blocks(int has_input)
{
    static char block[BLOCK];
    for (long i = 0; i < items; i++) {
        MUST(!has_input || fread(block, BLOCK, 1, stdin));
        WORK(times[0]);
        MUST(fwrite(block, BLOCK, 1, stdout));
    }
}

int main(int argc, char **argv)
{
    items = argument(argc, argv, 2, 0) ?: LONG_MAX;
    for (int i = 0; i < WORKERS; i++)
        times[i] = argument(argc, argv, 3 + i, 0);
    if (strcmp(argv[1], "filter") == 0 || strcmp(argv[1], "source") == 0) {
        pass_blocks(argv[1][0] == 'f');
        return 0;
    }
    for (long round = strcmp(argv[1], "rounds") == 0 ? items : 1; round > 0; round--)
        run_threads(argv[1]);
    return 0;
}
