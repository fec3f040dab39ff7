/* Has the kernel start two threads for io_uring: one polls for requests, and one has done its job.
 */
#include "tests/targets/target.h"

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static void submit_one(struct io_uring_params parameters, uint8_t flags)
{
    int ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);
    MUST(ring >= 0);
    const int both = PROT_READ | PROT_WRITE;
    char *queue = mmap(NULL, 4096, both, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, 4096, both, MAP_SHARED, ring, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_NOP, .flags = flags};
    atomic_fetch_add((atomic_uint *)(queue + parameters.sq_off.tail), 1);
    MUST(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP,
                 NULL, 0) >= 0);
}

int main(void)
{
    submit_one((struct io_uring_params){0}, IOSQE_ASYNC);
    submit_one((struct io_uring_params){.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 600000}, 0);
    serve(NULL);
}
