/* Something about a run that the user should hear of, as facts. report/ puts it into words, which a
 * catalog keeps as a note. */
#pragma once

#include "profile/catalog.h"

typedef enum {
    NOTICE_CUT,            /* a stop may have cut `call` short, in thread `name` */
    NOTICE_INTERRUPTED,    /* it may have made it fail; `number` stands in for a nameless call */
    NOTICE_PRIVILEGE_LOST, /* by process `id` */
    NOTICE_LEAK_CHECK,
    NOTICE_32_BIT,           /* on a processor where such programs are not supported */
    NOTICE_DENIED,           /* `name` may not be read */
    NOTICE_STUCK,            /* a read of process `id` hung */
    NOTICE_TOO_MANY_THREADS, /* more than `number` */
    NOTICE_CHILDREN,         /* were left out, of an attached process */
    NOTICE_LAUNCHED_CHILDREN,
    NOTICE_OTHER_BUILD,       /* the debug file `path` is not for the module `name` */
    NOTICE_UNKNOWN_RUNTIME,   /* `name` is a version whose frames cannot be read */
    NOTICE_FOREIGN_RUNTIME,   /* the module `name` is not laid out as its version is */
    NOTICE_UNSTOPPED_RUNTIME, /* a stack in the module `name` is from perf */
    NOTICE_UNSEEN_TASKS,      /* a JVM runs virtual threads */
    NOTICE_UNSAMPLED_PEER,    /* the connection `path` leads to the command `name` */
} NoticeKind;

typedef struct {
    NoticeKind kind;
    int id;
    long number;
    const char *name;
    const char *call;
    const char *path;
} Notice;

typedef void (*NoticeFunc)(Catalog *catalog, const Notice *notice);
