/* Waits under a function whose unwind rule is an expression that jumps back to its own start. */
#include "tests/targets/target.h"

NOINLINE static void answer_questions(void)
{
    serve(NULL);
}

static void (*volatile then)(void) = answer_questions;

NOINLINE static void with_endless_rule(void)
{
    /* DW_CFA_def_cfa_expression, 3 bytes: DW_OP_skip -3 */
    __asm__ volatile(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
    then();
    KEEP_FRAME();
}

int main(void)
{
    with_endless_rule();
    return 1;
}
