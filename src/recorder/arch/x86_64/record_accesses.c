#include "recorder/arch/x86_64/record_accesses.h"

#include "recorder/core/assert.h"
#include "recorder/core/thread.h"

#include <string.h>

enum { WORD_BYTES = sizeof(uint64_t) };

static bool records_addresses(void) {
    return recorder.settings.record_addresses && thread_current()->traces;
}

static bool is_recorded(const Instruction *instruction) {
    const RecorderSettings *settings = &recorder.settings;
    Operation operation = instruction->operation;
    if (!records_addresses()) return false;
    if (!settings->omit_data_addresses || operation == OP_STRING) return true;
    return !settings->omit_return_slots &&
           (operation == OP_CALL || operation == OP_INDIRECT_CALL || operation == OP_RETURN);
}

bool record_accesses_need_own_block(const Instruction *instruction) {
    return is_recorded(instruction) && instruction->access_count &&
           instruction->accesses[0].definition.form != FORM_PLAIN;
}

unsigned record_accesses_word_count(const Instruction *instruction) {
    return is_recorded(instruction) ? instruction->access_count : 0;
}

// Makes the record longer, and returns the index of the first new word.
static uint8_t take_words(Builder *builder, unsigned count) {
    uint8_t first = builder->fragment.record_words;
    recorder_assert(first + count <= RECORD_MAX_WORDS);
    builder->fragment.record_words = (uint8_t)(first + count);
    return first;
}

// The cursor is past the record, whose length is not known yet. So for now, a store's displacement
// counts from the record's start. note_store() must follow, so that it is corrected in the end.
static MemoryOperand word_operand(uint8_t word, uint8_t displacement_bytes) {
    return memory_with_displacement_bytes(memory_at(R11, word * WORD_BYTES), displacement_bytes);
}

static void note_store(Builder *builder, MemoryOperand operand) {
    recorder_assert(builder->record_displacement_count < COUNT_OF(builder->record_displacements));
    builder->record_displacements[builder->record_displacement_count++] = (RecordDisplacement){
        builder->code.at - operand.displacement_bytes, operand.displacement_bytes};
}

static void store_word(Builder *builder, Register reg, uint8_t word) {
    MemoryOperand operand = word_operand(word, 1);
    builder_need_cursor(builder);
    asm_mov_mr(&builder->code, QWORD, operand, reg);
    note_store(builder, operand);
}

static uint8_t record_register(Builder *builder, Register reg) {
    uint8_t word = take_words(builder, 1);
    store_word(builder, reg, word);
    return word;
}

static uint8_t record_vector(Builder *builder, ZydisRegister reg) {
    arch_enter_library();
    unsigned size_bytes = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8U;
    unsigned number = (unsigned)ZydisRegisterGetId(reg);
    arch_leave_library();
    uint8_t word = take_words(builder, size_bytes / WORD_BYTES);
    MemoryOperand operand = word_operand(word, 4);
    builder_need_cursor(builder);
    asm_vmovdqu_mr(&builder->code, size_bytes, operand, number);
    note_store(builder, operand);
    return word;
}

static uint8_t record_mask(Builder *builder, const Access *access) {
    if (access->definition.mask_bytes) return record_vector(builder, access->mask);
    // kmovq needs AVX512BW, but so does every instruction that has more than 16 lanes.
    OperandWidth width = access->definition.lanes > 16 ? QWORD : WORD;
    uint8_t word = take_words(builder, 1);
    MemoryOperand operand = word_operand(word, 1);
    builder_need_cursor(builder);
    asm_kmov_mr(&builder->code, width, operand, access->mask - ZYDIS_REGISTER_K0);
    note_store(builder, operand);
    return word;
}

static void record_xlat_address(Builder *builder, const Access *access,
                                AccessDefinition *definition) {
    asm_movzx_rr(&builder->code, BYTE, R10, RAX);
    builder->r10_holds = R10; // not so, but it keeps the index from being loaded over
    OperandAddress address = access->address;
    address.memory.index = R10;
    builder_compute_address(builder, address);
    definition->word = record_register(builder, R10);
}

// A constant address needs no word. One with only a base register, or only a segment, shares the
// word of that. Any other is computed, and gets a word of its own.
static void record_address(Builder *builder, OperandAddress address, AccessDefinition *definition) {
    MemoryOperand memory = address.memory;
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
            asm_mov_rm(&builder->code, QWORD, R10, context_segment_base(address.segment));
            builder->r10_holds = NO_REGISTER;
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
    definition->instruction = (uint8_t)builder->state.completed;
    if (access->adds_al)
        record_xlat_address(builder, access, definition);
    else
        record_address(builder, access->address, definition);
    if (definition->form == FORM_STRING) {
        definition->second_word = take_words(builder, 1);
        FragmentDetails *details = &builder->fragment.details;
        recorder_assert(index < COUNT_OF(details->string_registers));
        details->string_registers[index] = access->address.memory.base;
        details->string_address32 = access->address.memory.address32;
        if (access->address.segment != SEGMENT_NONE)
            details->string_source_segment = access->address.segment;
    }
    if (definition->form == FORM_BIT_STRING)
        definition->second_word = record_register(
            builder, builder_read_register(builder, general_register(access->second)));
    if (definition->form == FORM_GATHER)
        definition->second_word = record_vector(builder, access->second);
    if (access->mask) definition->mask_word = record_mask(builder, access);
}

void record_accesses_before(Builder *builder, const Instruction *instruction) {
    if (!is_recorded(instruction)) return;
    for (unsigned i = 0; i < instruction->access_count; i++)
        record_access(builder, &instruction->accesses[i], i);
    if (instruction->operation == OP_STRING) builder_set_flags(builder, STATE_STRING_RUNS, 0);
}

// Whether all that the instruction does to `reg`, which it writes, is to add a constant.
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

void record_accesses_after(Builder *builder, const Instruction *instruction) {
    if (!records_addresses()) return;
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

void record_accesses_finish(Builder *builder) {
    for (unsigned i = 0; i < builder->record_displacement_count; i++) {
        RecordDisplacement displacement = builder->record_displacements[i];
        int32_t from_start = displacement.at[0]; // it fits in its lowest byte
        int32_t from_cursor = from_start - builder->fragment.record_words * WORD_BYTES;
        memcpy(displacement.at, &from_cursor, displacement.size_bytes);
    }
}
