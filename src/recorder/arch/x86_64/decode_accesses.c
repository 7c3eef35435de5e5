#include "recorder/arch/x86_64/decode_accesses.h"

#include "recorder/core/numbers.h"

static bool is_32_bit(ZydisRegister reg) {
    return reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D;
}

static bool is_rip(ZydisRegister reg) {
    return reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP;
}

static OperandAddress address_of(const Instruction *instruction,
                                 const ZydisDecodedOperand *operand) {
    const ZydisDecodedOperandMem *mem = &operand->mem;
    MemoryOperand memory = {
        .base = general_register(mem->base),
        .index = general_register(mem->index),
        .scale = mem->scale ? mem->scale : 1,
        .address32 = is_32_bit(mem->base) || is_32_bit(mem->index),
        .displacement = mem->disp.value,
    };
    if (is_rip(mem->base)) memory.displacement += (int64_t)instruction_end(instruction);
    if (memory.base == NO_REGISTER && memory.index == NO_REGISTER &&
        instruction->decoded.address_width == 32)
        memory.displacement = (uint32_t)memory.displacement;
    Segment segment = SEGMENT_NONE;
    if (mem->type != ZYDIS_MEMOP_TYPE_AGEN && mem->segment == ZYDIS_REGISTER_FS)
        segment = SEGMENT_FS;
    if (mem->type != ZYDIS_MEMOP_TYPE_AGEN && mem->segment == ZYDIS_REGISTER_GS)
        segment = SEGMENT_GS;
    return (OperandAddress){memory, segment};
}

static AccessHint hint_of(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PREFETCH:
    case ZYDIS_MNEMONIC_PREFETCHW:
    case ZYDIS_MNEMONIC_PREFETCHT0:
        return HINT_PREFETCH_L1;
    case ZYDIS_MNEMONIC_PREFETCHT1:
    case ZYDIS_MNEMONIC_PREFETCHT2:
        return HINT_PREFETCH_L2;
    case ZYDIS_MNEMONIC_PREFETCHNTA:
        return HINT_PREFETCH_NON_TEMPORAL;
    // movntdqa is not among these: on ordinary memory it is an ordinary load.
    case ZYDIS_MNEMONIC_MOVNTI:
    case ZYDIS_MNEMONIC_MOVNTQ:
    case ZYDIS_MNEMONIC_MOVNTDQ:
    case ZYDIS_MNEMONIC_MOVNTPS:
    case ZYDIS_MNEMONIC_MOVNTPD:
    case ZYDIS_MNEMONIC_MOVNTSS:
    case ZYDIS_MNEMONIC_MOVNTSD:
    case ZYDIS_MNEMONIC_VMOVNTDQ:
    case ZYDIS_MNEMONIC_VMOVNTPS:
    case ZYDIS_MNEMONIC_VMOVNTPD:
        return HINT_NON_TEMPORAL_STORE;
    default:
        return HINT_NONE;
    }
}

// Cache maintenance, and the prefetches that have no AccessHint, name an address but count as
// nothing.
static bool accesses_memory(const ZydisDecodedInstruction *decoded) {
    if (hint_of(decoded) != HINT_NONE) return true;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return false;
    default:
        return decoded->mnemonic != ZYDIS_MNEMONIC_CLFLUSH;
    }
}

static void describe_gather(const Instruction *instruction, const ZydisDecodedOperand *operand,
                            Access *access) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    AccessDefinition *definition = &access->definition;
    bool evex = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    uint8_t element_bytes = (evex ? decoded->raw.evex.W : decoded->raw.vex.W) ? 8 : 4;
    definition->form = FORM_GATHER;
    definition->size_bytes = element_bytes;
    definition->index_bytes = decoded->opcode & 1 ? 8 : 4; // the odd opcodes take quadwords
    definition->lanes =
        (uint8_t)(decoded->avx.vector_length / 8 / max_u64(element_bytes, definition->index_bytes));
    definition->scale = access->address.memory.scale;
    definition->mask_bytes = evex ? 0 : element_bytes;
    access->second = operand->mem.index;
    access->mask = evex ? decoded->avx.mask.reg : instruction->operands[2].reg.value;
}

