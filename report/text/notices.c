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
    case NOTICE_32_BIT:
        return g_strdup("32-bit programs are not supported on this processor: their threads are "
                        "not stopped, and have no stacks and no kinds of wait.");
    case NOTICE_DENIED:
        return g_strdup_printf(
            "%s could not be read: it is setuid, another user's, or not dumpable. It keeps its "
            "privileges; run stackpause as root to see its stacks.",
            notice->name);
    case NOTICE_STUCK:
        return g_strdup_printf(
            "A read of process %d hung in the kernel, which holds its memory or "
            "its files. That cost 200 ms of pauses, and any stack that needed it. Look for "
            "its threads in state D.",
            notice->id);
    case NOTICE_TOO_MANY_THREADS:
        return g_strdup_printf("Only the first %s threads were sampled, which is the limit. Sample "
                               "fewer processes at a time.",
                               text_count(notice->number).text);
    case NOTICE_OTHER_BUILD:
        return g_strdup_printf(
            "%s was not used: it belongs to another build of %s. Give --debug-dir "
            "the debug file of the build that is running.",
            notice->path, notice->name);
    case NOTICE_UNSAMPLED_PEER: {
        bool is_plain =
            !notice->name[strspn(notice->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")];
        g_autofree char *word = is_plain ? g_strdup(notice->name) : g_shell_quote(notice->name);
        return g_strdup_printf("%s leads to %s, which is not sampled. To follow the wait there, "
                               "add -p %s.",
                               notice->path, notice->name, word);
    }
    case NOTICE_UNKNOWN_RUNTIME:
        return g_strdup_printf("This version of stackpause cannot read %s, so its stacks have only "
                               "native frames.",
                               notice->name);
    case NOTICE_FOREIGN_RUNTIME:
        return g_strdup_printf("%s does not keep its threads as its version is known to, so its "
                               "stacks have only native frames.",
                               notice->name);
    case NOTICE_UNSTOPPED_RUNTIME:
        return g_strdup_printf("Running threads of %s that were not stopped have only native "
                               "frames: perf does not record the language's own.",
                               notice->name);
    case NOTICE_UNSEEN_TASKS:
        return g_strdup("A virtual thread is seen only while it is on a carrier. Parked ones, and "
                        "so most of their waits, are not.");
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
        [NOTICE_32_BIT] = "processor",
        [NOTICE_DENIED] = "denied",
        [NOTICE_STUCK] = "stuck",
        [NOTICE_TOO_MANY_THREADS] = "limit",
        [NOTICE_CHILDREN] = "children",
        [NOTICE_LAUNCHED_CHILDREN] = "children",
        [NOTICE_OTHER_BUILD] = "debug-file",
        [NOTICE_UNSAMPLED_PEER] = "peer",
        [NOTICE_UNKNOWN_RUNTIME] = "interpreter",
        [NOTICE_FOREIGN_RUNTIME] = "interpreter",
        [NOTICE_UNSTOPPED_RUNTIME] = "interpreter",
        [NOTICE_UNSEEN_TASKS] = "virtual-threads",
    };
    g_autofree char *text = describe(notice);
    catalog_add_note(catalog, topics[notice->kind], text);
}
