/* Recognises calls, and the code with which libc begins threads and ends signal handlers. */
#include "sampler/arch/arch.h"
#include "sampler/arch/x86_64/decode.h"

#include <string.h>

#define CLEAR_BP "\x31\xed" /* xor %ebp, %ebp */

static const uint8_t *bytes_at(const Module *module, uint64_t address, size_t size)
{
    Cursor cursor = module_cursor(module, address);
    return cursor_take(&cursor, size);
}

#define HAS(module, address, code) has_bytes(module, address, code, sizeof(code) - 1)
static bool has_bytes(const Module *module, uint64_t address, const char *code, size_t size)
{
    const uint8_t *bytes = bytes_at(module, address, size);
    return bytes && memcmp(bytes, code, size) == 0;
}

Preceded code_before(const Module *module, uint64_t address, uint64_t *target)
{
    static const unsigned lengths[] = {5, 2, 3, 6, 4, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        Instruction call;
        if (!instruction_at(module, address - lengths[i], &call) || call.length != lengths[i])
            continue;
        if (call.operation == OP_CALL_INDIRECT)
            return PRECEDED_BY_INDIRECT_CALL;
        if (call.operation == OP_CALL && bytes_at(module, address + call.value, 1)) {
            *target = address + call.value;
            return PRECEDED_BY_CALL;
        }
    }
    return PRECEDED_BY_NOTHING;
}

bool code_follows_system_call(const Module *module, uint64_t address)
{
    return HAS(module, address - 2, "\x0f\x05") || HAS(module, address - 2, "\xcd\x80");
}

const Syscall *code_find_loaded_call(MemoryReader memory, uint64_t pc)
{
    enum {
        MOVE_TO_EAX = 0xb8
    };
    uint8_t code[24] = {0};
    memory.read(memory.data, pc - sizeof code, code, sizeof code);
    for (size_t at = sizeof code - 1 - sizeof(int32_t); at-- > 0;) {
        int32_t number;
        memcpy(&number, code + at + 1, sizeof number);
        if (code[at] == MOVE_TO_EAX && syscall_can_be_resumed(syscall_find(number, false)))
            return syscall_find(number, false);
    }
    return NULL;
}

bool code_is_signal_return(const Module *module, uint64_t address)
{
    if (module_is_32_bit(module))
        return HAS(module, address, "\xb8\xad\0\0\0\xcd\x80") ||
               HAS(module, address, "\x58\xb8\x77\0\0\0\xcd\x80");
    return HAS(module, address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
           HAS(module, address, "\xb8\x0f\0\0\0\x0f\x05");
}

bool code_is_context_end(const Module *module, uint64_t address)
{
    if (HAS(module, address, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        address += 4;
    /* glibc's puts the stack pointer back from rbx. */
    return module_is_32_bit(module) ? HAS(module, address, "\x8d\x24\x9c")
                                    : HAS(module, address, "\x48\x89\xdc");
}

/* Just after a system call, and about to clear rbp as an outermost frame does: the end of clone. */
static bool starts_thread(const Module *module, uint64_t address)
{
    enum {
        REACH = 16
    };
    if (!code_follows_system_call(module, address))
        return false;
    for (uint64_t at = address; at < address + REACH; at++) {
        if (HAS(module, at, CLEAR_BP))
            return true;
    }
    return false;
}

bool code_is_first_instruction(const Module *module, uint64_t address, const Registers *registers)
{
    bool is_child = registers_know(registers, X86_AX) && registers->values[X86_AX] == 0;
    return (address && address == code_find_entry_point(module)) ||
           (is_child && starts_thread(module, address));
}

static bool follows_entry_point(const Module *module, uint64_t address)
{
    /* The dynamic loader runs constructors from its entry code. */
    enum {
        NEAR = 96
    };
    uint64_t entry = module_is_32_bit(module) ? 0 : code_find_entry_point(module);
    return entry && address - entry < NEAR;
}

/* The ABI has the outermost frame clear rbp. Nothing between that and the call may save it,
 * return, or make another call. */
bool code_is_outermost_call(const Module *module, uint64_t address)
{
    enum {
        REACH = 32
    };
    for (uint64_t start = address - 2; start + REACH >= address && start < address; start--) {
        if (!HAS(module, start, CLEAR_BP))
            continue;
        Instruction next = {0};
        bool aligns = false;
        uint64_t at = 0;
        while (start + at < address && next.operation < OP_CALL &&
               instruction_at(module, start + at, &next)) {
            at += next.length;
            aligns |=
                next.operation == OP_CLOBBER_SP || (next.operation == OP_MOVE_SP && next.value > 0);
        }
        if (start + at == address && aligns)
            return true;
    }
    return follows_entry_point(module, address);
}

/* A return address is always on the stack, so nothing asks. */
void code_list_jumps(const Module *module, Range targets, GArray *jumps)
{
    (void)module, (void)targets, (void)jumps;
}

FrameLayout frame_layout_in_stub(const Module *module, uint64_t address)
{
    (void)module, (void)address;
    return (FrameLayout){.kind = LAYOUT_UNKNOWN};
}
