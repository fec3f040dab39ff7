#include "cli/replace.h"

#include "cli/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef enum {
    RENAMING_DONE,
    RENAMING_FAILED,
    RENAMING_UNSUITED
} Renaming;

static bool write_at(int fd, off_t offset, const GString *text)
{
    /* On a network file system, only closing a descriptor reports the error. */
    return lseek(fd, offset, SEEK_SET) == offset && stream_write_all(fd, text->str, text->len) &&
           close(dup(fd)) == 0;
}

/* An access control list is an extended attribute. */
static bool make_alike(int new_fd, int old_fd, const struct stat *old)
{
    return fchown(new_fd, old->st_uid, old->st_gid) == 0 &&
           fchmod(new_fd, old->st_mode & ~S_IFMT) == 0 &&
           flistxattr(new_fd, NULL, 0) == flistxattr(old_fd, NULL, 0);
}

/* The better way, since no reader and no crash can find a part. */
static Renaming rename_over(int *fd, const struct stat *old, const char *path, const GString *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(folder, ".stackpause-XXXXXX", NULL);
    int new_fd = old->st_nlink > 1 ? -1 : g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (new_fd < 0)
        return RENAMING_UNSUITED;
    Renaming result = RENAMING_UNSUITED;
    if (make_alike(new_fd, *fd, old)) {
        if (!write_at(new_fd, 0, text))
            result = RENAMING_FAILED;
        else if (rename(draft, path) == 0)
            result = RENAMING_DONE;
    }
    int cause = errno;
    if (result == RENAMING_DONE) {
        close(*fd);
        *fd = new_fd;
    } else {
        close(new_fd);
        unlink(draft);
    }
    errno = cause;
    return result;
}

/* A trial behind the old contents shows that there is room, before any of them is touched. */
static bool overwrite(int fd, const struct stat *old, const GString *text)
{
    if (!old->st_nlink) {
        errno = ENOENT; /* it was removed meanwhile, with its folder */
        return false;
    }
    if (write_at(fd, old->st_size, text))
        return write_at(fd, 0, text) && ftruncate(fd, (off_t)text->len) == 0;
    int cause = errno;
    if (ftruncate(fd, old->st_size) == 0)
        futimens(fd, (struct timespec[]){old->st_atim, old->st_mtim});
    errno = cause;
    return false;
}

bool replace_contents(int *fd, const char *path, const GString *text)
{
    struct stat old;
    if (fstat(*fd, &old) != 0)
        return false;
    /* No signal may end us halfway, the one for ulimit -f included. */
    sigset_t all, before;
    sigfillset(&all);
    signal(SIGXFSZ, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    Renaming renaming = rename_over(fd, &old, path, text);
    bool replaced =
        renaming == RENAMING_UNSUITED ? overwrite(*fd, &old, text) : renaming == RENAMING_DONE;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return replaced;
}
