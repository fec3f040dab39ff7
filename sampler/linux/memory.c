#include "sampler/linux/memory.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/errand.h"
#include "sampler/linux/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    RANGES_PER_CALL = 256,
    MOST_VOUCHED = 128 << 10
};

/* A read that takes this much longer than copying at 1 GB/s has waited for something. */
#define SLOW_NS (2 * NS_PER_MS)

typedef struct {
    Task task;
    size_t size;
    size_t count;
    MemoryRange ranges[RANGES_PER_CALL];
} Request;

typedef struct {
    size_t size;
    int error;
    uint8_t bytes[];
} Reply;

/* A sandbox, or a kernel without CONFIG_CROSS_MEMORY_ATTACH, may lack process_vm_readv. */
static atomic_bool has_only_proc;

static int open_memory(Task task, int mode)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, task, "mem");
    return open(path, mode | O_CLOEXEC);
}

/* Slower than process_vm_readv for many ranges, but it does not wait for a userfaultfd's pages. */
static size_t copy_through_proc(const Request *request, uint8_t *bytes)
{
    size_t done = 0;
    int fd = open_memory(request->task, O_RDONLY);
    for (size_t i = 0; fd >= 0 && i < request->count; i++) {
        const MemoryRange *range = &request->ranges[i];
        ssize_t length = pread(fd, bytes + done, range->size, (off_t)range->address);
        done += MAX(length, 0);
        if (length != (ssize_t)range->size)
            break;
    }
    if (fd >= 0)
        close(fd);
    errno = fd >= 0 ? EFAULT : errno == EACCES ? EPERM : ESRCH;
    return done;
}

static void *read_through_proc(const void *arguments)
{
    const Request *request = arguments;
    Reply *reply = g_malloc(sizeof *reply + request->size);
    reply->size = copy_through_proc(request, reply->bytes);
    reply->error = errno;
    return reply;
}

static size_t read_by_errand(const Request *request, void *buffer)
{
    g_autofree Reply *reply = errand_run(request->task.pid, request->ranges[0].address,
                                         read_through_proc, request, sizeof *request);
    if (!reply)
        return 0;
    memcpy(buffer, reply->bytes, reply->size);
    errno = reply->error;
    return reply->size;
}

static long count_own_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Asking costs a third of a small read, and we seldom sleep within a run of those. */
static long recall_own_sleeps(int64_t now_ns)
{
    static _Thread_local int64_t counted_ns;
    static _Thread_local long sleeps;
    if (now_ns - counted_ns > SLOW_NS / 10) {
        counted_ns = now_ns;
        sleeps = count_own_sleeps();
    }
    return sleeps;
}

static size_t read_directly(const Request *request, void *buffer)
{
    struct iovec local = {buffer, request->size}, remote[RANGES_PER_CALL];
    for (size_t i = 0; i < request->count; i++)
        remote[i] =
            (struct iovec){GSIZE_TO_POINTER(request->ranges[i].address), request->ranges[i].size};
    int64_t began_ns = clock_now();
    long sleeps = recall_own_sleeps(began_ns);
    if (!guard_enter(GUARD_MEMORY, request->task.pid))
        return 0;
    /* By tid, since a leader that has exited has no memory. */
    ssize_t length =
        has_only_proc ? (ssize_t)copy_through_proc(request, buffer)
                      : process_vm_readv(request->task.tid, &local, 1, remote, request->count, 0);
    guard_leave();
    /* To lose the CPU says nothing of the target. */
    if (clock_now() - began_ns > SLOW_NS + (int64_t)request->size && count_own_sleeps() != sleeps)
        errand_note_slow(request->task.pid);
    return MAX(length, 0);
}

/* Set by the pause thread, and used by the tracing thread while that one waits for it. */
static struct {
    _Atomic int tid;
    MemoryRange range;
} vouched;

bool memory_vouch(Task task, MemoryRange range)
{
    uint8_t bytes[MOST_VOUCHED];
    vouched.tid = 0;
    if (!range.size || range.size > sizeof bytes || errand_is_needed(task.pid) ||
        memory_read(task, range.address, bytes, range.size) != range.size)
        return false;
    vouched.tid = task.tid;
    vouched.range = range;
    return true;
}

static bool is_vouched(const Request *request)
{
    uint64_t into = request->ranges[0].address - vouched.range.address;
    return request->task.tid == vouched.tid && request->count == 1 && into < vouched.range.size &&
           request->size <= vouched.range.size - into;
}

