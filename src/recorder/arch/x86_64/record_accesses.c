// Emits the stores that put an instruction's addresses in its block's record, and describes to the
// host how to read them. A register is stored once for all the accesses that are based on it.
#include "recorder/arch/x86_64/builder.h"
#include "recorder/core/recorder.h"

static bool is_recorded(const Instruction *instruction) {
    const RecorderSettings *settings = &recorder.settings;
    Operation operation = instruction->operation;
    if (!settings->record_addresses) return false;
    if (!settings->omit_data_addresses || operation == OP_STRING) return true;
    return !settings->omit_return_slots &&
           (operation == OP_CALL || operation == OP_INDIRECT_CALL || operation == OP_RETURN);
}

bool accesses_need_own_block(const Instruction *instruction) {
    return is_recorded(instruction) && instruction->access_count &&
           instruction->accesses[0].definition.form != FORM_PLAIN;
}

unsigned accesses_word_count(const Instruction *instruction) {
    return is_recorded(instruction) ? instruction->access_count : 0;
}

static uint8_t take_words(Builder *builder, unsigned count) {
    uint8_t first = builder->fragment.record_words;
    builder->fragment.record_words = (uint8_t)(first + count);
    return first;
}

// The ModRM byte and displacement of an operand in the record.
static void emit_record_operand(Builder *builder, unsigned reg, uint8_t word, bool wide) {
    emit_8(&builder->code, modrm(wide ? 2 : 1, reg, R11));
    unsigned index = builder->record_offset_count++;
    builder->record_offsets[index].at = builder->code.at;
    builder->record_offsets[index].wide = wide;
    emit_bytes(&builder->code, &(int32_t){8 * word}, wide ? 4 : 1);
}

static void store_word(Builder *builder, Register reg, uint8_t word) {
    builder_need_cursor(builder);
    emit_8(&builder->code, reg >= R8 ? 0x4d : 0x49);
    emit_8(&builder->code, OPCODE_STORE);
    emit_record_operand(builder, reg, word, false);
}

static uint8_t record_register(Builder *builder, Register reg) {
    uint8_t word = take_words(builder, 1);
    store_word(builder, reg, word);
    return word;
}

static uint8_t record_vector(Builder *builder, ZydisRegister reg) {
    unsigned number = (unsigned)ZydisRegisterGetId(reg);
    unsigned size_bytes = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8U;
    unsigned length = size_bytes / 32; // 0, 1 or 2
    unsigned not_r = ~number << 4 & 0x80;
    builder_need_cursor(builder);
    Emitter *code = &builder->code;
    if (number < 16 && length < 2) { // vmovdqu
        EMIT(code, 0xc4, (uint8_t)(not_r | 0x41), (uint8_t)(0x7a | length << 2), 0x7f);
    } else { // vmovdqu32
        EMIT(code, 0x62, (uint8_t)(not_r | 0x41 | (~number & 0x10)), 0x7e,
             (uint8_t)(0x08 | length << 5), 0x7f);
    }
    uint8_t word = take_words(builder, size_bytes / 8);
    emit_record_operand(builder, number, word, true);
    return word;
}

static uint8_t record_mask(Builder *builder, const Access *access) {
    if (access->definition.mask_bytes) return record_vector(builder, access->mask);
    builder_need_cursor(builder);
    // kmovq needs AVX512BW, which every instruction with over 16 lanes needs too; else kmovw.
    EMIT(&builder->code, 0xc4, 0xc1, access->definition.lanes > 16 ? 0xf8 : 0x78, 0x91);
    uint8_t word = take_words(builder, 1);
    emit_record_operand(builder, access->mask - ZYDIS_REGISTER_K0, word, false);
    return word;
}

static void record_xlat_address(Builder *builder, const Access *access,
                                AccessDefinition *definition) {
    EMIT(&builder->code, 0x44, 0x0f, 0xb6, 0xd0); // movzx r10d, al
    builder->r10_is_programs = true;              // so that it is used as it is
    Address address = access->address;
    address.memory.index = R10;
    builder_compute_address(builder, address);
    definition->word = record_register(builder, R10);
}

