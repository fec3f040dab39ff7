/* What is read from the code has to agree with the unwind tables that the compiler wrote. */
#include "sampler/arch/frame_state.h"
#include "sampler/resolve/unwind/address_cache.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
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

static void score_call(const AddressFacts *call, Score *score)
{
    const UnwindRule *rule = &call->rule;
    if (rule->outcome != STEP_DONE || rule->base == REGISTER_COUNT ||
        !(rule->saved & REGISTER_BIT(REGISTER_RETURN)))
        return;
    FrameLayout layout = frame_layout_from_entry(call->module, call->extent, call->pc, true);
    int64_t depth = rule->offset + rule->saved_at[REGISTER_RETURN];
    score->calls++;
    if (rule->base == REGISTER_SP && layout.kind == LAYOUT_FIXED) {
        score->known++;
        score->wrong += layout.depth != depth || depth + 8 + layout.beyond != rule->offset;
    } else if (rule->base == REGISTER_FP && layout.sets_frame_pointer) {
        score->known++;
        score->wrong += layout.frame_pointer_depth != depth;
    }
}

/* A cold part does not. */
static bool begins_with_no_frame(AddressCache *cache, const Module *module, Range function)
{
    const UnwindRule *rule = &address_cache_get(cache, module, function.start, false)->rule;
    return rule->base == REGISTER_SP && rule->offset == CALL_PUSHED_WORDS * sizeof(uint64_t);
}

Test(frame_layout, agrees_with_the_tables_at_calls_in_libc)
{
    g_autoptr(Module) module = open_module_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"));
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolizerOptions){0});
    AddressCache *cache = address_cache_new(symbolizer);
    Score score = {0};
    enum {
        SKIPPED_BYTES = 3000
    };
    for (uint64_t at = 0; at < module_end(module); at += SKIPPED_BYTES) {
        Range function = module_find_unwind_entry(module, at);
        if (!function.end || !begins_with_no_frame(cache, module, function))
            continue;
        Move next;
        for (at = function.start; at < function.end && move_at(module, at, &next);) {
            at += next.length;
            if (move_calls(&next))
                score_call(address_cache_get(cache, module, at, true), &score);
        }
        cr_expect_eq(at, function.end, "decoding lost its way in %lx", function.start);
        at = function.end;
    }
    address_cache_free(cache);
    cr_expect_gt(score.calls, 1000);
    cr_expect_gt(score.known, score.calls * 0.95, "%u of %u", score.known, score.calls);
    cr_expect_eq(score.wrong, 0, "%u of %u", score.wrong, score.calls);
}
