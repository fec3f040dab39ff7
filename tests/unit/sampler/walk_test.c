/* From registers and stack bytes to frames, with no process to trace. The snapshot is of a thread
 * of the test's own, which has ended by the time of the walk. */
#include "sampler/resolve/unwind/walk.h"
#include "tests/targets/target.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

static Mappings mappings;
static StackHints hints;
static Snapshot snapshot;
static GPtrArray *modules;
static Symbolizer *symbolizer;
static AddressCache *cache;
static GArray *frames;
static bool hinted;
static uint64_t middles_return_slot;

static int add_code(struct dl_phdr_info *file, G_GNUC_UNUSED size_t size, G_GNUC_UNUSED void *data)
{
    const char *path = *file->dlpi_name ? file->dlpi_name : "/proc/self/exe";
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return 0;
    Module *module = module_new_from_file(fd, path, NULL);
    close(fd);
    g_ptr_array_add(modules, module);
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uint64_t start = file->dlpi_addr + segment->p_vaddr;
        CodeRegion region = {{start, start + segment->p_memsz}, module, file->dlpi_addr, "file"};
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            g_array_append_val(mappings.code, region);
    }
    return 0;
}

static int compare_regions(const void *left, const void *right)
{
    const CodeRegion *a = left, *b = right;
    return (a->range.start > b->range.start) - (a->range.start < b->range.start);
}

/* Not memcpy, which a sanitizer would stop at the gaps between variables. */
__attribute__((no_sanitize_address)) static void copy_own_stack(const volatile uint8_t *from)
{
    pthread_attr_t attributes;
    void *base;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    size -= (uintptr_t)from - (uintptr_t)base;
    snapshot.copies[0] = (StackCopy){(uintptr_t)from, size, g_malloc(size), true};
    for (size_t i = 0; i < size; i++)
        snapshot.copies[0].bytes[i] = from[i];
}

/* Asking for a function's frame makes its unwind rules depend on the frame pointer. */
NOINLINE static void inner(void)
{
    static struct {
        uint8_t before[CALL_PUSHED_WORDS ? 0 : sizeof(siginfo_t)];
        ucontext_t context;
    } frame;
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
    getcontext(&frame.context);
    snapshot.registers = registers_from_signal_context((const uint64_t *)&frame);
    copy_own_stack(GSIZE_TO_POINTER(snapshot.registers.values[REGISTER_SP]));
    KEEP_FRAME();
}

NOINLINE static void middle(void)
{
    middles_return_slot = (uintptr_t)__builtin_frame_address(0) + sizeof(void *);
    inner();
    KEEP_FRAME();
}

NOINLINE static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        middle();
    KEEP_FRAME();
}

NOINLINE static void *outer(void *depth)
{
    recurse(GPOINTER_TO_INT(depth));
    return NULL;
}

static void take_snapshot(int depth)
{
    pthread_t thread;
    g_free(snapshot.copies[0].bytes);
    snapshot = (Snapshot){.mappings = &mappings, .hints = &hints, .absence = STACK_COMPLETE};
    cr_assert(pthread_create(&thread, NULL, outer, GINT_TO_POINTER(depth)) == 0);
    pthread_join(thread, NULL);
}

static void set_up(void)
{
    modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
    mappings.code = g_array_new(false, false, sizeof(CodeRegion));
    dl_iterate_phdr(add_code, NULL);
    g_array_sort(mappings.code, compare_regions);
    symbolizer = symbolizer_new(&(SymbolizerOptions){0});
    cache = address_cache_new(symbolizer);
    frames = g_array_new(false, false, sizeof(WalkFrame));
    take_snapshot(2);
}

static void tear_down(void)
{
    g_array_unref(frames);
    address_cache_free(cache);
    symbolizer_free(symbolizer);
    g_array_unref(mappings.code);
    g_ptr_array_unref(modules);
    g_free(snapshot.copies[0].bytes);
}

