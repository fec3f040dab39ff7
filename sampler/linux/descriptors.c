#include "sampler/linux/descriptors.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/sockets/unix_socket.h"
#include "symbolize/file_mapping.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

/* Reading one takes about 15 us, and a pause waits meanwhile. */
enum {
    MAX_TABLE_SIZE = 512
};

/* A table that keeps coming out the same is read up to this many times less often, since a server
 * may have one for each of hundreds of processes. */
enum {
    MAX_SLOWDOWN = 32
};

static DescriptorType device_type(unsigned major, unsigned minor)
{
    enum {
        ZERO = 5,
        FULL = 7,
        URANDOM = 9,
        USB_SERIAL_MAJOR = 188
    };
    if (major == MEM_MAJOR && (minor == ZERO || (minor >= FULL && minor <= URANDOM)))
        return DESCRIPTOR_ENDLESS;
    bool is_pty = major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
    return is_pty || major == TTY_MAJOR || major == TTYAUX_MAJOR || major == USB_SERIAL_MAJOR
               ? DESCRIPTOR_TTY
               : DESCRIPTOR_DEVICE;
}

static void identify_file(Task task, const char *name, Descriptor *descriptor)
{
    char path[PROC_PATH_MAX];
    struct statx status;
    procfs_path(path, task, name);
    if (!guard_enter(GUARD_FILES, task.pid))
        return;
    /* From the cache: the file's server may be the very thing that hangs. */
    int failed =
        statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE, &status);
    guard_leave();
    if (failed)
        return;
    descriptor->device = makedev(status.stx_dev_major, status.stx_dev_minor);
    descriptor->inode = status.stx_ino;
    descriptor->size = status.stx_size;
    if (S_ISFIFO(status.stx_mode))
        descriptor->type = DESCRIPTOR_PIPE;
    else if (S_ISCHR(status.stx_mode))
        descriptor->type = device_type(status.stx_rdev_major, status.stx_rdev_minor);
}

Descriptor descriptor_from_link(int fd, char *path)
{
    Descriptor descriptor = {.fd = fd, .path = path};
    if (!path)
        return descriptor;
    if (path[0] == '/') {
        descriptor.type = DESCRIPTOR_FILE;
    } else if (g_str_has_prefix(path, "pipe:[") || g_str_has_prefix(path, "socket:[")) {
        descriptor.type = path[0] == 'p' ? DESCRIPTOR_PIPE : DESCRIPTOR_SOCKET;
        descriptor.inode = strtoull(path + strcspn(path, "[") + 1, NULL, 10);
    } else {
        descriptor.type = DESCRIPTOR_EVENT;
    }
    return descriptor;
}

Descriptor descriptor_read(Task task, int fd)
{
    char name[32];
    g_snprintf(name, sizeof name, "fd/%d", fd);
    Descriptor descriptor = descriptor_from_link(fd, fd < 0 ? NULL : procfs_read_link(task, name));
    if (descriptor.type == DESCRIPTOR_FILE)
        identify_file(task, name, &descriptor);
    return descriptor;
}

bool descriptor_read_info(Task task, int fd, char *text, size_t size)
{
    char name[32];
    g_snprintf(name, sizeof name, "fdinfo/%d", fd);
    return procfs_read(task, name, NULL, text, size);
}

void descriptor_read_mode(Task task, Descriptor *descriptor)
{
    char info[128];
    descriptor_read_info(task, descriptor->fd, info, sizeof info);
    uint64_t flags = procfs_field(info, "flags:", 8, O_RDWR);
    descriptor->reading = (flags & O_ACCMODE) != O_WRONLY;
    descriptor->writing = (flags & O_ACCMODE) != O_RDONLY;
    descriptor->blocking = !(flags & O_NONBLOCK);
}

/* Through a copy of the descriptor, since opening a serial port again acts on the device. */
unsigned descriptor_least_read(Task task, const Descriptor *descriptor, bool *is_timed)
{
    *is_timed = false;
    if (descriptor->type != DESCRIPTOR_TTY || !guard_enter(GUARD_FILES, task.pid))
        return 1;
    struct termios settings;
    int process = (int)syscall(SYS_pidfd_open, task.pid, 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, descriptor->fd, 0);
    bool is_raw = tcgetattr(copy, &settings) == 0 && !(settings.c_lflag & ICANON);
    if (copy >= 0)
        close(copy);
    if (process >= 0)
        close(process);
    guard_leave();
    *is_timed = is_raw && settings.c_cc[VTIME];
    return is_raw ? settings.c_cc[VMIN] : 1;
}

