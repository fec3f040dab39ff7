// Waits on Abseil's primitives.
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <cstdio>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

static absl::Mutex state_mu, queue_mu;
static absl::CondVar jobs_ready;
static absl::Notification done;
static bool never;

template <typename Body> static void start(const char *name, Body body)
{
    std::thread([=] {
        prctl(PR_SET_NAME, name);
        body();
        _exit(1);
    }).detach();
}

int main()
{
    absl::MutexLock held(&state_mu);
    for (const char *name : {"writer", "other_writer"})
        start(name, [] { absl::MutexLock lock(&state_mu); });       // line: writer
    start("reader", [] { absl::ReaderMutexLock lock(&state_mu); }); // line: reader
    start("notified", [] { done.WaitForNotification(); });          // line: notified
    start("condvar", [] {
        absl::MutexLock lock(&queue_mu);
        jobs_ready.Wait(&queue_mu); // line: condvar
    });
    start("awaiter", [] {
        absl::MutexLock lock(&queue_mu);
        queue_mu.Await(absl::Condition(&never)); // line: awaiter
    });
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    _exit(0);
}
