/* TBB's worker has run a task and has no more, and two threads wait for locks of TBB's. */
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/rw_mutex.h>
#include <sys/prctl.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <thread>

static tbb::mutex state_mu;
static tbb::rw_mutex table_mu;
static std::atomic<bool> has_worked;

int main()
{
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
    tbb::task_arena arena(2);
    arena.enqueue([] {
        prctl(PR_SET_NAME, "worker");
        has_worked = true;
    });
    while (!has_worked)
        std::this_thread::yield();
    state_mu.lock();
    std::thread([] {
        prctl(PR_SET_NAME, "mutex");
        state_mu.lock(); /* line: mutex */
        std::abort();
    }).detach();
    table_mu.lock();
    std::thread([] {
        prctl(PR_SET_NAME, "reader");
        table_mu.lock_shared(); /* line: reader */
        std::abort();
    }).detach();
    std::puts("ready");
    std::fflush(stdout);
    std::_Exit(std::getchar());
}
