/* Syncs many small files in data/sessions, and one in data/audit, which is slower than any of them.
 * Usage: storm FOLDER. Answers with the nanoseconds that it has spent on each. */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

enum {
    SESSIONS = 400,
    SESSIONS_PER_AUDIT = 9
};

static _Atomic int64_t sessions_ns, audit_ns;

static NOINLINE int64_t save(const char *path)
{
    int64_t began_ns = now_ns();
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    MUST(fd >= 0 && write(fd, &began_ns, sizeof began_ns) > 0 && fsync(fd) == 0 && close(fd) == 0);
    return now_ns() - began_ns;
}

/* Each session goes by three names. */
static void *work(void *folder)
{
    char path[PATH_MAX];
    const char *starts[] = {"data/sessions", "link/../sessions", folder};
    for (unsigned i = 0;; i++) {
        snprintf(path, sizeof path, "%s%s/%u", starts[i % 3], i % 3 == 2 ? "/data/sessions" : "",
                 i % SESSIONS);
        sessions_ns += save(path);
        if (i % SESSIONS_PER_AUDIT == 0)
            audit_ns += save("data/audit/audit.log");
    }
    return NULL;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"sessions\": %" PRId64 ", \"audit\": %" PRId64 "}", sessions_ns, audit_ns);
}

int main(int argc, char **argv)
{
    MUST(argc == 2 && chdir(argv[1]) == 0 && mkdir("data", 0700) == 0);
    MUST(mkdir("data/sessions", 0700) == 0 && mkdir("data/audit", 0700) == 0);
    MUST(symlink("data/audit", "link") == 0);
    start_thread("saver", work, argv[1]);
    serve(answer);
}
