/* A framework with its own locks and queues, which no built-in rule knows. */
#include "tests/targets/waits/waiter.h"

#include <semaphore.h>

static sem_t latch, reply, jobs;

static NOINLINE void fw_block(sem_t *semaphore)
{
    FOREVER(sem_wait(semaphore));
}

static NOINLINE void fw_latch_acquire(void)
{
    fw_block(&latch);
}

static NOINLINE void fw_lease_acquire(void)
{
    FOREVER((int)sleep(3600));
}

static NOINLINE void fw_rpc(void)
{
    fw_block(&reply);
}

static NOINLINE void fw_next_job(void)
{
    fw_block(&jobs);
}

static NOINLINE void fw_spin(void)
{
    for (;;)
        KEEP_FRAME();
}

static NOINLINE void vm_call(void)
{
    fw_rpc();
}

WAITER(latcher)
{
    fw_latch_acquire(); /* line: latcher */
}

WAITER(leaser)
{
    fw_lease_acquire(); /* line: leaser */
}

WAITER(caller)
{
    vm_call(); /* line: caller */
}

WAITER(worker)
{
    fw_next_job(); /* line: worker */
}

WAITER(spinner)
{
    fw_spin(); /* line: spinner */
}

int main(int argc, char **argv)
{
    MUST(sem_init(&latch, 0, 0) == 0 && sem_init(&reply, 0, 0) == 0 && sem_init(&jobs, 0, 0) == 0);
    START(latcher), START(leaser), START(caller), START(worker);
    if (argument(argc, argv, 1, 0))
        START(spinner);
    serve(NULL);
}
