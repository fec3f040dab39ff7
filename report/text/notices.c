#include "report/text/notices.h"

#include "report/text/text.h"

#define HARM " in thread %s (%d), once. It was not stopped again; --freeze none stops nothing."

static char *describe(const Notice *notice)
{
    switch (notice->kind) {
    case NOTICE_CUT:
        return g_strdup_printf("A stop may have cut short a %s" HARM, notice->call, notice->name,
                               notice->id);
    case NOTICE_INTERRUPTED:
        return notice->call
                   ? g_strdup_printf("A stop may have made %s fail with EINTR" HARM, notice->call,
                                     notice->name, notice->id)
                   : g_strdup_printf("A stop may have made system call %ld fail with EINTR" HARM,
                                     notice->number, notice->name, notice->id);
    case NOTICE_PRIVILEGE_LOST:
        return g_strdup_printf(
            "Process %d started a setuid or setgid program during a stop, so it ran without its "
            "privilege. Use --freeze none, or run stackpause as root.",
            notice->id);
    case NOTICE_LEAK_CHECK:
        return g_strdup("A program with LeakSanitizer is not stopped, or it could report false "
                        "leaks. Start it with ASAN_OPTIONS=detect_leaks=0 for all its stacks.");
    case NOTICE_DENIED:
        return g_strdup_printf(
            "%s could not be read: it is setuid, another user's, or not dumpable. It keeps its "
            "privileges; run stackpause as root to see its stacks.",
            notice->name);
    case NOTICE_STUCK:
        return g_strdup_printf(
            "A read of process %d hung in the kernel, which holds its memory or "
            "its files. That cost 200 ms of pauses, and any stack that needed it.",
            notice->id);
    case NOTICE_BRIEF_THREADS:
        return g_strdup_printf(
            "Process %d starts threads that end before a pause can read them. Their work, about "
            "%ld%% of a core, is missing, and waits for them rank too high. perf can see it.",
            notice->id, notice->number);
    case NOTICE_TOO_MANY_THREADS:
        return g_strdup_printf("Only the first %s threads were sampled.",
                               text_count(notice->number).text);
    case NOTICE_OTHER_BUILD:
        return g_strdup_printf("%s was not used: it belongs to another build of %s.", notice->path,
                               notice->name);
    default:
        return g_strdup_printf("Child processes were left out; %s samples them too.",
                               notice->kind == NOTICE_CHILDREN ? "-c"
                                                               : "leaving out --no-children");
    }
}

void notices_add_note(Catalog *catalog, const Notice *notice)
{
    static const char *const topics[] = {
        [NOTICE_CUT] = "harm",
        [NOTICE_INTERRUPTED] = "harm",
        [NOTICE_PRIVILEGE_LOST] = "harm",
        [NOTICE_LEAK_CHECK] = "leak-check",
        [NOTICE_DENIED] = "denied",
        [NOTICE_STUCK] = "stuck",
        [NOTICE_BRIEF_THREADS] = "brief-threads",
        [NOTICE_TOO_MANY_THREADS] = "limit",
        [NOTICE_CHILDREN] = "children",
        [NOTICE_LAUNCHED_CHILDREN] = "children",
        [NOTICE_OTHER_BUILD] = "debug-file",
    };
    g_autofree char *text = describe(notice);
    catalog_add_note(catalog, topics[notice->kind], text);
}
