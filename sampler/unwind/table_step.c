#include "sampler/unwind/table_step.h"

#include "sampler/unwind/search_table.h"

#include <string.h>

/* libunwind sees a module in the kernel's half of the address space, where no stack is. */
#define MODULE_BASE UINT64_C(0xffff800000000000)
enum {
    MODULE_BITS = 40,
    MAX_READS = 1 << 20 /* in one step; a garbled expression may loop for ever */
};

struct TableStepper {
    unw_addr_space_t space;
};

typedef struct {
    const Module *module;
    Step *step;
    StepResult failure;
    unsigned reads;
} Access;

/* To learn a rule, libunwind takes one step with no snapshot. Each register holds a tracer, and
 * each word of memory its own address, so that the results show how they came about. A tracer's
 * low bits are all set: a rule that aligns it gives an odd offset, and so no shortcut. */
enum {
    TRACER_SHIFT = 40
};
#define TRACER_LOADED (UINT64_C(1) << 46)

static uint64_t tracer_of(Register which)
{
    return ((uint64_t)(which + 1) << TRACER_SHIFT) + (UINT64_C(1) << (TRACER_SHIFT - 1)) - 1;
}

static bool is_near_tracer(uint64_t value)
{
    return (value >> TRACER_SHIFT) - 1 < REGISTER_COUNT;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const Access *access = argument;
    return search_table_find(access->module, MODULE_BASE, space, ip, info, need_unwind_info,
                             argument);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int get_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static bool read_module(const Module *module, uint64_t address, unw_word_t *value)
{
    size_t available;
    const uint8_t *bytes = module_bytes(module, address, &available);
    *value = 0;
    if (bytes)
        memcpy(value, bytes, MIN(available, sizeof *value));
    return bytes;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space;
    Access *access = argument;
    if (write || access->reads++ > MAX_READS)
        return -UNW_EINVAL;
    if ((address - MODULE_BASE) >> MODULE_BITS == 0)
        return read_module(access->module, address - MODULE_BASE, value) ? 0 : -UNW_EINVAL;
    if (access->step && !access->step->snapshot && is_near_tracer(address)) {
        *value = address | TRACER_LOADED;
        return 0;
    }
    if (access->step && access->step->snapshot &&
        snapshot_read_word(access->step->snapshot, address, value))
        return 0;
    /* A file with a fixed address may point at its personality routine's address absolutely. */
    if (module_is_fixed(access->module) && read_module(access->module, address, value))
        return 0;
    if (access->step) {
        access->step->missing = address;
        access->failure = STEP_OUTSIDE_COPY;
    }
    return -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t which, unw_word_t *value, int write,
                           void *argument)
{
    (void)space;
    Access *access = argument;
    if (write)
        return -UNW_EREADONLYREG;
    if (!registers_know(&access->step->registers, which)) {
        access->failure = step_lacks_register(which);
        return -UNW_EBADREG;
    }
    *value = which == X86_PC ? MODULE_BASE + access->step->address
                             : access->step->registers.values[which];
    return 0;
}

static int access_float(unw_addr_space_t space, unw_regnum_t which, unw_fpreg_t *value, int write,
                        void *argument)
{
    (void)space, (void)which, (void)write, (void)argument;
    *value = 0;
    return -UNW_EBADREG;
}

TableStepper *table_stepper_new(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
        .access_fpreg = access_float,
    };
    TableStepper *stepper = g_new0(TableStepper, 1);
    stepper->space = unw_create_addr_space(&accessors, 0);
    /* Shortcuts are the cache. libunwind's own is used with every signal blocked, which would make
     * the SIGBUS of a truncated file fatal. */
    unw_set_caching_policy(stepper->space, UNW_CACHE_NONE);
    return stepper;
}

void table_stepper_free(TableStepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    g_free(stepper);
}

StepResult table_step(TableStepper *stepper, Step *step)
{
    Access access = {.module = step->region->module, .step = step, .failure = STEP_NO_RULES};
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, stepper->space, &access) != 0 || unw_step(&cursor) <= 0)
        return access.failure;
    step->caller = (Registers){0};
    for (Register which = 0; which < REGISTER_COUNT; which++) {
        unw_word_t value;
        bool survives = (CALLEE_SAVED_64 | 1U << X86_SP | 1U << X86_PC) & 1U << which;
        if (survives && unw_get_reg(&cursor, (int)which, &value) == 0)
            registers_set(&step->caller, which, value);
    }
    return registers_know(&step->caller, X86_SP) ? STEP_DONE : STEP_NO_RULES;
}

Shortcut table_find_shortcut(TableStepper *stepper, const Step *step)
{
    Step trial = {.region = step->region, .address = step->address};
    for (Register which = 0; which < REGISTER_COUNT; which++)
        registers_set(&trial.registers, which, tracer_of(which));
    const uint64_t *results = trial.caller.values;
    if (table_step(stepper, &trial) != STEP_DONE || !is_near_tracer(results[X86_SP]))
        return (Shortcut){0};
    Register base = (results[X86_SP] >> TRACER_SHIFT) - 1;
    int64_t offset = (int64_t)(results[X86_SP] - tracer_of(base));
    Shortcut shortcut = {.base = base, .offset = (int32_t)offset};
    for (Register which = 0; which < REGISTER_COUNT; which++) {
        int64_t at = (int64_t)((results[which] ^ TRACER_LOADED) - results[X86_SP]);
        if (which == X86_SP || !registers_know(&trial.caller, which))
            continue;
        if (results[which] == tracer_of(which)) {
            shortcut.kept |= 1U << which;
        } else if (at == (int16_t)at && at % sizeof(uint64_t) == 0) {
            shortcut.saved |= 1U << which;
            shortcut.saved_at[which] = (int16_t)at;
        } else {
            return (Shortcut){0};
        }
    }
    shortcut.exists = base != X86_PC && offset == shortcut.offset &&
                      offset % sizeof(uint64_t) == 0 && shortcut.saved & 1U << X86_PC;
    return shortcut;
}

StepResult shortcut_step(const Shortcut *shortcut, Step *step)
{
    if (!registers_know(&step->registers, shortcut->base))
        return step_lacks_register(shortcut->base);
    uint64_t sp = step->registers.values[shortcut->base] + shortcut->offset;
    step->caller = step->registers;
    step->caller.known &= shortcut->kept;
    registers_set(&step->caller, X86_SP, sp);
    for (uint32_t left = shortcut->saved; left; left &= left - 1) {
        Register which = __builtin_ctz(left);
        uint64_t value;
        step->missing = sp + shortcut->saved_at[which];
        if (snapshot_read_word(step->snapshot, step->missing, &value))
            registers_set(&step->caller, which, value);
    }
    return registers_know(&step->caller, X86_PC) ? STEP_DONE : STEP_OUTSIDE_COPY;
}

bool table_find_function(TableStepper *stepper, const Module *module, uint64_t address,
                         Range *function)
{
    Access access = {.module = module};
    unw_proc_info_t info = {0};
    if (find_proc_info(stepper->space, MODULE_BASE + address, &info, false, &access) != 0)
        return false;
    *function = (Range){info.start_ip - MODULE_BASE, info.end_ip - MODULE_BASE};
    return function->start <= address && address < function->end;
}
