#include "sampler/unwind/unwind_rule.h"

#include <dwarf.h>

enum {
    MAX_OPERANDS = 16
};

typedef struct {
    Step *step;
    uint64_t frame_address;
    uint64_t operands[MAX_OPERANDS];
    int count;
} Machine;

static unsigned register_of(const Step *step, uint64_t number)
{
    static const Register numbering_32[] = {X86_AX, X86_CX, X86_DX, X86_BX, X86_SP,
                                            X86_BP, X86_SI, X86_DI, X86_PC};
    if (!step->snapshot->is_32_bit)
        return MIN(number, REGISTER_COUNT);
    return number < G_N_ELEMENTS(numbering_32) ? numbering_32[number] : REGISTER_COUNT;
}

static StepResult push(Machine *machine, uint64_t value)
{
    if (machine->count == MAX_OPERANDS)
        return STEP_NO_RULES;
    machine->operands[machine->count++] =
        machine->step->snapshot->is_32_bit ? (uint32_t)value : value;
    return STEP_DONE;
}

static StepResult push_register(Machine *machine, uint64_t number, uint64_t offset)
{
    unsigned which = register_of(machine->step, number);
    if (!registers_know(&machine->step->registers, which))
        return step_lacks_register(which);
    return push(machine, machine->step->registers.values[which] + offset);
}

static StepResult push_word_at(Machine *machine, uint64_t address)
{
    uint64_t word;
    if (snapshot_read_word(machine->step->snapshot, address, &word))
        return push(machine, word);
    machine->step->missing = address;
    return STEP_OUTSIDE_COPY;
}

/* Only what compilers, linkers and libc put in unwind rules. */
static StepResult apply(Machine *machine, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(machine, op->atom - DW_OP_breg0, op->number);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, op->number);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return push_register(machine, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
    if (op->atom == DW_OP_call_frame_cfa)
        return push(machine, machine->frame_address);
    if (machine->count == 0)
        return STEP_NO_RULES;
    uint64_t top = machine->operands[--machine->count];
    if (op->atom == DW_OP_deref)
        return push_word_at(machine, top);
    if (op->atom == DW_OP_plus_uconst || op->atom == DW_OP_stack_value)
        return push(machine, top + (op->atom == DW_OP_plus_uconst ? op->number : 0));
    if (machine->count == 0)
        return STEP_NO_RULES;
    uint64_t under = machine->operands[--machine->count];
    switch (op->atom) {
    case DW_OP_plus:
        return push(machine, under + top);
    case DW_OP_minus:
        return push(machine, under - top);
    case DW_OP_mul:
        return push(machine, under * top);
    case DW_OP_and:
        return push(machine, under & top);
    case DW_OP_shl:
        return push(machine, under << (top & 63));
    case DW_OP_ge:
        return push(machine, (int64_t)under >= (int64_t)top);
    default:
        return STEP_NO_RULES;
    }
}

static StepResult evaluate(Machine *machine, const Dwarf_Op *ops, size_t count, bool is_location,
                           uint64_t *value)
{
    StepResult result = count ? STEP_DONE : STEP_NO_RULES;
    machine->count = 0;
    for (size_t i = 0; i < count && result == STEP_DONE; i++)
        result = apply(machine, &ops[i]);
    if (result == STEP_DONE && is_location && ops[count - 1].atom != DW_OP_stack_value &&
        ops[count - 1].atom != DW_OP_regx)
        result = push_word_at(machine, machine->operands[--machine->count]);
    if (result == STEP_DONE)
        *value = machine->operands[machine->count - 1];
    return result;
}

static StepResult restore(Machine *machine, Dwarf_Frame *rules, int number)
{
    Step *step = machine->step;
    Register which = register_of(step, number);
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    uint64_t value = 0;
    if (dwarf_frame_register(rules, number, storage, &ops, &count) != 0)
        return STEP_NO_RULES;
    if (count == 0) {
        uint32_t kept = step->snapshot->is_32_bit ? CALLEE_SAVED_32 : CALLEE_SAVED_64;
        if (kept & step->registers.known & 1U << which)
            registers_set(&step->caller, which, step->registers.values[which]);
        return STEP_NO_RULES;
    }
    StepResult result = evaluate(machine, ops, count, true, &value);
    if (result == STEP_DONE)
        registers_set(&step->caller, which, value);
    return result;
}

bool rules_are_outermost(Dwarf_Frame *rules)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    int return_address = dwarf_frame_info(rules, NULL, NULL, NULL);
    return dwarf_frame_register(rules, return_address, storage, &ops, &count) == 0 && count == 0 &&
           ops == storage;
}

StepResult rule_step(Dwarf_Frame *rules, Step *step)
{
    Machine machine = {.step = step};
    Dwarf_Op *ops;
    size_t count;
    int return_address = dwarf_frame_info(rules, NULL, NULL, &step->is_signal_frame);
    if (return_address < 0 || register_of(step, return_address) != X86_PC ||
        dwarf_frame_cfa(rules, &ops, &count) != 0)
        return STEP_NO_RULES;
    if (rules_are_outermost(rules))
        return STEP_OUTERMOST;
    StepResult result = evaluate(&machine, ops, count, false, &machine.frame_address);
    if (result != STEP_DONE)
        return result;
    step->caller = (Registers){0};
    registers_set(&step->caller, X86_SP, machine.frame_address);
    for (int number = 0; number < return_address; number++)
        restore(&machine, rules, number);
    return restore(&machine, rules, return_address);
}
