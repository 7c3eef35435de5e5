#include "isa/lane_op.h"

#include "isa/x86_64/operand_number.h"

#include <glib.h>
#include <string.h>

// How mnemonics start, after any leading v. The first match counts.
// clang-format off
static const struct {
    LaneOperation operation;
    const char *starts[20];
} families[] = {
    {LANE_IMPOSSIBLE, {"movbe", "mulx", "shld", "shrd", "shlx", "shrx", "sarx", "cmpxchg"}},
    {LANE_COPY, {"mov", "nop", "j", "cdqe", "cwde"}},
    {LANE_OTHER, {"andn", "pandn", "addsub"}},
    {LANE_ADD, {"add", "sub", "inc", "dec", "lea", "fmadd", "fnmadd", "padd", "psub"}},
    {LANE_MULTIPLY, {"imul", "muls", "mulp", "pmul"}},
    {LANE_AND, {"and", "pand"}},
    {LANE_OR, {"or", "por"}},
    {LANE_XOR, {"xor", "pxor"}},
    {LANE_EXTREME, {"min", "max", "pmin", "pmax"}},
    {LANE_OTHER, {"cmpss", "cmpsd", "set", "neg", "not", "shl", "shr", "sar", "rol", "ror", "divs", "sqrts",
                  "cvt", "round", "blend", "fmsub", "fnmsub"}},
    {LANE_COMPARE, {"cmp", "test", "comis", "ucomis"}},
    {LANE_SELECT, {"cmov"}},
};
// clang-format on

static LaneOperation operation_of(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const char *const *start = families[i].starts; *start; start++)
            if (g_str_has_prefix(name, *start)) return families[i].operation;
    return LANE_IMPOSSIBLE;
}

static OperandSet register_of(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? set_of(operand->reg.value) : 0;
}

static OperandSet scaled_operands(const char *name, const ZydisDecodedOperand *operands,
                                  unsigned count) {
    if (count < 2) return 0;
    const ZydisDecodedOperand *last = &operands[count - 1];
    const OperandSet first = register_of(operands), second = register_of(last - 1);
    if (g_str_equal(name, "lea"))
        return last->mem.scale > 1 || last->mem.index == last->mem.base ? set_of(last->mem.index)
                                                                        : 0;
    // The digits of a multiply-add say which of its three operands are the factors.
    if (strstr(name, "132")) return first | register_of(last);
    if (strstr(name, "213")) return first | second;
    if (strstr(name, "231")) return second | register_of(last);
    return strstr(name, "sub") || second == register_of(last) ? register_of(last) : 0;
}

// Compilers use the packed forms of copies and of logic on scalars too.
static void describe_vector(const char *name, const ZydisDecodedOperand *operands, LaneOp *lane) {
    const bool is_typeless = lane->operation == LANE_COPY ||
                             (lane->operation >= LANE_AND && lane->operation <= LANE_XOR) ||
                             strstr(name, "andn") || strstr(name, "blend");
    if (is_typeless) {
        lane->element_bytes = 0;
        return;
    }
    lane->is_float = *name != 'p';
    lane->is_packed = !lane->is_float || strstr(name, "ps") || strstr(name, "pd");
    lane->element_bytes = (uint8_t)(strstr(name, "sd") ? 8 : operands->element_size / 8);
}

// Before AVX-512, no vector unit multiplies or converts 64-bit integers. SSE does not shift each
// lane by its own count either.
static bool lacks_vector_form(const char *name, const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operands) {
    const ZydisInstructionCategory category = instruction->meta.category;
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK || category == ZYDIS_CATEGORY_STRINGOP)
        return true;
    if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE)
        return register_of(&operands[instruction->operand_count_visible - 1]) &&
               instruction->operand_count_visible > 1;
    if (g_str_equal(name, "imul") && instruction->operand_count_visible == 1) return true;
    return instruction->operand_width == 64 && (g_str_equal(name, "imul") || strstr(name, "cvt"));
}

LaneOp lane_op_decode(const uint8_t *code, size_t size_bytes) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size_bytes, &instruction, operands)))
        return (LaneOp){.operation = LANE_IMPOSSIBLE};
    const char *name = ZydisMnemonicGetString(instruction.mnemonic);
    name += *name == 'v';
    LaneOp lane = {operation_of(name), .element_bytes = instruction.operand_width / 8};
    lane.is_square_root = strstr(name, "sqrt");
    if (lane.operation == LANE_ADD)
        lane.scaled = scaled_operands(name, operands, instruction.operand_count_visible);
    OperandSet registers = 0;
    for (unsigned i = 0; i < instruction.operand_count_visible; i++)
        registers |= register_of(&operands[i]);
    if (registers >> OPERAND_FIRST_VECTOR) describe_vector(name, operands, &lane);
    if (lacks_vector_form(name, &instruction, operands)) lane.operation = LANE_IMPOSSIBLE;
    return lane;
}
