#include "recorder/tools/definedness/x86_64/plan.h"

#include "recorder/arch/x86_64/decode.h"
#include "recorder/tools/definedness/x86_64/rule_table.h"

static bool is_among(ZydisRegister reg, ZydisRegister first, ZydisRegister last) {
    return reg >= first && reg <= last;
}

// It is a constant if the register is always defined.
static Place register_place(ZydisRegister reg, unsigned size_bits) {
    enum { VECTOR_COUNT = INDEX_COUNT - FIRST_VECTOR_INDEX };
    const Register general = general_register(reg);
    if (general != NO_REGISTER)
        return (Place){PLACE_WORD, (uint8_t)general, (uint8_t)(size_bits / 8),
                       is_among(reg, ZYDIS_REGISTER_AH, ZYDIS_REGISTER_BH) ? 8 : 0};
    // The decoder's sizes of vector operands are not reliable, so these are the registers' own.
    if (is_among(reg, ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_ZMM31)) {
        const unsigned position = reg - ZYDIS_REGISTER_XMM0;
        return (Place){PLACE_VECTOR, (uint8_t)(FIRST_VECTOR_INDEX + position % VECTOR_COUNT),
                       .size_bytes = (uint8_t)(16 << position / VECTOR_COUNT)};
    }
    if (is_among(reg, ZYDIS_REGISTER_K0, ZYDIS_REGISTER_K7))
        return (Place){PLACE_WORD, (uint8_t)(FIRST_MASK_INDEX + reg - ZYDIS_REGISTER_K0),
                       .size_bytes = QWORD};
    if (is_among(reg, ZYDIS_REGISTER_ST0, ZYDIS_REGISTER_ST7))
        return (Place){PLACE_X87, .index = (uint8_t)(reg - ZYDIS_REGISTER_ST0)};
    return (Place){PLACE_CONSTANT, .size_bytes = QWORD};
}

static void add_input(Step *step, Place place) {
    if (step->input_count < STEP_MAX_INPUTS) step->inputs[step->input_count++] = place;
}

static void add_output(Step *step, Place place) {
    if (step->output_count < STEP_MAX_OUTPUTS) step->outputs[step->output_count++] = place;
}

// An instruction's accesses are in the order of its operands, but with the loads first.
static void add_memory(Step *step, const Instruction *instruction,
                       const ZydisDecodedOperand *operand) {
    const bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    unsigned index = reads ? 0 : instruction->access_count - 1;
    for (unsigned i = 0; reads && i < step->input_count; i++)
        index += step->inputs[i].kind == PLACE_MEMORY;
    if (index >= step->address_count) return;
    const Place place = {PLACE_MEMORY, (uint8_t)index,
                         .size_bytes = (uint8_t)min_u64(operand->size / 8U, UINT8_MAX)};
    if (reads) add_input(step, place);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) add_output(step, place);
}

// The pointers and counts that an instruction moves by itself are no data.
static bool is_bookkeeping(const Instruction *instruction, const ZydisDecodedOperand *operand) {
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK) return true;
    if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) return false;
    const Place place = register_place(operand->reg.value, operand->size);
    if (place.kind != PLACE_WORD) return place.kind == PLACE_CONSTANT;
    return place.index == RSP ||
           (instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP && place.index != RAX);
}

// Under a mask, the decoder calls every output an input too. For these rules it really is one.
static bool computes_from_output(const Instruction *instruction, const Step *step) {
    const ZydisInstructionCategory category = instruction->decoded.meta.category;
    return category == ZYDIS_CATEGORY_VFMA || step->rule == RULE_TERNARY_LOGIC ||
           (step->rule == RULE_SHUFFLE && step->variant >= SHUFFLE_TWO_TABLES_BY_A);
}

