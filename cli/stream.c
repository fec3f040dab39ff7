#include "cli/stream.h"

#include "cli/front.h"
#include "sampler/linux/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

/* Short beside the beat at which the main thread supervises the pauses. */
enum {
    TRY_MS = 10
};

static atomic_int reasons_to_hurry;

void stream_reserve_standard(void)
{
    /* A result must not vanish in silence, so standard output stays unwritable. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDERR_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    }
}

void stream_hurry(int reasons)
{
    reasons_to_hurry += reasons;
}

static void interrupt_write(int number)
{
    (void)number;
}

/* O_NONBLOCK would change the stream for everybody who shares it, the launched command too. */
static ssize_t write_briefly(int fd, const char *bytes, size_t size)
{
    static GMutex timer;
    const struct timeval beat = {.tv_usec = TRY_MS * G_TIME_SPAN_MILLISECOND};
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, SIGALRM);
    g_mutex_lock(&timer);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_write}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    setitimer(ITIMER_REAL, &(struct itimerval){beat, beat}, NULL);
    ssize_t written = write(fd, bytes, size);
    int cause = errno;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    g_mutex_unlock(&timer);
    errno = cause;
    return written;
}

static bool has_front(void)
{
    return front_pid() != getpid();
}

/* A descriptor that can never be written has no room either, and must get its error. */
static bool is_full(int fd, int wait_ms)
{
    return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY &&
           poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, wait_ms) == 0;
}

static ssize_t write_within(int fd, const char *bytes, size_t size, int wait_ms)
{
    struct stat file;
    if (is_full(fd, has_front() ? wait_ms : -1))
        return 0;
    bool may_stall = has_front() && fstat(fd, &file) == 0 && !S_ISREG(file.st_mode);
    ssize_t written = may_stall ? write_briefly(fd, bytes, size) : write(fd, bytes, size);
    return written < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : written;
}

ssize_t stream_write_some(int fd, const char *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t written = 1; written && done < size; done += written) {
        if ((written = write_within(fd, bytes + done, size - done, 0)) < 0)
            return -1;
    }
    return (ssize_t)done;
}

/* Messages often share the pipe that has stalled, and each would wait again. */
static bool has_outlasted_patience(int fd, int64_t stalled_ns)
{
    static _Atomic ino_t given_up;
    struct stat file;
    if (fstat(fd, &file) != 0 ||
        (file.st_ino != given_up && stalled_ns < STREAM_PATIENCE_SECONDS * NS_PER_SECOND))
        return false;
    given_up = file.st_ino;
    errno = ETIMEDOUT;
    return true;
}

bool stream_write_all(int fd, const char *bytes, size_t size)
{
    for (int64_t since_ns = clock_now(); size;) {
        ssize_t written = write_within(fd, bytes, size, 10 * TRY_MS);
        if (written < 0)
            return false;
        if (written || reasons_to_hurry <= 0)
            since_ns = clock_now();
        else if (has_outlasted_patience(fd, clock_now() - since_ns))
            return false;
        bytes += written;
        size -= written;
    }
    return true;
}
