/* Waits on a stack of its own making, under a function whose unwind rules lead back. */
#include "tests/targets/target.h"

void call_on_stack(void (*function)(void), char *top);

__asm__(".text\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
        "    mov %rsp, -16(%rsi)\n"
        "    lea -16(%rsi), %rsp\n"
        /* DW_CFA_def_cfa_expression, 5 bytes: the word at rsp, plus 8 */
        ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n"
        "    call *%rdi\n"
        "    ud2\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n");

NOINLINE static void answer_questions(void)
{
    serve(NULL);
}

int main(void)
{
    static _Alignas(16) char stack[1 << 17];
    call_on_stack(answer_questions, stack + sizeof stack);
    return 1;
}
