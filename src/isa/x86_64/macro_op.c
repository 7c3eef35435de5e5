#include "isa/macro_op.h"

#include "isa/x86_64/macro_op_kind.h"
#include "isa/x86_64/operand_number.h"
#include "isa/x86_64/registers.h"

#include <glib.h>

enum { FRAME_POINTER = OPERAND_FIRST_GENERAL + RBP };

// One instruction, while its operands are gone through.
typedef struct {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    MacroOp *op;
    RegisterFlow *flow;
    unsigned source_count, result_count;
    bool has_scaled_address;
    RegisterClasses classes;
} Decoding;

static void add_source(Decoding *decoded, uint8_t number) {
    if (decoded->source_count < G_N_ELEMENTS(decoded->op->sources))
        decoded->op->sources[decoded->source_count++] = number;
}

static void add_result(Decoding *decoded, uint8_t number) {
    if (decoded->result_count < G_N_ELEMENTS(decoded->op->results))
        decoded->op->results[decoded->result_count++] = number;
}

// Whether a write keeps a part of the register's old value, and so waits for it.
static bool merges(const Decoding *decoded, const ZydisDecodedOperand *operand, uint8_t number) {
    if (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE) return true;
    if (number < OPERAND_FIRST_MASK) return operand->size < 32;
    // A scalar SSE instruction keeps the other lanes, unless it is a load.
    bool loads = decoded->instruction.meta.category == ZYDIS_CATEGORY_DATAXFER &&
                 decoded->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    return decoded->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           operand->size < 128 && !loads;
}

static void add_to_flow(RegisterFlow *flow, const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        bool is_accessed = operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
        *(is_accessed ? &flow->address : &flow->read) |=
            set_of(operand->mem.base) | set_of(operand->mem.index);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        // After a conditional write, the register may still have its old value.
        if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
            flow->read |= set_of(operand->reg.value);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            flow->written |= set_of(operand->reg.value);
    }
}

static void take_register(Decoding *decoded, const ZydisDecodedOperand *operand) {
    uint8_t number = register_number(operand->reg.value);
    bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    // A processor follows pushes and pops apart, at no cost.
    if (number == OPERAND_NONE || (number == OPERAND_STACK_POINTER && is_hidden)) return;
    bool is_vector = number >= OPERAND_FIRST_MASK || number == OPERAND_FLOAT_STACK;
    *(is_vector ? &decoded->classes.vector : &decoded->classes.general) = true;
    decoded->op->size_bytes = (uint8_t)MAX(decoded->op->size_bytes, operand->size / 8);
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || merges(decoded, operand, number))
        add_source(decoded, number);
    if (writes) add_result(decoded, number);
}

static void take_memory(Decoding *decoded, const ZydisDecodedOperand *operand) {
    MacroOp *op = decoded->op;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool is_push_or_pop = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                          operand->mem.base == ZYDIS_REGISTER_RSP;
    if (is_push_or_pop && op->flags & (OP_LOADS | OP_STORES)) return; // a MacroOp has one address
    op->base = register_number(operand->mem.base);
    op->index = register_number(operand->mem.index);
    op->scale = operand->mem.scale;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        add_source(decoded, OPERAND_ADDRESS);
        decoded->has_scaled_address =
            op->index && (op->scale > 1 || (op->base && operand->mem.disp.has_displacement));
        return;
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
        op->flags |= OP_LOADS;
        add_source(decoded, OPERAND_LOADED);
    }
    if (writes) op->flags |= OP_STORES;
    if (operand->size == 32 || operand->size == 64) op->flags |= OP_WHOLE_WORD;
}

static void take_operands(Decoding *decoded) {
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        add_to_flow(decoded->flow, operand);
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) take_register(decoded, operand);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) take_memory(decoded, operand);
    }
    if (decoded->classes.vector)
        decoded->op->flags = (uint8_t)((decoded->op->flags & ~OP_WHOLE_WORD) | OP_USES_VECTORS);
    const ZydisAccessedFlags *flags = decoded->instruction.cpu_flags;
    if (!flags) return;
    if (flags->tested) add_source(decoded, OPERAND_FLAGS);
    if (flags->modified | flags->set_0 | flags->set_1) add_result(decoded, OPERAND_FLAGS);
}

// Such as xor eax, eax: the result does not wait for the operands.
static bool is_zeroing(const Decoding *decoded) {
    const uint8_t *sources = decoded->op->sources;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_VXORPD:
        return sources[0] == sources[1];
    case ZYDIS_MNEMONIC_VPXORD:
    case ZYDIS_MNEMONIC_VPXORQ:
        return sources[1] == sources[2]; // after the mask
    default:
        return false;
    }
}

// The two forms of zeroing that a RegisterFlow shows as reading nothing.
static bool is_xor_with_itself(const Decoding *decoded) {
    const ZydisDecodedOperand *operands = decoded->operands;
    return (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_XOR ||
            decoded->instruction.mnemonic == ZYDIS_MNEMONIC_PXOR) &&
           operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

static bool copies(const Decoding *decoded) {
    const MacroOp *op = decoded->op;
    if (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_LEA)
        return !op->index && op->results[0] != op->base;
    return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOV && !(op->flags & OP_LOADS);
}

static void treat_special_cases(const Decoding *decoded) {
    MacroOp *op = decoded->op;
    ZydisInstructionCategory category = decoded->instruction.meta.category;
    if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP) {
        *op = MACRO_OP_UNKNOWN;
        op->kind = OP_FREE;
    } else if (category == ZYDIS_CATEGORY_PREFETCH) {
        op->flags = OP_PREFETCHES;
        op->sources[0] = OPERAND_NONE;
    } else if (is_zeroing(decoded)) {
        *op = (MacroOp){.size_bytes = 8, .results = {op->results[0], op->results[1]}};
    } else if (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        *op = (MacroOp){.flags = OP_LOADS | OP_WHOLE_WORD,
                        .size_bytes = 8,
                        .sources = {OPERAND_LOADED},
                        .results = {FRAME_POINTER, OPERAND_DISCARDED},
                        .base = FRAME_POINTER};
    } else if (decoded->has_scaled_address) {
        op->kind = OP_SCALED_ADDRESS;
    } else if (copies(decoded)) {
        op->flags |= OP_COPIES;
    }
}

static bool fuses_with_branch(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST ||
           mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
           mnemonic == ZYDIS_MNEMONIC_DEC;
}

DecodedDependences macro_op_decode(const uint8_t *code, size_t size_bytes, const MacroOp *before) {
    DecodedDependences result = {.op = MACRO_OP_UNKNOWN};
    Decoding decoded = {.op = &result.op, .flow = &result.registers};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size_bytes, &decoded.instruction,
                                           decoded.operands)))
        return result;
    take_operands(&decoded);
    result.op.kind = macro_op_kind(&decoded.instruction, decoded.classes);
    treat_special_cases(&decoded);
    if (is_xor_with_itself(&decoded)) result.registers.read = 0;
    if (fuses_with_branch(decoded.instruction.mnemonic)) result.op.flags |= OP_CAN_FUSE;
    if (decoded.instruction.meta.category == ZYDIS_CATEGORY_COND_BR && before &&
        before->flags & OP_CAN_FUSE) {
        result.op.flags |= OP_FUSED;
        result.op.kind = OP_FREE;
    }
    return result;
}
