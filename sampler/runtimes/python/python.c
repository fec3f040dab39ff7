/* CPython as a runtime. */
#include "sampler/runtimes/python/frames.h"
#include "sampler/runtimes/python/waits.h"
#include "sampler/runtimes/runtime.h"
#include "symbolize/exports.h"

/* A thread that runs is now and then caught between two stores. */
enum {
    MAX_EARLY_FAILURES = 3
};

typedef struct {
    PythonLayout layout;
    Interpreter interpreter;
    Range code;
    uint64_t runtime;
    Threads *threads;
    Codes *codes;
    bool is_proven; /* some frame has been read */
    unsigned early_failures;
} Python;

static void *open_python(const Mappings *mappings, const CodeRegion *region,
                         G_GNUC_UNUSED Excerpt *memory, char **unknown)
{
    static const char *const prefixes[] = {"Py", "_Py", "cfunction_", "method_vectorcall", NULL};
    PythonLayout layout;
    if (!python_layout_find(region->module, &layout, unknown))
        return NULL;
    /* A program that links Python in leaves out Python's own main(). */
    bool is_only_python = exports_find(region->module, "Py_BytesMain");
    Python *python = g_new(Python, 1);
    *python = (Python){
        .layout = layout,
        .interpreter = {"python", region->module, is_only_python ? NULL : prefixes,
                        .evaluator = "_PyEval_EvalFrameDefault"},
        .code = {region->range.start, region->bias + module_end(region->module)},
        .runtime = runtime_find_symbol(mappings, "_PyRuntime"),
        .codes = codes_new(runtime_find_symbol(mappings, "PyCode_Type")),
    };
    python->threads = threads_new(python->runtime);
    return python;
}

static void close_python(void *instance)
{
    Python *python = instance;
    threads_free(python->threads);
    codes_free(python->codes);
    g_free(python);
}

static Heap heap_of(const Python *python, Excerpt *memory)
{
    return (Heap){&python->layout, &python->layout.offsets, memory};
}

/* Spares a library's own threads the search for a state that they do not have. */
static bool may_run(void *instance, const Snapshot *snapshot, G_GNUC_UNUSED int tid)
{
    const Range *code = &((const Python *)instance)->code;
    for (int i = 0; i < SNAPSHOT_COPIES; i++) {
        const StackCopy *copy = &snapshot->copies[i];
        for (uint64_t word, at = 0; at + sizeof word <= copy->size; at += sizeof word) {
            memcpy(&word, copy->bytes + at, sizeof word);
            if (range_contains(*code, address_strip(word)))
                return true;
        }
    }
    return false;
}

static int compare_anchors(const void *a, const void *b)
{
    uint64_t first = ((const LanguageFrame *)a)->anchor;
    uint64_t second = ((const LanguageFrame *)b)->anchor;
    return (first > second) - (first < second);
}

static LanguageStack read_stack(void *instance, const Visit *visit)
{
    Python *python = instance;
    Heap heap = heap_of(python, visit->memory);
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) frames = g_array_sized_new(false, false, sizeof(LanguageFrame), 32);
    LanguageStack stack = {.interpreter = python->interpreter};
    if (!threads_find_states(python->threads, &heap, visit->tid, states))
        stack.end = states->len ? STACK_COMPLETE : STACK_BAD_FRAME;
    for (guint i = 0; i < states->len && !stack.end; i++)
        stack.end = frames_read(&heap, python->codes, g_array_index(states, uint64_t, i),
                                visit->pause, frames);
    if (states->len > 1)
        g_array_sort(frames, compare_anchors);
    if (!frames->len && !python->is_proven) {
        bool is_running = visit->snapshot->state == 'R';
        stack.is_foreign = stack.end ? !is_running || ++python->early_failures > MAX_EARLY_FAILURES
                                     : !threads_found_any(python->threads);
        return stack;
    }
    python->is_proven |= frames->len > 0;
    if (frames->len || stack.end)
        stack.frames = g_steal_pointer(&frames);
    return stack;
}

static LanguageWait read_wait(void *instance, const Visit *visit)
{
    const Python *python = instance;
    Heap heap = heap_of(python, visit->memory);
    return waits_identify(&heap, python->threads, python->runtime, visit->snapshot, visit->tid);
}

static int find_owner(void *instance, Excerpt *memory, const LanguageWait *wait)
{
    Heap heap = heap_of(instance, memory);
    return waits_find_owner(&heap, wait);
}

const Runtime python_runtime = {
    .symbol = "PyEval_EvalCode",
    .open = open_python,
    .close = close_python,
    .may_run = may_run,
    .read_stack = read_stack,
    .read_wait = read_wait,
    .find_owner = find_owner,
};