static void add_register(Step *step, const Instruction *instruction,
                         const ZydisDecodedOperand *operand) {
    if (is_bookkeeping(instruction, operand)) return;
    Place place = register_place(operand->reg.value, operand->size);
    if (place.kind == PLACE_WORD && place.index >= FIRST_MASK_INDEX &&
        instruction->decoded.meta.category == ZYDIS_CATEGORY_KMASK && step->lane_bytes)
        place.size_bytes = step->lane_bytes;
    const bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool reads =
        operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
    if (writes && step->mask) reads = computes_from_output(instruction, step);
    if (reads) add_input(step, place);
    if (writes) add_output(step, place);
}

static void add_operands(Step *step, const Instruction *instruction) {
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) add_register(step, instruction, operand);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) add_memory(step, instruction, operand);
        if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) continue;
        step->immediate = operand->imm.value.u;
        if (step->rule < FIRST_VECTOR_RULE)
            add_input(step, (Place){PLACE_CONSTANT, .size_bytes = QWORD});
    }
}

static void add_addresses(Step *step, const Instruction *instruction) {
    for (unsigned i = 0; i < min_u64(instruction->access_count, STEP_MAX_ADDRESSES); i++) {
        const Access *access = &instruction->accesses[i];
        // The first reads nothing. The second's operand is not where the decoder says.
        if (access_is_prefetch(&access->definition) || access->adds_al) return;
        const MemoryOperand *memory = &access->address.memory;
        step->addresses[step->address_count++] = access->address;
        step->address_registers |= (uint16_t)(1U << memory->base | 1U << memory->index);
        step->is_bit_string = access->definition.form == FORM_BIT_STRING;
    }
}

static void add_mask(Step *step, const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX) return;
    step->broadcasts = decoded->avx.broadcast.mode && !decoded->avx.broadcast.is_static;
    if (decoded->avx.mask.reg <= ZYDIS_REGISTER_K0) return;
    step->mask = register_place(decoded->avx.mask.reg, 0).index;
    step->zeroes = decoded->raw.evex.z;
    step->mask_lane_bytes = (uint8_t)max_u64(instruction->operands[0].element_size / 8U, 1);
}

static bool has_place(const Step *step, PlaceKind kind) {
    for (unsigned i = 0; i < step->input_count; i++)
        if (step->inputs[i].kind == kind) return true;
    for (unsigned i = 0; i < step->output_count; i++)
        if (step->outputs[i].kind == kind) return true;
    return false;
}

static void keep_last_input(Step *step) {
    step->inputs[0] = step->inputs[step->input_count - 1];
    step->input_count = 1;
}

// Legacy forms that replace a part of their output get the rest of it as their first input, as the
// later forms have it.
static void merge_with_output(Step *step) {
    if (step->input_count != 1) return;
    add_input(step, step->inputs[0]);
    step->inputs[0] = step->outputs[0];
}

static void refine_shuffle(Step *step, ZydisMnemonic mnemonic, bool has_immediate) {
    if (mnemonic == ZYDIS_MNEMONIC_MOVHPS || mnemonic == ZYDIS_MNEMONIC_MOVHPD ||
        mnemonic == ZYDIS_MNEMONIC_VMOVHPS || mnemonic == ZYDIS_MNEMONIC_VMOVHPD)
        step->immediate = 1;
    if (step->variant == SHUFFLE_INSERT && step->outputs[0].kind == PLACE_MEMORY)
        step->variant = SHUFFLE_EXTRACT;
    if (step->variant == SHUFFLE_INSERT || step->variant == SHUFFLE_HIGH_TO_LOW ||
        step->variant == SHUFFLE_UNPACK_LOW)
        merge_with_output(step);
    if (step->variant == SHUFFLE_BY_A && has_immediate) step->variant = SHUFFLE_FOUR;
    if ((step->variant == SHUFFLE_FOUR || step->variant == SHUFFLE_TWO) && !has_immediate)
        step->rule = RULE_UNKNOWN_VECTOR;
}

