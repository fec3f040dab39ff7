#include "sampler/resolve/unwind/unwind_rule.h"

#include "sampler/resolve/unwind/expression.h"

#include <dwarf.h>
#include <stdlib.h>

/* False if the rules say that the register's value is lost. */
static bool read_register(UnwindRule *rule, Dwarf_Frame *frame, int number, bool is_32_bit)
{
    Register which = register_from_dwarf(number, is_32_bit);
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
        return true;
    /* Not by libdw's word: of the registers that go unmentioned, it keeps rax and loses rbx. */
    if (count == 0) {
        if (register_survives_calls(which, is_32_bit) ||
            (which == rule->link && !CALL_PUSHED_WORDS))
            rule->kept |= REGISTER_BIT(which);
        return ops == NULL;
    }
    bool is_from_frame = count == 2 && ops[0].atom == DW_OP_call_frame_cfa;
    if (is_from_frame && ops[1].atom == DW_OP_plus_uconst &&
        (int64_t)ops[1].number == (int16_t)ops[1].number) {
        rule->saved |= REGISTER_BIT(which);
        rule->saved_at[which] = (int16_t)ops[1].number;
    } else if (!(which == REGISTER_SP && is_from_frame && ops[1].atom == DW_OP_stack_value)) {
        rule->computed |= REGISTER_BIT(number);
    }
    return true;
}

/* The rules of glibc 2.36's resolver of stubs on arm64 leave out what the stub has pushed. */
static void enclose_return_address(UnwindRule *rule)
{
    int16_t at = rule->saved_at[rule->link];
    if (CALL_PUSHED_WORDS || rule->base != REGISTER_SP || rule->computed || at != sizeof(uint64_t))
        return;
    rule->is_mended = true;
    rule->offset += 2 * (int64_t)at;
    for (int which = 0; which < REGISTER_COUNT; which++)
        rule->saved_at[which] = (int16_t)(rule->saved_at[which] - 2 * at);
}

static UnwindRule read_rule(Dwarf_Frame *frame, bool is_32_bit)
{
    UnwindRule rule = {.outcome = STEP_NO_RULES, .base = REGISTER_COUNT};
    Dwarf_Op *ops;
    size_t count;
    int return_address = frame ? dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame) : -1;
    rule.link =
        return_address < 0 ? REGISTER_COUNT : register_from_dwarf(return_address, is_32_bit);
    if (rule.link == REGISTER_COUNT || (CALL_PUSHED_WORDS && rule.link != REGISTER_PC) ||
        dwarf_frame_cfa(frame, &ops, &count) != 0)
        return rule;
    if (count == 1 && ops->atom == DW_OP_bregx) {
        rule.base = register_from_dwarf(ops->number, is_32_bit);
        rule.offset = (int64_t)ops->number2;
    }
    for (int number = 0; register_from_dwarf(number, is_32_bit) != REGISTER_COUNT; number++) {
        if (number != return_address)
            read_register(&rule, frame, number, is_32_bit);
    }
    if (!read_register(&rule, frame, return_address, is_32_bit))
        rule.outcome = STEP_OUTERMOST;
    else if ((rule.saved | rule.kept) & REGISTER_BIT(rule.link) ||
             rule.computed & REGISTER_BIT(return_address))
        rule.outcome = STEP_DONE;
    enclose_return_address(&rule);
    return rule;
}

UnwindRule unwind_rule_read(Dwarf_Frame *frame, bool is_32_bit)
{
    UnwindRule rule = read_rule(frame, is_32_bit);
    if (rule.base == REGISTER_COUNT || rule.computed)
        rule.expressions = frame;
    else
        free(frame);
    return rule;
}

void unwind_rule_clear(UnwindRule *rule)
{
    free(rule->expressions);
}

static StepResult find_frame_address(const UnwindRule *rule, Step *step, uint64_t *address)
{
    if (rule->base != REGISTER_COUNT) {
        *address = step->registers.values[rule->base] + rule->offset;
        return registers_know(&step->registers, rule->base) ? STEP_DONE
                                                            : step_lacks_register(rule->base);
    }
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(rule->expressions, &ops, &count) != 0)
        return STEP_NO_RULES;
    return expression_evaluate(step, ops, count, 0, address);
}

static StepResult compute_register(const UnwindRule *rule, Step *step, int number,
                                   uint64_t frame_address)
{
    Register which = register_from_dwarf(number, step->snapshot->is_32_bit);
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    uint64_t value;
    if (which == REGISTER_COUNT ||
        dwarf_frame_register(rule->expressions, number, storage, &ops, &count) != 0)
        return STEP_NO_RULES;
    StepResult result = expression_evaluate(step, ops, count, frame_address, &value);
    if (result != STEP_DONE)
        return result;
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        return step_restore(step, which, value) ? STEP_DONE : STEP_OUTSIDE_COPY;
    registers_set(&step->caller, which, value);
    return STEP_DONE;
}

StepResult unwind_rule_step(const UnwindRule *rule, Step *step)
{
    uint64_t frame_address;
    StepResult result = rule->outcome;
    if (result != STEP_DONE ||
        (result = find_frame_address(rule, step, &frame_address)) != STEP_DONE)
        return result;
    step->is_signal_frame = rule->is_signal_frame;
    step->caller = step->registers;
    step->caller.known &= rule->kept;
    registers_set(&step->caller, REGISTER_SP, frame_address);
    /* Only the return address is needed now. It comes last of its kind, so its failure is told. */
    for (uint64_t left = rule->saved; left; left &= left - 1) {
        Register which = __builtin_ctzll(left);
        step_restore(step, which, frame_address + rule->saved_at[which]);
    }
    for (uint64_t left = rule->computed; left; left &= left - 1)
        result = compute_register(rule, step, __builtin_ctzll(left), frame_address);
    if (registers_know(&step->caller, rule->link)) {
        step_return_to(step, step->caller.values[rule->link]);
        return STEP_DONE;
    }
    return rule->saved & REGISTER_BIT(rule->link)  ? STEP_OUTSIDE_COPY
           : rule->kept & REGISTER_BIT(rule->link) ? STEP_NEEDS_LINK
                                                   : result;
}