TestSuite(walk, .init = set_up, .fini = tear_down);

#define WHOLE "inner middle recurse recurse outer *"

/* `pattern` has the names, innermost first. An inferred frame's begins with "~". */
static void expect_walk(StackEnd end, const char *pattern)
{
    cr_expect_eq(walk_snapshot(cache, &snapshot, frames, &hinted), end);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < frames->len; i++) {
        const WalkFrame *frame = &g_array_index(frames, WalkFrame, i);
        g_string_append_printf(names, "%s%s%s", i ? " " : "", frame->inferred ? "~" : "",
                               frame->facts && frame->facts->name ? frame->facts->name : "?");
    }
    cr_expect(g_pattern_match_simple(pattern, names->str), "%.200s", names->str);
}

static void overwrite(uint64_t address, uint64_t word)
{
    memcpy(snapshot.copies[0].bytes + (address - snapshot.copies[0].start), &word, sizeof word);
}

Test(walk, follows_the_rules_to_the_outermost_frame)
{
    expect_walk(STACK_COMPLETE, WHOLE);
    cr_expect_gt(hints.top, middles_return_slot);
    cr_expect_not(hinted);
    expect_walk(STACK_COMPLETE, WHOLE); /* from the cache */
}

Test(walk, reads_the_code_where_a_sleeper_lacks_the_frame_pointer)
{
    snapshot.registers.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    /* On arm64, gcc's rules need it only for a frame of unknown size. */
    expect_walk(STACK_COMPLETE, "inner *middle recurse recurse outer *");
    cr_expect_eq(g_array_index(frames, WalkFrame, 1).inferred,
                 g_array_index(frames, WalkFrame, 0).facts->rule.base == REGISTER_FP);
}

Test(walk, asks_for_more_when_the_copy_is_short)
{
    snapshot.copies[0].size = middles_return_slot - snapshot.copies[0].start;
    snapshot.copies[0].is_whole = false;
    expect_walk(STACK_TOO_DEEP, "inner middle");
    cr_expect(hinted && hints.read_again && hints.size > snapshot.copies[0].size);
}

Test(walk, calls_a_frame_bad_that_lies_beyond_the_whole_stack)
{
    snapshot.copies[0].size = middles_return_slot - snapshot.copies[0].start;
    expect_walk(STACK_BAD_FRAME, "inner middle");
    cr_expect_not(hinted);
}

Test(walk, keeps_only_the_program_counter_without_a_copy)
{
    snapshot.copies[0].size = 0;
    expect_walk(STACK_UNREADABLE, "inner");
}

Test(walk, keeps_the_innermost_frames_of_a_deep_stack)
{
    take_snapshot(MAX_FRAMES);
    expect_walk(STACK_TOO_DEEP, "inner middle recurse * recurse");
    cr_expect_eq(frames->len, MAX_FRAMES);
}

Test(walk, stops_at_a_smashed_return_address)
{
    const uint64_t words[] = {0, UINT64_C(0x4141414141414141), (uintptr_t)outer + 1};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        overwrite(middles_return_slot, words[i]);
        expect_walk(STACK_BAD_FRAME, "inner middle");
    }
}

Test(walk, reports_a_program_counter_outside_the_mappings)
{
    snapshot.registers.values[REGISTER_PC] = 1;
    expect_walk(STACK_NO_UNWIND_INFO, "?");
    cr_expect(hints.unknown_code);
}

Test(walk, takes_a_live_walk_only_if_it_is_whole)
{
    expect_walk(STACK_COMPLETE, WHOLE);
    g_autoptr(GArray) live = snapshot.walked = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < frames->len; i++)
        g_array_append_val(live, g_array_index(frames, WalkFrame, i).pc);
    overwrite(middles_return_slot, 0);
    expect_walk(STACK_COMPLETE, WHOLE);
    g_array_set_size(live, live->len - 1);
    expect_walk(STACK_BAD_FRAME, "inner middle");
}