// The result of these does not depend on an input that meets itself.
static bool cancels_itself(const Step *step, ZydisMnemonic mnemonic) {
    if (step->input_count < 2 || !is_same_register(step->inputs[0], step->inputs[1])) return false;
    switch (step->rule) {
    case RULE_SUBTRACT:
        return true;
    case RULE_LOGIC:
    case RULE_VECTOR_LOGIC:
        return step->variant == LOGIC_XOR || step->variant == LOGIC_AND_NOT;
    case RULE_COMPARE_LANES:
        return step->variant != COMPARE_AND_ZERO;
    case RULE_LANES:
        return (mnemonic >= ZYDIS_MNEMONIC_PSUBB && mnemonic <= ZYDIS_MNEMONIC_PSUBW) ||
               (mnemonic >= ZYDIS_MNEMONIC_VPSUBB && mnemonic <= ZYDIS_MNEMONIC_VPSUBW) ||
               // A predicate that is always true is how AVX makes ones.
               ((mnemonic == ZYDIS_MNEMONIC_VCMPPS || mnemonic == ZYDIS_MNEMONIC_VCMPPD) &&
                step->immediate % 16 == 15);
    default:
        return false;
    }
}

static void plan_address(Step *step, const Instruction *instruction) {
    const MemoryOperand *memory = &instruction->operand_address.memory;
    const uint8_t size_bytes = memory->address32 ? DWORD : QWORD;
    step->addresses[0] = instruction->operand_address;
    if (memory->base != NO_REGISTER)
        add_input(step, (Place){PLACE_WORD, memory->base, .size_bytes = size_bytes});
    if (memory->index != NO_REGISTER)
        add_input(step, (Place){PLACE_WORD, memory->index, .size_bytes = size_bytes});
}

static void plan_gather(Step *step, const Access *access) {
    const bool stores = access->definition.kind == ACCESS_STORE;
    const Place data = stores ? step->inputs[0] : step->outputs[0];
    step->rule = stores ? RULE_SCATTER : RULE_GATHER;
    step->lane_bytes = (uint8_t)access->definition.size_bytes;
    step->source_bytes = access->definition.index_bytes;
    step->immediate = access->definition.lanes;
    step->inputs[0] = data;
    step->inputs[1] = register_place(access->second, 0);
    step->inputs[2] = register_place(access->mask, 0);
    step->input_count = 3;
    step->outputs[0] = step->inputs[2]; // which is left all zeros
    step->outputs[1] = data;
    step->output_count = stores ? 1 : 2;
    step->mask = 0;
}

static void plan_string(Step *step, const Instruction *instruction) {
    const bool compares = !step->output_count;
    step->is_scalar = false;
    step->rule = compares ? RULE_MIX : RULE_MOVE;
    if (instruction->operation != OP_STRING || (!compares && step->outputs[0].kind != PLACE_MEMORY))
        return;
    step->rule = compares                             ? RULE_REPEAT_COMPARE
                 : step->inputs[0].kind == PLACE_WORD ? RULE_REPEAT_STORE
                                                      : RULE_REPEAT_MOVE;
    step->variant = !(instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_REPNE);
}

static void plan_branch(Step *step, const Instruction *instruction) {
    const Operation operation = instruction->operation;
    const bool is_indirect = operation == OP_INDIRECT_JUMP || operation == OP_INDIRECT_CALL;
    step->output_count = 0;
    step->input_count = is_indirect;
    if (!is_indirect) step->address_count = 0;
    step->rule = is_indirect ? RULE_JUMP : operation == OP_CONDITIONAL ? RULE_BRANCH : RULE_DEFINED;
    if (operation != OP_LOOP) return;
    step->rule = RULE_BRANCH_ON_COUNT;
    add_input(step,
              (Place){PLACE_WORD, RCX, .size_bytes = instruction->decoded.address_width / 8U});
}

