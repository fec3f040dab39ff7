#include "sampler/arch/x86_64/decode.h"

#include <criterion/criterion.h>

typedef struct {
    const char *text;
    const char *code;
    unsigned length;
    Operation operation;
    int64_t value;
} Case;

#define CODE(bytes) bytes, sizeof(bytes) - 1

static void expect_case(const Case *each, int word)
{
    const uint8_t *code = (const uint8_t *)each->code;
    Instruction got;
    cr_assert(instruction_decode(code, each->length, word, &got), "%s", each->text);
    cr_expect_eq(got.length, each->length, "%s", each->text);
    cr_expect_eq(got.operation, each->operation, "%s", each->text);
    cr_expect(!each->value || got.value == each->value, "%s", each->text);
    cr_expect_not(instruction_decode(code, each->length - 1, word, &got), "%s, cut", each->text);
}

Test(decode, follows_64_bit_code)
{
    static const Case cases[] = {
        {"push rbp", CODE("\x55"), OP_PUSH_BP, -8},
        {"push r13", CODE("\x41\x55"), OP_MOVE_SP, -8},
        {"pop rbp", CODE("\x5d"), OP_POP_BP, 8},
        {"mov rbp, rsp", CODE("\x48\x89\xe5"), OP_BP_FROM_SP, 0},
        {"mov r13, r12", CODE("\x4d\x89\xe5"), OP_OTHER, 0},
        {"lea rbp, [rsp+16]", CODE("\x48\x8d\x6c\x24\x10"), OP_BP_FROM_SP, 16},
        {"lea rsp, [rbp-40]", CODE("\x48\x8d\x65\xd8"), OP_SP_FROM_BP, -40},
        {"sub rsp, 4096", CODE("\x48\x81\xec\x00\x10\x00\x00"), OP_MOVE_SP, -4096},
        {"add rsp, -128", CODE("\x48\x83\xc4\x80"), OP_MOVE_SP, -128},
        {"cmp rsp, 8", CODE("\x48\x83\xfc\x08"), OP_OTHER, 0},
        {"sub rsp, rax", CODE("\x48\x29\xc4"), OP_CLOBBER_SP, 0},
        {"and rsp, -32", CODE("\x48\x83\xe4\xe0"), OP_CLOBBER_SP, 0},
        {"xor spl, spl", CODE("\x40\x30\xe4"), OP_CLOBBER_SP, 0},
        {"mov spl, 0", CODE("\x40\xb4\x00"), OP_CLOBBER_SP, 0},
        {"xor ah, ah", CODE("\x30\xe4"), OP_OTHER, 0},
        {"mov ah, 0", CODE("\xb4\x00"), OP_OTHER, 0},
        {"mov ebp, 1", CODE("\xbd\x01\x00\x00\x00"), OP_CLOBBER_BP, 0},
        {"movzx ebp, al", CODE("\x0f\xb6\xe8"), OP_CLOBBER_BP, 0},
        {"leave", CODE("\xc9"), OP_LEAVE, 0},
        {"call -5", CODE("\xe8\xfb\xff\xff\xff"), OP_CALL, -5},
        {"call [rip+1]", CODE("\xff\x15\x01\x00\x00\x00"), OP_CALL_INDIRECT, 0},
        {"notrack jmp rax", CODE("\x3e\xff\xe0"), OP_JUMP_INDIRECT, 0},
        {"jne +256", CODE("\x0f\x85\x00\x01\x00\x00"), OP_BRANCH, 256},
        {"rep ret", CODE("\xf3\xc3"), OP_RETURN, 0},
        {"ud2", CODE("\x0f\x0b"), OP_TRAP, 0},
        {"endbr64", CODE("\xf3\x0f\x1e\xfa"), OP_OTHER, 0},
        {"movabs rax", CODE("\x48\xb8\x01\x02\x03\x04\x05\x06\x07\x08"), OP_OTHER, 0},
        {"test word [rax], 1", CODE("\x66\xf7\x00\x01\x00"), OP_OTHER, 0},
        {"vzeroupper", CODE("\xc5\xf8\x77"), OP_OTHER, 0},
        {"vpalignr", CODE("\xc4\xe3\x71\x0f\xc2\x04"), OP_OTHER, 0},
        {"vmovdqu64 zmm", CODE("\x62\xf1\xfe\x48\x6f\x46\x01"), OP_OTHER, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_case(&cases[i], 8);
}

Test(decode, follows_32_bit_code)
{
    static const Case cases[] = {
        {"push ebp", CODE("\x55"), OP_PUSH_BP, -4},
        {"inc eax", CODE("\x40"), OP_OTHER, 0},
        {"mov ebp, esp", CODE("\x89\xe5"), OP_BP_FROM_SP, 0},
        {"sub esp, 12", CODE("\x83\xec\x0c"), OP_MOVE_SP, -12},
        {"call to the next instruction", CODE("\xe8\x00\x00\x00\x00"), OP_MOVE_SP, -4},
        {"mov eax, gs:[20]", CODE("\x65\xa1\x14\x00\x00\x00"), OP_OTHER, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_case(&cases[i], 4);
}

Test(decode, stays_within_any_bytes)
{
    for (unsigned first = 0; first < 1 << 16; first++) {
        uint8_t code[MAX_INSTRUCTION_LENGTH];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = first >> (i % 2 * 8);
        Instruction got;
        if (instruction_decode(code, sizeof code, 8, &got) && got.length - 1 >= sizeof code)
            cr_assert_fail("%04x has length %u", first, got.length);
    }
}
