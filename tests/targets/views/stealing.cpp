/* Two parallel loops whose tasks TBB's workers steal from each other, beside a thread that spins
 * on a lock in funcA's name. It answers with the seconds in each loop's bodies. */
#include <atomic>
#include <chrono>
#include <cstdio>
#include <pthread.h>
#include <thread>
#include <unistd.h>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

using Clock = std::chrono::steady_clock;

static std::atomic<long> a_ns, b_ns;
static pthread_spinlock_t held;

static inline void compute(int rounds, std::atomic<long> &total_ns)
{
    Clock::time_point start = Clock::now();
    for (int i = 0; i < rounds; i++)
        __asm__ volatile("");
    total_ns += std::chrono::nanoseconds(Clock::now() - start).count();
}

__attribute__((noinline)) static void funcB()
{
    tbb::parallel_for(0, 16, [](int) { compute(150000, b_ns); });
}

/* Its tasks call funcB too, so that an outer frame can name the wrong function. */
__attribute__((noinline)) static void funcA()
{
    tbb::parallel_for(0, 64, [](int task) {
        compute(600000, a_ns);
        if (task % 16 == 0)
            funcB();
    });
}

__attribute__((noinline)) static void funcA_await_peer()
{
    pthread_spin_lock(&held);
    __asm__ volatile("");
}

static void run_loops()
{
    for (;;) {
        tbb::task_group group;
        group.run([] { funcA(); });
        group.run([] { funcB(); });
        group.wait();
    }
}

int main()
{
    const int threads = 3;
    tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    tbb::task_arena arena(threads);
    pthread_spin_init(&held, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&held);
    std::thread([] { funcA_await_peer(); }).detach();
    std::thread([&arena] { arena.execute(run_loops); }).detach();
    std::puts("ready");
    for (char question[16];
         std::fflush(stdout) == 0 && std::fgets(question, sizeof question, stdin);)
        std::printf("{\"funcA\": %ld, \"funcB\": %ld}\n", a_ns.load(), b_ns.load());
    _exit(0);
}