// For the instructions that a category tells better than a name.
static void plan_by_category(Step *step, const Instruction *instruction, bool is_listed) {
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
        return plan_branch(step, instruction);
    case ZYDIS_CATEGORY_STRINGOP:
        return plan_string(step, instruction);
    case ZYDIS_CATEGORY_CMOV:
        step->rule = RULE_SELECT;
        return;
    case ZYDIS_CATEGORY_SETCC:
        step->rule = RULE_SET;
        return;
    case ZYDIS_CATEGORY_SYSCALL:
        add_output(step, (Place){PLACE_WORD, RAX, .size_bytes = QWORD});
        return;
    case ZYDIS_CATEGORY_X87_ALU:
    case ZYDIS_CATEGORY_FCMOV:
        if (!is_listed) step->rule = RULE_X87;
        return;
    default:
        if (instruction->access_count && instruction->accesses[0].definition.form == FORM_GATHER)
            plan_gather(step, &instruction->accesses[0]);
        else if (!is_listed && step->input_count && step->output_count &&
                 has_place(step, PLACE_VECTOR))
            step->rule = RULE_UNKNOWN_VECTOR;
    }
}

static bool uses_mmx(const Instruction *instruction) {
    for (unsigned i = 0; i < instruction->decoded.operand_count_visible; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            is_among(instruction->operands[i].reg.value, ZYDIS_REGISTER_MM0, ZYDIS_REGISTER_MM7))
            return true;
    return false;
}

// For the forms in which one mnemonic does different things.
static void refine(Step *step, const Instruction *instruction) {
    const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const bool has_immediate = instruction->decoded.raw.imm[0].size;
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE) step->input_count = 1;
    if (mnemonic == ZYDIS_MNEMONIC_MASKMOVDQU || mnemonic == ZYDIS_MNEMONIC_VMASKMOVDQU) {
        add_input(step, step->inputs[0]); // its mask comes second
        step->inputs[0] = step->inputs[1];
        step->inputs[1] = step->inputs[--step->input_count];
    }
    if (step->rule == RULE_ADDRESS) plan_address(step, instruction);
    if (step->rule == RULE_COPY_LOW && step->is_scalar && !step->address_count) {
        step->rule = RULE_SHUFFLE;
        step->variant = SHUFFLE_INSERT;
    }
    if (step->rule == RULE_SHUFFLE) refine_shuffle(step, mnemonic, has_immediate);
    if (step->rule == RULE_CONVERT) keep_last_input(step);
    if (cancels_itself(step, mnemonic)) {
        // What is left of sbb is its carry.
        step->rule = mnemonic == ZYDIS_MNEMONIC_SBB ? RULE_MIX : RULE_DEFINED;
        step->input_count = 0;
    }
    if (step->rule >= FIRST_VECTOR_RULE && step->rule < FIRST_BULK_RULE && uses_mmx(instruction))
        step->rule = RULE_DEFINED;
}

static bool only_copies(Rule rule) {
    return rule == RULE_MOVE || (rule >= RULE_COPY && rule <= RULE_EXPAND) ||
           (rule >= RULE_REPEAT_MOVE && rule <= RULE_LOAD_STATE && rule != RULE_REPEAT_COMPARE);
}

static RegisterSet set_of_place(Place place) {
    if (place.kind == PLACE_X87) return set_of(X87_INDEX);
    return place.kind == PLACE_WORD || place.kind == PLACE_VECTOR ? set_of(place.index) : 0;
}

static bool keeps_part(const Step *step, Place output) {
    if (output.kind == PLACE_WORD)
        return output.index < REGISTER_COUNT && output.size_bytes < DWORD;
    return output.kind == PLACE_X87 || (step->mask && !step->zeroes);
}

static void find_registers(Step *step, const Instruction *instruction) {
    const RegisterSet low_vectors = (RegisterSet)UINT16_MAX << FIRST_VECTOR_INDEX;
    step->reads = step->address_registers | (step->mask ? set_of(step->mask) : 0);
    for (unsigned i = 0; i < step->input_count; i++) step->reads |= set_of_place(step->inputs[i]);
    for (unsigned i = 0; i < step->output_count; i++) {
        step->writes |= set_of_place(step->outputs[i]);
        if (keeps_part(step, step->outputs[i])) step->reads |= set_of_place(step->outputs[i]);
    }
    if (step->rule == RULE_X87) step->reads |= set_of(X87_INDEX), step->writes |= set_of(X87_INDEX);
    if (step->rule == RULE_LOAD_STATE) step->writes |= UINT64_MAX << X87_INDEX;
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_VZEROALL) step->writes |= low_vectors;
    if (instruction_request_prefix_count(instruction)) step->writes |= set_of(RDX); // its result
    step->reads &= ~set_of(RSP);
    step->writes &= ~set_of(RSP);
}

