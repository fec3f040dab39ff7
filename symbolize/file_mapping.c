#include "symbolize/file_mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Guards are reused and never unlinked, so that the handler can walk them without a lock. */
struct MappingGuard {
    MappingGuard *next;
    void *_Atomic start;
    atomic_size_t size; /* 0 while unused */
};

static MappingGuard *_Atomic guards;
static GMutex guards_lock;
static struct sigaction previous_action;
static size_t page_size;

static bool is_guarded(const void *address)
{
    for (MappingGuard *guard = guards; guard; guard = guard->next) {
        size_t size = guard->size;
        if ((uintptr_t)address - (uintptr_t)guard->start < size)
            return true;
    }
    return false;
}

static bool replace_page_with_zeros(char *address)
{
    char *page = address - (uintptr_t)address % page_size;
    return mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

static void handle_bus_error(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    int saved_errno = errno;
    bool is_fault = info->si_code > 0;
    if (!is_fault || !is_guarded(info->si_addr) || !replace_page_with_zeros(info->si_addr)) {
        sigaction(number, &previous_action, NULL);
        if (!is_fault) /* a fault repeats by itself */
            raise(number);
    }
    errno = saved_errno;
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &previous_action);
}

MappingGuard *mapping_guard_new(const void *start, size_t size)
{
    g_mutex_lock(&guards_lock);
    if (!guards)
        install_handler();
    MappingGuard *guard = guards;
    while (guard && guard->size)
        guard = guard->next;
    if (!guard) {
        guard = g_new0(MappingGuard, 1);
        guard->next = guards;
        guards = guard;
    }
    guard->start = (void *)start;
    guard->size = MAX(size, 1);
    g_mutex_unlock(&guards_lock);
    return guard;
}

void mapping_guard_free(MappingGuard *guard)
{
    guard->size = 0;
}

static void unmap(void *data)
{
    MappingGuard *guard = data;
    void *start = guard->start;
    size_t size = guard->size;
    mapping_guard_free(guard);
    munmap(start, size);
}

GBytes *file_mapping_new(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size <= 0)
        return NULL;
    size_t size = (size_t)status.st_size;
    /* Reading past the end gives zeros, which ends a string that the file leaves open. */
    size_t padded_size = size + 1;
    void *start = mmap(NULL, padded_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    return g_bytes_new_with_free_func(start, size, unmap, mapping_guard_new(start, padded_size));
}

/* An absolute symbolic link inside a container must be followed inside it too. */
static int resolve_in_root(const char *root, const char *path)
{
    int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    if (fd < 0 && errno != ENOENT) /* before Linux 5.6, or under a seccomp filter */
        fd = openat(root_fd, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    close(root_fd);
    return fd;
}

int file_open_regular(const char *root, const char *path)
{
    int handle = root ? resolve_in_root(root, path) : open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return -1;
    int fd = -1;
    struct stat status;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
        fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    close(handle);
    return fd;
}