/* Through an opening of our own. Only a write lease would feel that, and /proc shows those. The
 * alternative, /proc/locks, holds up every file lock on the machine for milliseconds. */
int descriptor_find_locker(Task task, const Descriptor *file, short type, int64_t first,
                           int64_t length)
{
    char name[32], path[PROC_PATH_MAX], info[1024];
    g_auto(Descriptor) now = descriptor_read(task, file->fd);
    if (now.inode != file->inode || now.device != file->device ||
        !descriptor_read_info(task, file->fd, info, sizeof info) || strstr(info, "LEASE") ||
        !guard_enter(GUARD_FILES, task.pid))
        return -1;
    g_snprintf(name, sizeof name, "fd/%d", file->fd);
    procfs_path(path, task, name);
    struct flock lock = {.l_type = type, .l_start = first, .l_len = length};
    int fd = file_open_regular(NULL, path);
    bool is_held = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    guard_leave();
    return is_held ? MAX(lock.l_pid, 0) : -1;
}

/* A copy of the descriptor would tell more, but moves the socket to our network class, and keeps it
 * in the target's epoll sets after the target has closed it. */
char *descriptor_read_protocol_name(Task task, const Descriptor *descriptor)
{
    char name[32], path[PROC_PATH_MAX], protocol[32] = "";
    g_snprintf(name, sizeof name, "fd/%d", descriptor->fd);
    procfs_path(path, task, name);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return g_strdup(protocol);
}

Protocol descriptor_read_protocol(Task task, const Descriptor *descriptor)
{
    UnixSocket socket;
    g_autofree char *protocol = descriptor_read_protocol_name(task, descriptor);
    if (strstr(protocol, "TCP"))
        return PROTOCOL_TCP;
    /* Before Linux 5.15, all Unix sockets have one name. */
    bool is_stream = strcmp(protocol, "UNIX") == 0
                         ? (unix_socket_read(task, descriptor->inode, &socket) ||
                            unix_socket_read_listed(task, descriptor->inode, &socket)) &&
                               socket.is_stream
                         : strcmp(protocol, "UNIX-STREAM") == 0;
    return is_stream ? PROTOCOL_UNIX_STREAM : PROTOCOL_OTHER;
}

/* Files come and go all the time, and only their presence matters. */
static uint64_t digest_streams(const GArray *descriptors)
{
    uint64_t digest = 0;
    for (guint i = 0; i < descriptors->len; i++) {
        const Descriptor *each = &g_array_index(descriptors, Descriptor, i);
        if (each->type == DESCRIPTOR_PIPE || each->type == DESCRIPTOR_SOCKET)
            digest = digest * 31 + each->inode * 2 + each->blocking;
    }
    return digest;
}

void descriptor_table_update(DescriptorTable *table, Task task)
{
    int64_t began_ns = clock_now();
    if (table->descriptors && (!table->outdated || began_ns < table->next_read_ns))
        return;
    char path[PROC_PATH_MAX];
    procfs_path(path, task, "fd");
    g_autoptr(GArray) numbers = procfs_list_numbers(task.pid, path, MAX_TABLE_SIZE);
    GArray *descriptors = descriptors_new();
    for (guint i = 0; numbers && i < numbers->len; i++) {
        Descriptor descriptor = descriptor_read(task, g_array_index(numbers, int, i));
        /* An epoll's fdinfo lists its whole set. */
        if (descriptor.type != DESCRIPTOR_EVENT)
            descriptor_read_mode(task, &descriptor);
        g_array_append_val(descriptors, descriptor);
    }
    bool same =
        table->descriptors && digest_streams(table->descriptors) == digest_streams(descriptors);
    int slowdown = same ? MIN(2 * table->slowdown, MAX_SLOWDOWN) : 1;
    descriptor_table_clear(table);
    table->slowdown = slowdown;
    table->descriptors = descriptors;
    table->partial = descriptors->len == MAX_TABLE_SIZE;
    table->next_read_ns = clock_ration_to(began_ns, slowdown * USUAL_RATION);
}

void descriptor_table_clear(DescriptorTable *table)
{
    g_clear_pointer(&table->descriptors, g_array_unref);
    *table = (DescriptorTable){0};
}
