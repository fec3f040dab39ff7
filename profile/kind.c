#include "profile/kind.h"

#include <glib.h>

static const KindInfo kinds[KIND_FIRST_ADDED] = {
    [KIND_CPU] = {.name = "cpu"},
    [KIND_SPIN] = {.name = "spin"},
    [KIND_DISK] = {.name = "disk", .is_work = true},
    [KIND_NET] = {.name = "net"},
    [KIND_PIPE] = {.name = "pipe"},
    [KIND_TTY] = {.name = "tty"},
    [KIND_POLL] = {.name = "poll"},
    [KIND_FAULT] = {.name = "fault", .is_work = true},
    [KIND_MUTEX] = {.name = "mutex"},
    [KIND_LIBC] = {.name = "libc"},
    [KIND_RWLOCK] = {.name = "rwlock"},
    [KIND_FILE] = {.name = "file"},
    [KIND_GIL] = {.name = "gil", .has_phrase = true},
    [KIND_MEMORY] = {.name = "memory", .has_phrase = true, .never_deadlocks = true},
    [KIND_FUTEX] = {.name = "futex"},
    [KIND_SEMAPHORE] = {.name = "semaphore"},
    [KIND_THREAD] = {.name = "thread"},
    [KIND_CHILD] = {.name = "child"},
    [KIND_TIMER] = {.name = "timer"},
    [KIND_SIGNAL] = {.name = "signal"},
    [KIND_DEBUGGER] = {.name = "debugger"},
    [KIND_KERNEL] = {.name = "kernel"},
    [KIND_UNKNOWN] = {.name = "unknown"},
};

Kind kind_named(const char *name)
{
    for (Kind kind = KIND_NONE; kind < KIND_FIRST_ADDED; kind++) {
        if (g_strcmp0(name, kinds[kind].name) == 0)
            return kind;
    }
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return KIND_FIRST_ADDED + g_quark_from_string(valid);
}

const char *kind_name(Kind kind)
{
    return kind < KIND_FIRST_ADDED ? kinds[kind].name : g_quark_to_string(kind - KIND_FIRST_ADDED);
}

const KindInfo *kind_info(Kind kind)
{
    return &kinds[kind < KIND_FIRST_ADDED ? kind : KIND_NONE];
}
