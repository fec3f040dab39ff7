#include "sampler/unwind/table_step.h"

#include "sampler/unwind/search_table.h"

#include <string.h>

/* libunwind caches rules by address. So each module is shown to it at an address of its own, in
 * the kernel's half where no stack is: one cache then serves every process, and stays right
 * whatever is unmapped. */
#define FIRST_BASE UINT64_C(0xffff800000000000)
enum {
    MODULE_BITS = 32,
    MAX_MODULES = 1 << 14,
    CACHED_RULES = 4096
};

struct TableStepper {
    unw_addr_space_t space;
    GHashTable *slots; /* module -> its number, from 1 */
};

typedef struct {
    const Module *module;
    uint64_t base;
    Step *step;
    StepResult failure;
} Access;

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const Access *access = argument;
    return search_table_find(access->module, access->base, space, ip, info, need_unwind_info,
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
    if (write)
        return -UNW_EINVAL;
    if ((address - access->base) >> MODULE_BITS == 0)
        return read_module(access->module, address - access->base, value) ? 0 : -UNW_EINVAL;
    if (access->step && snapshot_read_word(access->step->snapshot, address, value))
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
    *value = which == X86_PC ? access->base + access->step->address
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
    stepper->slots = g_hash_table_new(NULL, NULL);
    unw_set_caching_policy(stepper->space, UNW_CACHE_GLOBAL);
    unw_set_cache_size(stepper->space, CACHED_RULES, 0);
    return stepper;
}

void table_stepper_free(TableStepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    g_hash_table_unref(stepper->slots);
    g_free(stepper);
}

static bool place_module(TableStepper *stepper, const Module *module, Access *access)
{
    guint slot = GPOINTER_TO_UINT(g_hash_table_lookup(stepper->slots, module));
    if (!slot) {
        slot = g_hash_table_size(stepper->slots) + 1;
        g_hash_table_insert(stepper->slots, (void *)module, GUINT_TO_POINTER(slot));
    }
    *access = (Access){.module = module,
                       .base = FIRST_BASE + ((uint64_t)slot << MODULE_BITS),
                       .failure = STEP_NO_RULES};
    return slot < MAX_MODULES && module_end(module) >> MODULE_BITS == 0;
}

StepResult table_step(TableStepper *stepper, Step *step)
{
    Access access;
    unw_cursor_t cursor;
    if (!place_module(stepper, step->region->module, &access))
        return STEP_NO_RULES;
    access.step = step;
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

bool table_find_function(TableStepper *stepper, const Module *module, uint64_t address,
                         Range *function)
{
    Access access;
    unw_proc_info_t info = {0};
    if (!place_module(stepper, module, &access) ||
        find_proc_info(stepper->space, access.base + address, &info, false, &access) != 0)
        return false;
    *function = (Range){info.start_ip - access.base, info.end_ip - access.base};
    return function->start <= address && address < function->end;
}