static void describe_lanes(Access *access, AccessForm form, unsigned element_bytes,
                           ZydisRegister mask) {
    AccessDefinition *definition = &access->definition;
    definition->form = form;
    definition->lanes = (uint8_t)(definition->size_bytes / element_bytes);
    definition->size_bytes = (uint16_t)element_bytes;
    access->mask = mask;
}

// Whether an AVX-512 mask decides which elements of the memory operand are accessed.
static bool mask_selects_memory(const ZydisDecodedInstruction *decoded) {
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX ||
        decoded->avx.mask.reg <= ZYDIS_REGISTER_K0 ||
        decoded->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID)
        return false;
    switch (decoded->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF: // no fault suppression: the whole operand is accessed
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return false;
    default:
        return true;
    }
}

static void describe_special(const Instruction *instruction, const ZydisDecodedOperand *operand,
                             Access *access) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const ZydisDecodedOperand *second = &instruction->operands[1];
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_XLAT:
        access->adds_al = true;
        return;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        if (second->type != ZYDIS_OPERAND_TYPE_REGISTER) return;
        access->definition.form = FORM_BIT_STRING;
        access->second = second->reg.value;
        return;
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
        access->definition.mask_bytes = 4;
        describe_lanes(access, FORM_MASKED, 4, second->reg.value);
        return;
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        access->definition.mask_bytes = 8;
        describe_lanes(access, FORM_MASKED, 8, second->reg.value);
        return;
    default:
        break;
    }
    if (instruction->operation == OP_STRING) {
        access->definition.form = FORM_STRING;
    } else if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        describe_gather(instruction, operand, access);
    } else if (mask_selects_memory(decoded) && operand->element_size >= 8) {
        bool packed = decoded->meta.category == ZYDIS_CATEGORY_COMPRESS ||
                      decoded->meta.category == ZYDIS_CATEGORY_EXPAND;
        describe_lanes(access, packed ? FORM_PACKED : FORM_MASKED, operand->element_size / 8U,
                       decoded->avx.mask.reg);
    }
}

static void add_access(Instruction *instruction, const ZydisDecodedOperand *operand,
                       AccessKind kind) {
    if (instruction->access_count == INSTRUCTION_MAX_ACCESSES) return;
    Access *access = &instruction->accesses[instruction->access_count++];
    uint16_t size_bytes = (uint16_t)min_u64(max_u64(operand->size / 8U, 1), ACCESS_MAX_BYTES);
    *access = (Access){
        .address = address_of(instruction, operand),
        .definition = {.size_bytes = size_bytes,
                       .kind = kind,
                       .hint = hint_of(&instruction->decoded)},
    };
    if (access_is_prefetch(&access->definition)) {
        access->definition.size_bytes = 1;
        access->definition.kind = ACCESS_LOAD;
    }
    MemoryOperand *memory = &access->address.memory;
    bool implicit = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    // A push or a call stores below the stack pointer.
    if (memory->base == RSP && implicit && kind == ACCESS_STORE) memory->displacement = -size_bytes;
    // A pop to memory computes its address from the stack pointer that it leaves.
    if (memory->base == RSP && !implicit && instruction->decoded.mnemonic == ZYDIS_MNEMONIC_POP)
        memory->displacement += size_bytes;
    describe_special(instruction, operand, access);
    bool can_be_rewritten = (instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
                            !implicit && access->definition.form != FORM_GATHER;
    instruction->gs_through_fs |= access->address.segment == SEGMENT_GS && !can_be_rewritten;
}

void decode_accesses(Instruction *instruction) {
    instruction->access_count = 0;
    instruction->has_operand_address = instruction->rip_relative = instruction->gs_through_fs =
        false;
    const ZydisDecodedOperand *stores[ZYDIS_MAX_OPERAND_COUNT];
    unsigned store_count = 0;
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
            instruction->has_operand_address = true;
            instruction->rip_relative = is_rip(operand->mem.base);
            instruction->operand_address = address_of(instruction, operand);
        }
        bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || !accesses_memory(&instruction->decoded))
            continue;
        if (reads)
            add_access(instruction, operand, writes ? ACCESS_MODIFY : ACCESS_LOAD);
        else if (writes)
            stores[store_count++] = operand;
    }
    for (unsigned i = 0; i < store_count; i++) add_access(instruction, stores[i], ACCESS_STORE);
}
