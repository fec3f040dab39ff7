/* Where a Go program keeps its goroutines. The types that it has for reflection say, even in a
 * stripped one. */
#pragma once

#include "sampler/runtimes/excerpt.h"
#include "symbolize/go_table.h"

/* Each has its names in layout.c. */
typedef struct {
    uint64_t g_stack, g_m, g_sched, g_syscall_sp, g_syscall_pc, g_status, g_id, g_turns, g_start,
        g_waiting;
    uint64_t m_tid, m_g, m_next, sched_sp, sched_pc, sched_link;
    uint64_t waiter_g, waiter_word, waiter_next, waiter_channel;
    uint64_t poll_fd, poll_reader, poll_writer;
    uint64_t http_connection, http_closed; /* 0 without net/http's client */
} GoFields;

typedef struct {
    GoTable *table;
    uint64_t bias;
    GoFields at;
    size_t g_size;   /* as far as it is read */
    uint64_t all_gs; /* the slice of every goroutine, dead ones too */
} GoLayout;

enum {
    GO_MAX_G_SIZE = 512
};

/* False with a name for g_free() in `unknown`; or without one, if it has no goroutine yet. The
 * caller frees the table in any case. */
bool go_layout_read(const CodeRegion *region, Excerpt *memory, GoLayout *layout, char **unknown);

static inline uint64_t go_word(const uint8_t *record, uint64_t offset)
{
    uint64_t word;
    memcpy(&word, record + offset, sizeof word);
    return word;
}
