#include "sampler/capture/objects/scripts.h"

#include "profile/lists.h"
#include "sampler/linux/memory.h"
#include "sampler/linux/objects/paths.h"
#include "symbolize/exports.h"

enum {
    FIRST_PRIVATE_DESCRIPTOR = 10, /* those below are the script's own */
    MOST_PRIVATE_DESCRIPTORS = 16,
    LONGEST_CHAIN = 64
};

typedef enum {
    SHELL_UNASKED,
    SHELL_NONE,
    SHELL_BASH,  /* reads a sourced file whole, and closes it; but keeps BASH_SOURCE */
    SHELL_PLAIN, /* keeps each file open for as long as it carries it out */
} ShellKind;

typedef struct {
    ShellKind kind;
    uint64_t globals; /* the address of bash's pointer to its outermost variables */
    uint64_t sources; /* the head of BASH_SOURCE's list, once that is found */
    char *given;      /* its first element, when it was last read */
    char *path;       /* that one's full name */
} Shell;

static void shell_clear(Shell *shell)
{
    g_free(shell->given);
    g_free(shell->path);
}

DEFINE_STATE(Shell, shell_of, Process, until_exec, shell_clear)

static void identify(Shell *shell, const Mappings *mappings)
{
    static const char *const plain[] = {"dash", "ash", "busybox", "zsh", "ksh93", "mksh", NULL};
    shell->kind = SHELL_NONE;
    FOR_EACH_VALUE (const CodeRegion, code, mappings->code) {
        const char *name = code->module ? module_name(code->module) : "";
        uint64_t globals = strcmp(name, "bash") == 0 && !mappings->is_32_bit
                               ? exports_find(code->module, "global_variables")
                               : 0;
        if (globals)
            *shell = (Shell){SHELL_BASH, .globals = globals + code->bias};
        else if (g_strv_contains(plain, name))
            shell->kind = SHELL_PLAIN;
    }
}

/* The `index`th word of a struct; 0 if it cannot be read. */
static uint64_t read_field(Task task, uint64_t address, unsigned index)
{
    uint64_t word = 0;
    if (address)
        memory_read(task, address + index * sizeof word, &word, sizeof word);
    return word;
}

/* Bash's tables hash by FNV-1, which began at 0 before bash 5. */
static uint64_t find_variable(Task task, uint64_t table, const char *name, uint32_t hash)
{
    enum {
        TABLE_BUCKETS = 0,
        TABLE_SIZE,
        ENTRY_NEXT = 0,
        ENTRY_KEY,
        ENTRY_DATA
    };
    const uint32_t prime = 16777619;
    for (const char *at = name; *at; at++)
        hash = (hash * prime) ^ (uint8_t)*at;
    uint32_t bucket = hash & ((uint32_t)read_field(task, table, TABLE_SIZE) - 1);
    uint64_t entry = read_field(task, read_field(task, table, TABLE_BUCKETS), bucket);
    for (int i = 0; entry && i < LONGEST_CHAIN; i++, entry = read_field(task, entry, ENTRY_NEXT)) {
        g_autofree char *key = path_read(task, read_field(task, entry, ENTRY_KEY));
        if (g_strcmp0(key, name) == 0)
            return read_field(task, entry, ENTRY_DATA);
    }
    return 0;
}

enum {
    ELEMENT_INDEX,
    ELEMENT_VALUE,
    ELEMENT_NEXT
};

/* An array's fields differ between releases. Its list's head is the one whose index is -1. */
static uint64_t find_sources(Task task, uint64_t globals)
{
    enum {
        CONTEXT_TABLE = 4,
        VARIABLE_VALUE = 1,
        ARRAY_FIELDS = 5
    };
    const uint32_t first_hash = 2166136261U;
    uint64_t table = read_field(task, read_field(task, globals, 0), CONTEXT_TABLE);
    uint64_t variable = find_variable(task, table, "BASH_SOURCE", first_hash)
                            ?: find_variable(task, table, "BASH_SOURCE", 0);
    uint64_t array = read_field(task, variable, VARIABLE_VALUE);
    for (unsigned i = 0; array && i < ARRAY_FIELDS; i++) {
        uint64_t head = read_field(task, array, i);
        if (read_field(task, head, ELEMENT_INDEX) == UINT64_MAX)
            return head;
    }
    return 0;
}

static char *read_first_element(Task task, uint64_t head)
{
    uint64_t first = read_field(task, head, ELEMENT_NEXT);
    uint64_t value = first == head ? 0 : read_field(task, first, ELEMENT_VALUE);
    return value ? path_read(task, value) : NULL;
}

/* Bash runs on meanwhile, and may free the string. Only the name of a file is believed, which also
 * leaves out a relative one whose folder it has left. */
static const char *read_bash(Shell *shell, const Thread *thread)
{
    shell->sources = shell->sources ?: find_sources(thread->task, shell->globals);
    g_autofree char *given = read_first_element(thread->task, shell->sources);
    if (!given || g_strcmp0(given, shell->given) == 0)
        return given ? shell->path : NULL;
    g_autofree char *folder = procfs_read_link(thread->task, "cwd");
    shell_clear(shell);
    shell->path = path_is_file(thread->task, given)
                      ? path_resolve(thread->task, thread->process->inner_pid, folder, given)
                      : NULL;
    shell->given = g_steal_pointer(&given);
    return shell->path;
}

/* The innermost script was opened last. The others there are saved from redirections. */
static char *read_plain(Task task)
{
    char *path = NULL;
    for (int i = 0, closed = 0; i < MOST_PRIVATE_DESCRIPTORS && closed < 2; i++) {
        g_auto(Descriptor) descriptor = descriptor_read(task, FIRST_PRIVATE_DESCRIPTOR + i);
        closed = descriptor.path ? 0 : closed + 1;
        if (descriptor.type != DESCRIPTOR_FILE)
            continue;
        descriptor_read_mode(task, &descriptor);
        if (!descriptor.writing) {
            g_free(path);
            path = g_steal_pointer(&descriptor.path);
        }
    }
    return path;
}

void scripts_read(Thread *thread)
{
    const Mappings *mappings = thread->process->mappings;
    if (thread->task.tid != thread->task.pid || !mappings || mappings->is_partial)
        return;
    Shell *shell = shell_of(thread->process);
    if (shell->kind == SHELL_UNASKED)
        identify(shell, mappings);
    if (shell->kind == SHELL_BASH)
        thread->snapshot->script = g_strdup(read_bash(shell, thread));
    else if (shell->kind == SHELL_PLAIN)
        thread->snapshot->script = read_plain(thread->task);
}