// A condition can become undefined if the instruction writes all of its flags, and computes one.
static uint8_t conditions_computed(const ZydisAccessedFlags *flags) {
    enum {
        CF = ZYDIS_CPUFLAG_CF,
        PF = ZYDIS_CPUFLAG_PF,
        ZF = ZYDIS_CPUFLAG_ZF,
        SF = ZYDIS_CPUFLAG_SF,
        OF = ZYDIS_CPUFLAG_OF
    };
    static const uint16_t flags_of[] = {OF, CF, ZF, CF | ZF, SF, PF, SF | OF, ZF | SF | OF};
    const uint32_t written = flags->modified | flags->set_0 | flags->set_1;
    uint8_t conditions = 0;
    for (unsigned i = 0; i < COUNT_OF(flags_of); i++)
        if (!(flags_of[i] & ~written) && (flags_of[i] & flags->modified))
            conditions |= (uint8_t)(1 << i);
    return conditions;
}

// Whatever writes any flag is taken to define the others.
static void add_flags(Step *step, const Instruction *instruction) {
    const ZydisAccessedFlags *flags = instruction->decoded.cpu_flags;
    if (!flags) return;
    if ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & STATUS_FLAGS) {
        step->writes |= set_of(FLAGS_INDEX);
        step->conditions = conditions_computed(flags);
    }
    const bool is_conditional =
        step->rule == RULE_BRANCH || step->rule == RULE_SELECT || step->rule == RULE_SET;
    const bool takes_carry = (flags->tested & STATUS_FLAGS) == ZYDIS_CPUFLAG_CF &&
                             step->rule != RULE_DEFINED && step->rule < FIRST_VECTOR_RULE;
    step->condition = is_conditional ? instruction->decoded.opcode % 16 : IF_BELOW;
    if (is_conditional || takes_carry) step->reads |= set_of(FLAGS_INDEX);
}

void plan_step(const Instruction *instruction, bool is_trusted, Step *step) {
    const MnemonicRule found = rule_table_find(instruction->decoded.mnemonic);
    *step = (Step){.rule = found.rule,
                   .variant = found.variant,
                   .lane_bytes = found.lane_bytes,
                   .source_bytes = found.source_bytes,
                   .is_scalar = found.is_scalar};
    add_addresses(step, instruction);
    add_mask(step, instruction);
    add_operands(step, instruction);
    plan_by_category(step, instruction, found.is_listed);
    refine(step, instruction);
    if (is_trusted) step->address_registers = 0;
    if (is_trusted && !only_copies(step->rule)) step->rule = RULE_DEFINED;
    if (step->rule == RULE_DEFINED) step->input_count = 0, step->is_bit_string = false;
    find_registers(step, instruction);
    add_flags(step, instruction);
}

// A shift by nothing leaves the flags alone.
static bool may_keep_flags(const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (instruction->operation == OP_STRING) return true;
    if (decoded->meta.category != ZYDIS_CATEGORY_SHIFT &&
        decoded->meta.category != ZYDIS_CATEGORY_ROTATE)
        return false;
    const ZydisDecodedOperand *count = &instruction->operands[decoded->operand_count_visible - 1];
    return count->type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
           count->imm.value.u % (decoded->operand_width == 64 ? 64 : 32) == 0;
}

FlagUse plan_flag_use(const Instruction *instruction) {
    const ZydisAccessedFlags *flags = instruction->decoded.cpu_flags;
    if (instruction->operation == OP_EMULATED || instruction->operation == OP_TRAP)
        return (FlagUse){.read = STATUS_FLAGS};
    if (!flags) return (FlagUse){0};
    const uint32_t written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    return (FlagUse){flags->tested & STATUS_FLAGS,
                     may_keep_flags(instruction) ? 0 : written & STATUS_FLAGS};
}