static void record_address(Builder *builder, Address address, AccessDefinition *definition) {
    Memory memory = address.memory;
    bool constant = memory.base == NO_REGISTER && memory.index == NO_REGISTER;
    definition->offset = (uint64_t)memory.displacement;
    if (constant && address.segment == SEGMENT_NONE) return;
    if (!constant &&
        (memory.index != NO_REGISTER || memory.address32 || address.segment != SEGMENT_NONE)) {
        builder_compute_address(builder, address);
        definition->offset = 0;
        definition->word = record_register(builder, R10);
        return;
    }
    KnownValue *known =
        constant ? &builder->known_segment[address.segment] : &builder->known[memory.base];
    if (!known->word || !recorder_uses(OPTIMISATION_SHARED_BASES)) {
        if (constant) {
            emit_slot(&builder->code, OPCODE_LOAD, R10, segment_slot(address.segment));
            builder->r10_is_programs = false;
        }
        Register holder = constant ? R10 : builder_read_register(builder, memory.base);
        *known = (KnownValue){.word = record_register(builder, holder)};
    }
    definition->word = known->word;
    definition->offset += (uint64_t)known->delta;
}

static void record_access(Builder *builder, const Access *access, unsigned index) {
    BlockFacts *facts = &builder->facts;
    AccessDefinition *definition = &facts->accesses[facts->block.access_count++];
    *definition = access->definition;
    definition->instruction = builder->state.completed;
    if (access->adds_al)
        record_xlat_address(builder, access, definition);
    else
        record_address(builder, access->address, definition);
    if (definition->form == FORM_STRING) {
        definition->second_word = take_words(builder, 1);
        builder->fragment.string_registers[index] = access->address.memory.base;
        if (access->address.segment != SEGMENT_NONE)
            builder->fragment.string_source_base = (uint8_t)segment_slot(access->address.segment);
        builder->fragment.string_address32 = access->address.memory.address32;
    }
    if (definition->form == FORM_BIT_STRING)
        definition->second_word = record_register(
            builder, builder_read_register(builder, general_register(access->second)));
    if (definition->form == FORM_GATHER)
        definition->second_word = record_vector(builder, access->second);
    if (access->mask) definition->mask_word = record_mask(builder, access);
}

void accesses_record_before(Builder *builder, const Instruction *instruction) {
    if (!is_recorded(instruction)) return;
    for (unsigned i = 0; i < instruction->access_count; i++)
        record_access(builder, &instruction->accesses[i], i);
    if (instruction->operation == OP_STRING) builder_set_flags(builder, STATE_STRING_RUNS, 0);
}

// Follows a register through the instructions that add a constant to it.
static bool adds_constant(const Instruction *instruction, Register reg, int64_t *constant) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
    if (decoded->operand_width != 64) return false;
    bool is_first =
        first->type == ZYDIS_OPERAND_TYPE_REGISTER && general_register(first->reg.value) == reg;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        *constant = -8;
        return true;
    case ZYDIS_MNEMONIC_POP:
        *constant = 8;
        return !is_first;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
        *constant = second->imm.value.s * (decoded->mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
        return true;
    default:
        return false;
    }
}

void accesses_record_after(Builder *builder, const Instruction *instruction) {
    if (!recorder.settings.record_addresses) return;
    for (unsigned written = instruction->written; written; written &= written - 1) {
        Register reg = (Register)__builtin_ctz(written);
        int64_t constant;
        if (adds_constant(instruction, reg, &constant))
            builder->known[reg].delta += constant;
        else
            builder->known[reg].word = 0;
    }
    if (instruction->operation != OP_STRING) return;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        builder_compute_address(builder, instruction->accesses[i].address);
        store_word(builder, R10, builder->facts.accesses[i].second_word);
    }
    builder_set_flags(builder, 0, STATE_STRING_RUNS);
}

void accesses_finish(Builder *builder) {
    for (unsigned i = 0; i < builder->record_offset_count; i++) {
        uint8_t *at = builder->record_offsets[i].at;
        int32_t offset = at[0] - 8 * builder->fragment.record_words;
        memcpy(at, &offset, builder->record_offsets[i].wide ? 4 : 1);
    }
}
