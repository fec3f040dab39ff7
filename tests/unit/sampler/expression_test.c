#include "sampler/resolve/unwind/expression.h"

#include <criterion/criterion.h>
#include <dwarf.h>

static uint64_t words[] = {0x2000, 7};
static Snapshot snapshot = {.copies = {{0x1000, sizeof words, (uint8_t *)words, true}}};
static Step step = {.snapshot = &snapshot};
static uint64_t value;

#define EVALUATE(...)                                                                              \
    expression_evaluate(&step, (Dwarf_Op[]){__VA_ARGS__},                                          \
                        sizeof((Dwarf_Op[]){__VA_ARGS__}) / sizeof(Dwarf_Op), 0x1008, &value)
#define OP(name, operand) ((Dwarf_Op){.atom = DW_OP_##name, .number = (operand)})

Test(expression, follows_registers_and_the_stack)
{
    registers_set(&step.registers, REGISTER_SP, 0x1000);
    cr_expect_eq(EVALUATE(OP(bregx, REGISTER_SP), OP(deref, 0), OP(plus_uconst, 8)), STEP_DONE);
    cr_expect_eq(value, 0x2008);
    cr_expect_eq(
        EVALUATE(OP(call_frame_cfa, 0), OP(lit1, 0), OP(drop, 0), OP(const4s, -32), OP(and, 0)),
        STEP_DONE);
    cr_expect_eq(value, 0x1000);
}

Test(expression, says_what_it_lacks)
{
    cr_expect_eq(EVALUATE(OP(bregx, REGISTER_FP)), STEP_NEEDS_FRAME_POINTER);
    cr_expect_eq(EVALUATE(OP(const2u, 0x1010), OP(deref, 0)), STEP_OUTSIDE_COPY);
    cr_expect_eq(step.missing, 0x1010);
}

Test(expression, refuses_what_is_garbled)
{
    cr_expect_eq(EVALUATE(OP(lit1, 0), OP(plus, 0)), STEP_NO_RULES);
    cr_expect_eq(EVALUATE(OP(lit1, 0), OP(drop, 0)), STEP_NO_RULES);
    cr_expect_eq(EVALUATE(OP(lit1, 0), OP(lit1, 0), OP(skip, -3)), STEP_NO_RULES);
}
