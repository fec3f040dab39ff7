/* A thread waits on each of the C++ library's primitives. The main thread holds every lock. */
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <sys/prctl.h>
#include <thread>

static std::mutex state_mu;
static std::mutex jobs_mu;
static std::shared_mutex table_mu;
static std::condition_variable jobs_ready;
static int serve();

static int configuration()
{
    static const int value = serve(); /* line: initialiser */
    return value;
}

template <typename Body> static std::thread *start(const char *name, Body body)
{
    return new std::thread([=] {
        prctl(PR_SET_NAME, name);
        body();
        std::abort();
    });
}

static int serve()
{
    std::thread *first = start("mutex", [] {
        const std::lock_guard<std::mutex> guard(state_mu); /* line: mutex */
    });
    start("shared", [] {
        const std::shared_lock<std::shared_mutex> guard(table_mu); /* line: shared */
    });
    start("condvar", [] {
        std::unique_lock<std::mutex> guard(jobs_mu);
        jobs_ready.wait(guard, [] { return false; }); /* line: condvar */
    });
    start("future", [] {
        std::promise<void> promise;
        promise.get_future().get(); /* line: future */
    });
    start("sleeper", [] {
        std::this_thread::sleep_for(std::chrono::hours(1)); /* line: sleeper */
    });
    start("joiner", [=] {
        first->join(); /* line: joiner */
    });
    start("initialiser", configuration);
    std::puts("ready");
    std::fflush(stdout);
    std::_Exit(std::getchar());
}

int main()
{
    state_mu.lock();
    table_mu.lock();
    return configuration();
}
