/* Recognises calls, and the code with which libc begins threads and ends signal handlers. */
#include "sampler/arch/aarch64/decode.h"

#include <sys/syscall.h>

#define LOAD_NUMBER(number) (UINT32_C(0xd2800008) | (number) << 5) /* mov x8, number */
#define COMPARE_RESULT UINT32_C(0xf100001f)                        /* cmp x0, 0 */
#define PUSH_FOR_LOADER UINT32_C(0xa9bf7bf0)                       /* stp x16, x30, [sp, -16]! */

Preceded code_before(const Module *module, uint64_t address, uint64_t *target)
{
    uint64_t call = address - INSTRUCTION_SIZE;
    Move move = instruction_find_move(instruction_at(module, call), call);
    if (move.flow == FLOW_CALL_INDIRECT)
        return PRECEDED_BY_INDIRECT_CALL;
    if (move.flow != FLOW_CALL || !module_has_code_at(module, move.target))
        return PRECEDED_BY_NOTHING;
    *target = move.target;
    return PRECEDED_BY_CALL;
}

bool code_follows_system_call(const Module *module, uint64_t address)
{
    return instruction_at(module, address - INSTRUCTION_SIZE) == SYSTEM_CALL;
}

const Syscall *code_find_loaded_call(MemoryReader memory, uint64_t pc)
{
    uint32_t code[6] = {0};
    memory.read(memory.data, pc - sizeof code, code, sizeof code);
    for (size_t i = G_N_ELEMENTS(code); i-- > 0;) {
        unsigned number = bits(code[i], 5, 16);
        if (code[i] == LOAD_NUMBER(number) && syscall_can_be_resumed(syscall_find(number, false)))
            return syscall_find(number, false);
    }
    return NULL;
}

static bool makes_call(const Module *module, uint64_t address, unsigned number)
{
    return instruction_at(module, address) == LOAD_NUMBER(number) &&
           instruction_at(module, address + INSTRUCTION_SIZE) == SYSTEM_CALL;
}

bool code_is_signal_return(const Module *module, uint64_t address)
{
    return makes_call(module, address, SYS_rt_sigreturn);
}

/* glibc's goes on to the context in x19. */
bool code_is_context_end(const Module *module, uint64_t address)
{
    const uint32_t move_to_argument = 0xaa1303e0, nothing = 0xd503201f;
    if (instruction_at(module, address) == nothing)
        address += INSTRUCTION_SIZE;
    return instruction_at(module, address) == move_to_argument &&
           instruction_find_move(instruction_at(module, address + INSTRUCTION_SIZE), 0).flow ==
               FLOW_BRANCH;
}

/* Parent and child part on the result, by cbz, or by cmp and a branch. A fork has no new stack. */
static bool starts_thread(const Module *module, uint64_t address, const Registers *registers)
{
    const uint64_t *values = registers->values;
    if (!registers_know(registers, ARM_NUMBER) || values[ARM_X0] || !values[ARM_X1] ||
        (values[ARM_NUMBER] != SYS_clone && values[ARM_NUMBER] != SYS_clone3))
        return false;
    if (instruction_at(module, address - INSTRUCTION_SIZE) == COMPARE_RESULT)
        address -= INSTRUCTION_SIZE;
    uint32_t next = instruction_at(module, address);
    return code_follows_system_call(module, address) &&
           (next == COMPARE_RESULT || (next & 0x7e00001f) == 0x34000000);
}

bool code_is_first_instruction(const Module *module, uint64_t address, const Registers *registers)
{
    return (address && address == code_find_entry_point(module)) ||
           starts_thread(module, address, registers);
}

/* A thread exits after it. The dynamic loader runs constructors from its entry code. */
bool code_is_outermost_call(const Module *module, uint64_t address)
{
    enum {
        NEAR = 160
    };
    uint64_t entry = code_find_entry_point(module);
    return makes_call(module, address, SYS_exit) || (entry && address - entry < NEAR);
}

/* Instructions have one size, so none is missed, and only data among them can be mistaken. */
void code_list_jumps(const Module *module, Range targets, GArray *jumps)
{
    const uint64_t reach = UINT64_C(128) << 20;
    Range code = module_code_within(
        module, (Range){targets.start - MIN(targets.start, reach), targets.end + reach});
    Cursor left = module_cursor(module, code.start);
    for (uint64_t at = code.start; at < code.end; at += INSTRUCTION_SIZE) {
        uint32_t instruction = cursor_read(&left, INSTRUCTION_SIZE);
        if ((instruction & 0x7c000000) != 0x14000000)
            continue;
        Move move = instruction_find_move(instruction, at);
        bool is_call = move.flow == FLOW_CALL;
        Jump jump = {at + (is_call ? INSTRUCTION_SIZE : 0), move.target, is_call};
        if (range_contains(targets, move.target))
            g_array_append_val(jumps, jump);
    }
}

/* Only the part that all stubs share pushes anything, as its first instruction. */
FrameLayout frame_layout_in_stub(const Module *module, uint64_t address)
{
    enum {
        LONGEST = 6
    };
    FrameLayout layout = {LAYOUT_FIXED, .is_in_register = true};
    for (int back = 1; back <= LONGEST; back++) {
        uint32_t instruction = instruction_at(module, address - (uint64_t)back * INSTRUCTION_SIZE);
        if (instruction == PUSH_FOR_LOADER)
            layout.depth = 2 * sizeof(uint64_t);
        if (layout.depth || instruction_find_move(instruction, 0).flow != FLOW_ON)
            break;
    }
    return layout;
}