size_t memory_read_ranges(Task task, const MemoryRange *ranges, size_t count, void *buffer)
{
    size_t done = 0;
    for (size_t first = 0; first < count; first += RANGES_PER_CALL) {
        Request request;
        request.task = task;
        request.size = 0;
        request.count = MIN(count - first, RANGES_PER_CALL);
        for (size_t i = 0; i < request.count; i++)
            request.size += (request.ranges[i] = ranges[first + i]).size;
        size_t length = !is_vouched(&request) && errand_is_needed(task.pid)
                            ? read_by_errand(&request, (char *)buffer + done)
                            : read_directly(&request, (char *)buffer + done);
        done += length;
        if (length != request.size)
            break;
    }
    return done;
}

size_t memory_read(Task task, uint64_t address, void *buffer, size_t size)
{
    return memory_read_ranges(task, &(MemoryRange){address, size}, size > 0, buffer);
}

static size_t read_for(const void *task, uint64_t address, void *buffer, size_t size)
{
    return memory_read(*(const Task *)task, address, buffer, size);
}

MemoryReader memory_reader(const Task *task)
{
    return (MemoryReader){read_for, task};
}

void memory_probe(Task task)
{
    char byte;
    read_by_errand(&(Request){task, 1, 1, {{0, 1}}}, &byte);
}

static void *read_file(const void *path)
{
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* One block: the pointers, and then the text. */
static void *read_arguments(const void *path)
{
    g_autofree char *text = NULL;
    gsize size = 0, count = 0;
    if (!g_file_get_contents(path, &text, &size, NULL) || !size)
        return NULL;
    for (gsize at = 0; at < size; at += strlen(text + at) + 1)
        count++;
    char **arguments = g_malloc0((count + 1) * sizeof *arguments + size + 1);
    char *copy = memcpy(arguments + count + 1, text, size);
    for (gsize i = 0; i < count; copy += strlen(copy) + 1)
        arguments[i++] = copy;
    return arguments;
}

static void *read_under_lock(Task task, const char *name, ErrandFunc read)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, task, name);
    if (errand_is_needed(task.pid))
        return errand_run(task.pid, g_str_hash(name), read, path, sizeof path);
    if (!guard_enter(GUARD_MEMORY, task.pid))
        return NULL;
    void *result = read(path);
    guard_leave();
    return result;
}

char *memory_read_file(Task task, const char *name)
{
    return read_under_lock(task, name, read_file);
}

const char **memory_read_arguments(Task task)
{
    return read_under_lock(task, "cmdline", read_arguments);
}

static void *ask_for_robust_list(const void *task)
{
    uint64_t head = 0;
    syscall(SYS_get_robust_list, ((const Task *)task)->tid, &head, &(size_t){0});
    return g_memdup2(&head, sizeof head);
}

/* The kernel may wait for an exec to end. */
uint64_t memory_find_robust_list(Task task)
{
    g_autofree uint64_t *head = NULL;
    if (errand_is_needed(task.pid)) {
        head = errand_run(task.pid, SYS_get_robust_list, ask_for_robust_list, &task, sizeof task);
    } else if (guard_enter(GUARD_MEMORY, task.pid)) {
        head = ask_for_robust_list(&task);
        guard_leave();
    }
    return head ? *head : 0;
}

bool memory_write(Task task, uint64_t address, const void *bytes, size_t size)
{
    struct iovec local = {(void *)bytes, size}, remote = {GSIZE_TO_POINTER(address), size};
    if (!has_only_proc)
        return process_vm_writev(task.tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
    int fd = open_memory(task, O_WRONLY);
    bool is_written = fd >= 0 && pwrite(fd, bytes, size, (off_t)address) == (ssize_t)size;
    if (fd >= 0)
        close(fd);
    return is_written;
}

bool memory_choose_way(void)
{
    uint8_t byte = 0;
    struct iovec own = {&byte, 1};
    has_only_proc = process_vm_readv(getpid(), &own, 1, &own, 1, 0) != 1;
    int cause = errno;
    Request request = {{getpid(), getpid()}, 1, 1, {{(uintptr_t)&byte, 1}}};
    bool works = !has_only_proc || copy_through_proc(&request, &byte) == 1;
    errno = cause;
    return works;
}
