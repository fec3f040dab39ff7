#include "sampler/arch/x86_64/decode.h"

#include <string.h>

/* What follows each opcode. m: ModRM. 1, 2: an immediate of that many bytes. z: one of operand
 * size. M, Z: ModRM, then 1 or z. j: a 4-byte distance. v: up to 8 bytes. a: an address.
 * t: ModRM, and an immediate for TEST only. 3: ENTER's. p: a prefix. !: invalid. */
static const char one_byte_forms[] = "mmmm1z!!mmmm1z!!" /* 00 */
                                     "mmmm1z!!mmmm1z!!" /* 10 */
                                     "mmmm1zp!mmmm1zp!" /* 20 */
                                     "mmmm1zp!mmmm1zp!" /* 30 */
                                     "pppppppppppppppp" /* 40 */
                                     "................" /* 50 */
                                     "!!!mppppzZ1M...." /* 60 */
                                     "1111111111111111" /* 70 */
                                     "MZ!Mmmmmmmmmmmmm" /* 80 */
                                     "..........!....." /* 90 */
                                     "aaaa....1z......" /* a0 */
                                     "11111111vvvvvvvv" /* b0 */
                                     "MM2.!!MZ3.2..1!." /* c0 */
                                     "mmmm!!!.mmmmmmmm" /* d0 */
                                     "11111111jj!1...." /* e0 */
                                     "p.pp..tt......mm";
static const char two_byte_forms[] = "mmmm!.....!.!m.M" /* 00 */
                                     "mmmmmmmmmmmmmmmm" /* 10 */
                                     "mmmm!!!!mmmmmmmm" /* 20 */
                                     "......!.!!!!!!!!" /* 30 */
                                     "mmmmmmmmmmmmmmmm" /* 40 */
                                     "mmmmmmmmmmmmmmmm" /* 50 */
                                     "mmmmmmmmmmmmmmmm" /* 60 */
                                     "MMMMmmm.mm!!mmmm" /* 70 */
                                     "jjjjjjjjjjjjjjjj" /* 80 */
                                     "mmmmmmmmmmmmmmmm" /* 90 */
                                     "...mMmmm...mMmmm" /* a0 */
                                     "mmmmmmmmmmMmmmmm" /* b0 */
                                     "mmMmMMMm........" /* c0 */
                                     "mmmmmmmmmmmmmmmm" /* d0 */
                                     "mmmmmmmmmmmmmmmm" /* e0 */
                                     "mmmmmmmmmmmmmmmm";

enum {
    SP = 4,
    BP = 5,
    NONE = -1,
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1
};
enum {
    MAP_ONE_BYTE,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A
};

typedef struct {
    uint8_t bytes[4 * MAX_INSTRUCTION_LENGTH]; /* padded, so that no read needs a check */
    unsigned at;
    int word;
    unsigned rex;
    bool short_operand;
    bool short_address;
    bool has_segment; /* fs or gs */
    bool is_vector;
    int vector_bytes;    /* of an EVEX instruction; otherwise 0 */
    unsigned vector_rex; /* the X and B bits, which a vector instruction has in its own prefix */
    Access access;
    int map;
    uint8_t opcode;
    int extension; /* ModRM's middle field, as part of the opcode */
    int reg;       /* the same field, as a register */
    int rm;        /* the other operand if it is a register */
    int base;      /* if it is memory at one register plus `displacement` */
    int64_t displacement;
    int64_t immediate;
} Decoder;

