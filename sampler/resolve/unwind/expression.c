#include "sampler/resolve/unwind/expression.h"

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
    Register which = register_from_dwarf(number, machine->step->snapshot->is_32_bit);
    if (!registers_know(&machine->step->registers, which))
        return step_lacks_register(which);
    return push(machine, machine->step->registers.values[which] + offset);
}

static StepResult push_word_at(Machine *machine, uint64_t address)
{
    uint64_t word;
    return step_read(machine->step, address, &word) ? push(machine, word) : STEP_OUTSIDE_COPY;
}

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
    if (op->atom == DW_OP_drop)
        return STEP_DONE;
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

StepResult expression_evaluate(Step *step, const Dwarf_Op *ops, size_t count,
                               uint64_t frame_address, uint64_t *value)
{
    Machine machine = {.step = step, .frame_address = frame_address};
    StepResult result = STEP_DONE;
    for (size_t i = 0; i < count && result == STEP_DONE; i++)
        result = apply(&machine, &ops[i]);
    if (result != STEP_DONE || !machine.count)
        return result == STEP_DONE ? STEP_NO_RULES : result;
    *value = machine.operands[machine.count - 1];
    return STEP_DONE;
}
