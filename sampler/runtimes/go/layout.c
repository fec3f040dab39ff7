#include "sampler/runtimes/go/layout.h"

#include "symbolize/elf_file.h"

enum {
    OLDEST_VERSION = 19,
    WORD = sizeof(uint64_t),
    /* In a type's description. */
    TYPE_KIND = 23,
    TYPE_NAME = 40,
    STRUCT_FIELDS = 56,
    KIND_MASK = 31,
    KIND_STRUCT = 25,
    FIELD_SIZE = 3 * WORD,
    FIELD_OFFSET = 2 * WORD,
    MAX_FIELDS = 256,
    MAX_VARIABLES_SIZE = 64 << 20
};

#define FIELD(member, type, name)                                                                  \
    {                                                                                              \
        offsetof(GoFields, member), "*" type, name                                                 \
    }
static const struct {
    size_t offset;
    const char *type, *name;
} wanted[] = {
    FIELD(g_stack, "runtime.g", "stack"),
    FIELD(g_m, "runtime.g", "m"),
    FIELD(g_sched, "runtime.g", "sched"),
    FIELD(g_syscall_sp, "runtime.g", "syscallsp"),
    FIELD(g_syscall_pc, "runtime.g", "syscallpc"),
    FIELD(g_status, "runtime.g", "atomicstatus"),
    FIELD(g_id, "runtime.g", "goid"),
    FIELD(g_turns, "runtime.g", "trackingSeq"),
    FIELD(g_start, "runtime.g", "startpc"),
    FIELD(g_waiting, "runtime.g", "waiting"),
    FIELD(m_tid, "runtime.m", "procid"),
    FIELD(m_g, "runtime.m", "curg"),
    FIELD(m_next, "runtime.m", "alllink"),
    FIELD(sched_sp, "runtime.gobuf", "sp"),
    FIELD(sched_pc, "runtime.gobuf", "pc"),
    FIELD(sched_link, "runtime.gobuf", "lr"),
    FIELD(waiter_g, "runtime.sudog", "g"),
    FIELD(waiter_word, "runtime.sudog", "elem"),
    FIELD(waiter_next, "runtime.sudog", "waitlink"),
    FIELD(waiter_channel, "runtime.sudog", "c"),
    FIELD(poll_fd, "runtime.pollDesc", "fd"),
    FIELD(poll_reader, "runtime.pollDesc", "rg"),
    FIELD(poll_writer, "runtime.pollDesc", "wg"),
    FIELD(http_connection, "http.persistConn", "conn"),
    FIELD(http_closed, "http.persistConn", "closech"),
};

/* A name is a byte of flags, its length, and its text. */
static bool is_named(Cursor name, const char *text)
{
    size_t length = strlen(text);
    cursor_take(&name, 1);
    return cursor_read(&name, 1) == length && name.data && name.left >= length &&
           memcmp(name.data, text, length) == 0;
}

/* Its pointers are read from the process, where they are relocated. */
static bool find_field(const CodeRegion *region, Excerpt *memory, uint64_t type, const char *name,
                       uint64_t *offset)
{
    uint64_t field = excerpt_word(memory, type + STRUCT_FIELDS);
    uint64_t count = excerpt_word(memory, type + STRUCT_FIELDS + WORD);
    for (uint64_t i = 0; i < MIN(count, MAX_FIELDS); i++, field += FIELD_SIZE) {
        if (is_named(module_cursor(region->module, excerpt_word(memory, field) - region->bias),
                     name)) {
            *offset = excerpt_word(memory, field + FIELD_OFFSET);
            return true;
        }
    }
    return false;
}

/* Nothing lists the structs, so they are searched for. A program may lack a poller, or HTTP. */
static bool read_fields(const CodeRegion *region, Excerpt *memory, Range types, GoFields *fields)
{
    Cursor all = module_cursor(region->module, types.start);
    uint64_t size = MIN(types.end - types.start, all.left), found = 0;
    for (uint64_t at = 0; at + STRUCT_FIELDS < size; at += WORD) {
        if ((all.data[at + TYPE_KIND] & KIND_MASK) != KIND_STRUCT)
            continue;
        Cursor name = cursor_after(all, cursor_uint32_at(all, at + TYPE_NAME));
        for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
            if (is_named(name, wanted[i].type) &&
                find_field(region, memory, region->bias + types.start + at, wanted[i].name,
                           (uint64_t *)(void *)((char *)fields + wanted[i].offset)))
                found |= UINT64_C(1) << wanted[i].offset / WORD;
        }
    }
    return __builtin_ctzll(~found) >= (int)(offsetof(GoFields, poll_fd) / WORD);
}

/* A stripped program has no name for it. It is the slice that begins with the first goroutine. */
static uint64_t find_all_gs(const GoLayout *layout, Excerpt *memory, Range variables)
{
    MemoryRange range = {layout->bias + variables.start,
                         MIN(variables.end - variables.start, MAX_VARIABLES_SIZE)};
    g_autofree uint64_t *words = g_malloc(range.size);
    size_t count = excerpt_read_past(memory, &range, 1, words) / WORD;
    for (size_t i = 0; i + 2 < count; i++) {
        if (!words[i] || words[i] % WORD || !words[i + 1] || words[i + 1] > words[i + 2] ||
            words[i + 2] > UINT32_MAX)
            continue;
        uint64_t first = excerpt_word(memory, words[i]);
        Symbol start;
        if (excerpt_word(memory, first + layout->at.g_id) == 1 &&
            go_table_find_function(layout->table,
                                   excerpt_word(memory, first + layout->at.g_start) - layout->bias,
                                   &start) &&
            g_str_equal(start.name, "runtime.main"))
            return range.address + i * WORD;
    }
    return 0;
}

bool go_layout_read(const CodeRegion *region, Excerpt *memory, GoLayout *layout, char **unknown)
{
    g_autoptr(ElfFile) file =
        elf_file_new(module_image(region->module), module_path(region->module));
    *layout = (GoLayout){file ? go_table_new(region->module, file) : NULL, .bias = region->bias};
    GoProgram program = layout->table ? go_table_describe(layout->table) : (GoProgram){0};
    if (module_is_32_bit(region->module) || program.version < OLDEST_VERSION ||
        !program.types.end) {
        *unknown = module_is_32_bit(region->module) ? g_strdup("32-bit Go")
                   : program.version                ? g_strdup_printf("Go 1.%u", program.version)
                                                    : g_strdup("this Go");
        return false;
    }
    if (!read_fields(region, memory, program.types, &layout->at)) {
        /* The loader may have yet to relocate it. */
        *unknown = region->bias ? NULL : g_strdup_printf("Go 1.%u", program.version);
        return false;
    }
    for (const uint64_t *each = &layout->at.g_stack; each <= &layout->at.g_waiting; each++)
        layout->g_size = MAX(layout->g_size, *each + 2 * WORD);
    layout->g_size = MAX(layout->g_size, layout->at.g_sched + layout->at.sched_link + WORD);
    layout->all_gs = layout->g_size <= GO_MAX_G_SIZE && layout->at.sched_pc <= WORD &&
                             layout->at.sched_sp <= WORD
                         ? find_all_gs(layout, memory, program.variables)
                         : 0;
    return layout->all_gs;
}
