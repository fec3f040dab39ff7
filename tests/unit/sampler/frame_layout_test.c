/* What is read from the code has to agree with the unwind tables that the compiler wrote. */
#include "sampler/unwind/address_cache.h"
#include "sampler/unwind/unwind_rule.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    unsigned calls;
    unsigned known;
    unsigned wrong;
} Score;

static Module *open_module_of(const void *function)
{
    Dl_info found;
    cr_assert(dladdr(function, &found));
    int fd = open(found.dli_fname, O_RDONLY);
    Module *module = module_new_from_file(fd, found.dli_fname, NULL);
    close(fd);
    cr_assert_not_null(module);
    return module;
}

static void score_call(Places *places, Place *place, Score *score)
{
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Frame *rules = place_rules(places, place);
    if (!rules || rules_are_outermost(rules) || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        count != 1 || ops->atom != DW_OP_bregx)
        return;
    place_read_layouts(places, place);
    const FrameLayout *layout = &place->from_entry;
    int64_t depth = (int64_t)ops->number2 - (int64_t)sizeof(uint64_t);
    score->calls++;
    if (ops->number == X86_SP && layout->kind == LAYOUT_FIXED) {
        score->known++;
        score->wrong += layout->depth != depth;
    } else if (ops->number == X86_BP && layout->sets_frame_pointer) {
        score->known++;
        score->wrong += layout->frame_pointer_depth != depth;
    }
}

Test(frame_layout, agrees_with_the_tables_at_calls_in_libc)
{
    g_autoptr(Module) module = open_module_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"));
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolizerOptions){0});
    Places *places = places_new(symbolizer);
    Score score = {0};
    Range function;
    enum {
        SKIPPED_BYTES = 3000
    };
    for (uint64_t at = 0; at < module_end(module); at += SKIPPED_BYTES) {
        if (!table_find_function(places->tables, module, at, &function))
            continue;
        Instruction next;
        for (at = function.start; at < function.end && code_decode(module, at, &next);) {
            at += next.length;
            if (next.operation == OP_CALL || next.operation == OP_CALL_INDIRECT)
                score_call(places, places_get(places, module, at, true), &score);
        }
        cr_expect_eq(at, function.end, "decoding lost its way in %lx", function.start);
        at = function.end;
    }
    places_free(places);
    cr_expect_gt(score.calls, 1000);
    cr_expect_gt(score.known, score.calls * 0.95, "%u of %u", score.known, score.calls);
    cr_expect_eq(score.wrong, 0, "%u of %u", score.wrong, score.calls);
}