static int64_t take(Decoder *decoder, unsigned size)
{
    uint64_t value = 0;
    memcpy(&value, decoder->bytes + decoder->at, size);
    decoder->at += size;
    uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static uint8_t take_byte(Decoder *decoder)
{
    return decoder->bytes[decoder->at++];
}

static char one_byte_form(const Decoder *decoder, uint8_t opcode)
{
    bool is_inc_or_dec = decoder->word == 4 && (opcode & 0xf0) == 0x40;
    return is_inc_or_dec ? '.' : one_byte_forms[opcode];
}

static void take_prefixes(Decoder *decoder)
{
    while (decoder->at < MAX_INSTRUCTION_LENGTH &&
           one_byte_form(decoder, decoder->bytes[decoder->at]) == 'p') {
        uint8_t prefix = take_byte(decoder);
        decoder->rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
        decoder->short_operand |= prefix == 0x66;
        decoder->short_address |= prefix == 0x67;
        decoder->has_segment |= prefix == 0x64 || prefix == 0x65;
    }
}

static char take_opcode(Decoder *decoder)
{
    uint8_t first = take_byte(decoder);
    decoder->is_vector = first == 0xc5 || first == 0xc4 || first == 0x62;
    if (first == 0xc5) { /* VEX, and below it the longer VEX and EVEX */
        decoder->map = MAP_0F;
        decoder->at++;
    } else if (first == 0xc4 || first == 0x62) {
        uint8_t second = take_byte(decoder);
        decoder->map = second & 7;
        decoder->vector_rex = decoder->word == 8 ? ~second >> 5 & (REX_X | REX_B) : 0;
        decoder->vector_bytes =
            first == 0x62 ? 16 << (decoder->bytes[decoder->at + 1] >> 5 & 3) : 0;
        decoder->at += first == 0xc4 ? 1 : 2;
    } else if (first == 0x0f) {
        uint8_t second = decoder->bytes[decoder->at];
        decoder->map = second == 0x38 ? MAP_0F38 : second == 0x3a ? MAP_0F3A : MAP_0F;
        decoder->at += decoder->map != MAP_0F;
    } else {
        decoder->opcode = first;
        return one_byte_form(decoder, first);
    }
    decoder->opcode = take_byte(decoder);
    if (decoder->map == MAP_0F && (first == 0x0f || two_byte_forms[decoder->opcode] != '!'))
        return two_byte_forms[decoder->opcode];
    return decoder->map == MAP_0F3A ? 'M' : 'm';
}

static void take_operands(Decoder *decoder)
{
    uint8_t modrm = take_byte(decoder);
    int mode = modrm >> 6;
    int low = modrm & 7;
    int high = decoder->rex & REX_B ? 8 : 0;
    decoder->extension = modrm >> 3 & 7;
    decoder->reg = decoder->extension + (decoder->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        decoder->rm = low + high;
        return;
    }
    unsigned rex = decoder->rex | decoder->vector_rex;
    Access *access = &decoder->access;
    *access = (Access){ACCESS_PLAIN, .base = NO_REGISTER, .index = NO_REGISTER};
    if (low == SP) {
        uint8_t sib = take_byte(decoder);
        int index = (sib >> 3 & 7) + (rex & REX_X ? 8 : 0);
        access->index = (int8_t)(index == SP ? NO_REGISTER : index);
        access->scale = 1 << (sib >> 6);
        low = sib & 7;
    } else if (mode == 0 && low == BP && decoder->word == 8) {
        access->base = NEXT_INSTRUCTION;
    }
    bool has_base = mode != 0 || low != BP;
    if (has_base)
        access->base = (int8_t)(low + (rex & REX_B ? 8 : 0));
    decoder->base = has_base && access->index == NO_REGISTER ? low + high : NONE;
    decoder->displacement = take(decoder, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    /* EVEX counts a short one in operands, which nearly always are whole vectors. */
    int unit = decoder->vector_bytes && mode == 1 ? decoder->vector_bytes : 1;
    access->displacement = (int32_t)decoder->displacement * unit;
}

static unsigned immediate_size(const Decoder *decoder, char form)
{
    unsigned operand = decoder->short_operand && !(decoder->rex & REX_W) ? 2 : 4;
    switch (form) {
    case '1':
    case '2':
    case '3':
        return form - '0';
    case 'M':
        return 1;
    case 'z':
    case 'Z':
        return operand;
    case 'j':
        return 4;
    case 'v':
        return decoder->rex & REX_W ? 8 : operand;
    case 'a':
        return decoder->short_address ? decoder->word / 2 : decoder->word;
    case 't':
        return decoder->extension > 1 ? 0 : decoder->opcode & 1 ? operand : 1;
    default:
        return 0;
    }
}

static Instruction doing(Operation operation, int64_t value)
{
    return (Instruction){.operation = operation, .value = value};
}

/* A register receives `source` plus `offset`; `source` is NONE for anything else. */
static Instruction assigning(int destination, int source, int64_t offset)
{
    if (destination == SP)
        return doing(source == SP   ? OP_MOVE_SP
                     : source == BP ? OP_SP_FROM_BP
                                    : OP_CLOBBER_SP,
                     offset);
    if (destination == BP)
        return doing(source == SP ? OP_BP_FROM_SP : OP_CLOBBER_BP, offset);
    return doing(OP_OTHER, 0);
}

static Instruction describe_arithmetic(const Decoder *decoder)
{
    enum {
        ADD = 0,
        SUBTRACT = 5,
        COMPARE = 7
    };
    uint8_t opcode = decoder->opcode;
    bool wide = decoder->rex & REX_W || (decoder->word == 4 && !decoder->short_operand);
    if (opcode == 0x81 || opcode == 0x83) {
        int64_t amount = decoder->extension == ADD ? decoder->immediate : -decoder->immediate;
        bool adds = wide && (decoder->extension == ADD || decoder->extension == SUBTRACT);
        return assigning(decoder->extension == COMPARE ? NONE : decoder->rm,
                         adds ? decoder->rm : NONE, amount);
    }
    if (opcode == 0x89)
        return assigning(decoder->rm, wide ? decoder->reg : NONE, 0);
    if (opcode == 0x8b)
        return assigning(decoder->reg, wide ? decoder->rm : NONE, 0);
    if (opcode == 0x8d)
        return assigning(decoder->reg, wide ? decoder->base : NONE, decoder->displacement);
    /* With REX, the byte forms reach the low ends of rsp and rbp: gcc aligns by "xor spl, spl". */
    bool is_low_byte = decoder->rex && !(opcode & 1);
    if (is_low_byte && opcode == 0x80)
        return assigning(decoder->extension == COMPARE ? NONE : decoder->rm, NONE, 0);
    if (((opcode < 0x38 && !(opcode & 4)) || opcode == 0x88 || opcode == 0x8a) &&
        (opcode & 1 || is_low_byte))
        return assigning(opcode & 2 ? decoder->reg : decoder->rm, NONE, 0);
    if (opcode == 0xc7 || opcode == 0xc1 || opcode == 0xd1 || opcode == 0xd3)
        return assigning(decoder->rm, NONE, 0);
    if (opcode == 0x63 || opcode == 0x69 || opcode == 0x6b)
        return assigning(decoder->reg, NONE, 0);
    if (opcode == 0x87)
        return assigning(decoder->reg == SP ? SP : decoder->rm, NONE, 0);
    return doing(OP_OTHER, 0);
}

static bool is_conditional_or_widening_move(uint8_t second_byte)
{
    return (second_byte & 0xf0) == 0x40 || (second_byte & 0xf6) == 0xb6;
}

static Instruction describe(const Decoder *decoder)
{
    uint8_t opcode = decoder->opcode;
    int embedded = (opcode & 7) + (decoder->rex & REX_B ? 8 : 0);
    if (decoder->map == MAP_0F && (opcode & 0xf0) == 0x80)
        return doing(OP_BRANCH, decoder->immediate);
    if (decoder->map == MAP_0F && !decoder->is_vector && is_conditional_or_widening_move(opcode))
        return assigning(decoder->reg, NONE, 0);
    if (decoder->map != MAP_ONE_BYTE)
        return doing(decoder->map == MAP_0F && opcode == 0x0b ? OP_TRAP : OP_OTHER, 0);
    switch (opcode) {
    case 0x50 ... 0x57:
        return doing(embedded == BP ? OP_PUSH_BP : OP_MOVE_SP, -decoder->word);
    case 0x58 ... 0x5f:
        return doing(embedded == BP   ? OP_POP_BP
                     : embedded == SP ? OP_CLOBBER_SP
                                      : OP_MOVE_SP,
                     decoder->word);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return doing(OP_MOVE_SP, -decoder->word);
    case 0x8f:
    case 0x9d:
        return doing(OP_MOVE_SP, decoder->word);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return doing(OP_BRANCH, decoder->immediate);
    case 0xb0 ... 0xb7:
        return assigning(decoder->rex ? embedded : NONE, NONE, 0);
    case 0xb8 ... 0xbf:
        return assigning(embedded, NONE, 0);
    case 0xc2:
    case 0xc3:
        return doing(OP_RETURN, 0);
    case 0xc8:
        return doing(OP_CLOBBER_SP, 0);
    case 0xc9:
        return doing(OP_LEAVE, 0);
    case 0xcc:
    case 0xf4:
        return doing(OP_TRAP, 0);
    case 0xe8: /* 32-bit code calls the next instruction, to pop its own address */
        return decoder->immediate || decoder->word == 8 ? doing(OP_CALL, decoder->immediate)
                                                        : doing(OP_MOVE_SP, -decoder->word);
    case 0xe9:
    case 0xeb:
        return doing(OP_JUMP, decoder->immediate);
    case 0xff:
        if (decoder->extension == 2 || decoder->extension == 4)
            return doing(decoder->extension == 2 ? OP_CALL_INDIRECT : OP_JUMP_INDIRECT, 0);
        return doing(decoder->extension == 6 ? OP_MOVE_SP : OP_OTHER, -decoder->word);
    default:
        return describe_arithmetic(decoder);
    }
}

static bool decode(Decoder *decoder, const uint8_t *code, size_t available, int word)
{
    *decoder = (Decoder){.word = word, .reg = NONE, .rm = NONE, .base = NONE};
    size_t size = available < MAX_INSTRUCTION_LENGTH ? available : MAX_INSTRUCTION_LENGTH;
    memcpy(decoder->bytes, code, size);
    take_prefixes(decoder);
    char form = take_opcode(decoder);
    if (strchr("mMZt", form))
        take_operands(decoder);
    decoder->immediate = take(decoder, immediate_size(decoder, form));
    return form != '!' && form != 'p' && decoder->at <= size;
}

bool instruction_decode(const uint8_t *code, size_t available, int word, Instruction *instruction)
{
    Decoder decoder;
    bool is_valid = decode(&decoder, code, available, word);
    *instruction = describe(&decoder);
    instruction->length = decoder.at;
    return is_valid;
}

static Access describe_access(const Decoder *decoder)
{
    enum {
        SI = 6,
        DI = 7
    };
    uint8_t opcode = decoder->opcode;
    Operation operation = describe(decoder).operation;
    if (decoder->map == MAP_ONE_BYTE && opcode >= 0xa4 && opcode <= 0xaf && (opcode | 1) != 0xa9)
        return (Access){ACCESS_STRING, (opcode | 1) == 0xad ? SI : DI,
                        .index = opcode <= 0xa7 ? SI : NO_REGISTER};
    bool only_computes = decoder->map == MAP_ONE_BYTE
                             ? opcode == 0x8d
                             : decoder->map == MAP_0F && (opcode == 0x0d || opcode >> 3 == 3);
    if (only_computes) /* lea, or a prefetch or a long nop */
        return (Access){.kind = ACCESS_NONE};
    bool has_vector_index =
        decoder->map == MAP_0F38 && (opcode >> 2 == 0x24 || opcode >> 2 == 0x28);
    bool has_address = decoder->map == MAP_ONE_BYTE && opcode >> 2 == 0x28;
    bool uses_stack = operation == OP_PUSH_BP || operation == OP_POP_BP || operation == OP_LEAVE ||
                      operation == OP_CALL || operation == OP_CALL_INDIRECT ||
                      operation == OP_RETURN || operation == OP_CLOBBER_SP ||
                      (operation == OP_MOVE_SP && opcode != 0x81 && opcode != 0x83);
    return decoder->has_segment || decoder->short_address || has_vector_index || has_address ||
                   uses_stack
               ? (Access){.kind = ACCESS_UNKNOWN}
               : decoder->access;
}

bool instruction_find_access(const uint8_t code[MAX_INSTRUCTION_LENGTH], int word, Access *access,
                             unsigned *length)
{
    Decoder decoder;
    bool is_valid = decode(&decoder, code, MAX_INSTRUCTION_LENGTH, word);
    *access = describe_access(&decoder);
    *length = decoder.at;
    return is_valid;
}

bool instruction_at(const Module *module, uint64_t address, Instruction *instruction)
{
    Cursor code = module_cursor(module, address);
    return code.data &&
           instruction_decode(code.data, code.left, module_word_size(module), instruction);
}
