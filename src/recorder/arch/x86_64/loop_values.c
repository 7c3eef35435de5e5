#include "recorder/arch/x86_64/loop_values.h"

#include "recorder/core/numbers.h"

enum { NO_PLACE = PLACE_COUNT, STACK_WORD_BYTES = 8 };

static Sources bit_of(unsigned place) {
    return UINT64_C(1) << place;
}

static LoopValue made_from(Sources sources) {
    return (LoopValue){.sources = sources, .base = NO_PLACE};
}

void loop_values_start(LoopValues *values) {
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        values->of[place] = (LoopValue){.base = (uint8_t)place, .is_kept = true};
}

Sources loop_values_read(const LoopValues *values, unsigned place) {
    return values->of[place].sources | (values->of[place].is_kept ? bit_of(place) : 0);
}

// One instruction's work on the values.
typedef struct {
    LoopValues *values;
    LoopFacts *facts;
    const Instruction *instruction;
} Step;

static LoopValue read_place(const Step *step, unsigned place) {
    if (place == NO_PLACE) return made_from(0);
    LoopValue value = step->values->of[place];
    value.sources = loop_values_read(step->values, place);
    return value;
}

static void write_place(const Step *step, unsigned place, LoopValue value) {
    if (place == NO_PLACE) return;
    value.is_kept = false;
    value.writer = step->facts->instruction_count;
    step->values->of[place] = value;
}

static LoopValue plus(LoopValue value, int64_t constant) {
    if (!fits_int32(constant) || !fits_int32(value.offset + constant))
        return made_from(value.sources);
    value.offset += (int32_t)constant;
    return value;
}

static unsigned place_of_register(ZydisRegister reg) {
    if (general_register(reg) != NO_REGISTER) return general_register(reg);
    if (reg >= ZYDIS_REGISTER_FLAGS && reg <= ZYDIS_REGISTER_RFLAGS) return PLACE_FLAGS;
    const ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    if (class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM || class == ZYDIS_REGCLASS_ZMM ||
        class == ZYDIS_REGCLASS_X87)
        return PLACE_FIRST_VECTOR + (unsigned)ZydisRegisterGetId(reg) % VECTOR_PLACES;
    return NO_PLACE;
}

static LoopValue address_value(const Step *step, const ZydisDecodedOperand *operand) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    const LoopValue base = read_place(step, place_of_register(memory->base));
    if (!memory->index && memory->segment != ZYDIS_REGISTER_FS &&
        memory->segment != ZYDIS_REGISTER_GS)
        return plus(base, memory->disp.value);
    return made_from(base.sources | read_place(step, place_of_register(memory->index)).sources);
}

// NO_PLACE if the address is not on the stack, or if there are too many slots.
static unsigned slot_at(LoopFacts *facts, LoopValue address) {
    if (address.base != RSP && (address.base != RBP || address.offset >= 0)) return NO_PLACE;
    unsigned slot = 0;
    while (slot < facts->slot_count &&
           (facts->slots[slot].base != address.base || facts->slots[slot].offset != address.offset))
        slot++;
    if (slot == COUNT_OF(facts->slots)) return NO_PLACE;
    if (slot == facts->slot_count) facts->slot_count++;
    facts->slots[slot].base = address.base;
    facts->slots[slot].offset = address.offset;
    return PLACE_FIRST_SLOT + slot;
}

// Optimised code may use rbp as any other pointer. What looks like a slot is then somewhere else in
// each round, so its address counts like any other.
static LoopValue load(const Step *step, LoopValue address) {
    const unsigned slot = slot_at(step->facts, address);
    step->facts->addresses |= address.sources;
    LoopValue value = slot != NO_PLACE && !instruction_is_atomic(step->instruction)
                          ? read_place(step, slot)
                          : made_from(SOURCE_MEMORY);
    value.sources |= address.sources;
    return value;
}

static void store(const Step *step, LoopValue address, LoopValue value) {
    const unsigned slot = slot_at(step->facts, address);
    step->facts->addresses |= address.sources;
    if (slot != NO_PLACE && !instruction_is_atomic(step->instruction))
        write_place(step, slot, value);
    else
        step->facts->stores = true;
}

static LoopValue read_operand(const Step *step, const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return read_place(step, place_of_register(operand->reg.value));
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY) return made_from(0);
    const LoopValue address = address_value(step, operand);
    return operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? address : load(step, address);
}

static void write_operand(const Step *step, const ZydisDecodedOperand *operand, LoopValue value) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        write_place(step, place_of_register(operand->reg.value), value);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        store(step, address_value(step, operand), value);
}

static void move_stack_pointer(const Step *step, int64_t bytes) {
    write_place(step, RSP, plus(read_place(step, RSP), bytes));
}

static LoopValue pop(const Step *step) {
    const LoopValue value = load(step, read_place(step, RSP));
    move_stack_pointer(step, STACK_WORD_BYTES);
    return value;
}

// Counting rounds, doubling a delay up to a limit, and testing a flag need no more than these.
static bool is_bookkeeping(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_CDQE:
        return true;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_DATAXFER ||
               decoded->meta.category == ZYDIS_CATEGORY_CMOV ||
               decoded->meta.category == ZYDIS_CATEGORY_SETCC;
    }
}

static bool makes_zero(const Instruction *instruction) {
    const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
    return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB ||
            mnemonic == ZYDIS_MNEMONIC_PXOR || mnemonic == ZYDIS_MNEMONIC_XORPS) &&
           first->type == ZYDIS_OPERAND_TYPE_REGISTER && second->type == first->type &&
           first->reg.value == second->reg.value;
}

// Every result depends on all that the instruction reads.
static void step_generally(const Step *step) {
    const Instruction *instruction = step->instruction;
    const ZydisDecodedOperand *operands = instruction->operands;
    const ZydisDecodedOperand *end = operands + instruction->decoded.operand_count;
    Sources sources = is_bookkeeping(&instruction->decoded) ? 0 : SOURCE_ARITHMETIC;
    for (const ZydisDecodedOperand *operand = operands; operand < end; operand++)
        if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE) &&
            !(operand->actions == ZYDIS_OPERAND_ACTION_CONDWRITE &&
              operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN))
            sources |= read_operand(step, operand).sources;
    if (makes_zero(instruction)) sources = 0;
    for (const ZydisDecodedOperand *operand = operands; operand < end; operand++)
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            write_operand(step, operand, made_from(sources));
}

// Such an instruction changes nothing when it fails, and then only tells what is in memory.
static bool step_as_try_at_lock(const Step *step) {
    const ZydisMnemonic mnemonic = step->instruction->decoded.mnemonic;
    if (!instruction_is_atomic(step->instruction) ||
        (mnemonic != ZYDIS_MNEMONIC_XCHG && mnemonic != ZYDIS_MNEMONIC_CMPXCHG &&
         mnemonic != ZYDIS_MNEMONIC_BTS))
        return false;
    const ZydisDecodedOperand *first = &step->instruction->operands[0], *second = first + 1;
    const bool memory_is_first = first->type == ZYDIS_OPERAND_TYPE_MEMORY;
    const LoopValue found = read_operand(step, memory_is_first ? first : second);
    if (mnemonic == ZYDIS_MNEMONIC_XCHG)
        write_operand(step, memory_is_first ? second : first, found);
    else
        write_place(step, PLACE_FLAGS, found);
    if (mnemonic == ZYDIS_MNEMONIC_CMPXCHG) write_place(step, RAX, found);
    return true;
}

// These are the instructions through which an address on the stack can be followed.
static bool step_exactly(const Step *step) {
    const ZydisMnemonic mnemonic = step->instruction->decoded.mnemonic;
    const ZydisDecodedOperand *first = &step->instruction->operands[0], *second = first + 1;
    LoopValue value;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
        write_operand(step, first, read_operand(step, second));
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
        value = plus(read_operand(step, first),
                     second->imm.value.s * (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1));
        write_operand(step, first, value);
        write_place(step, PLACE_FLAGS, made_from(value.sources));
        return true;
    case ZYDIS_MNEMONIC_PUSH:
        value = read_operand(step, first);
        move_stack_pointer(step, -STACK_WORD_BYTES);
        store(step, read_place(step, RSP), value);
        return true;
    case ZYDIS_MNEMONIC_POP:
        write_operand(step, first, pop(step));
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        write_place(step, RSP, read_place(step, RBP));
        write_place(step, RBP, pop(step));
        return true;
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_RET:
        move_stack_pointer(step,
                           mnemonic == ZYDIS_MNEMONIC_RET ? STACK_WORD_BYTES : -STACK_WORD_BYTES);
        return true;
    default:
        return false;
    }
}

void loop_values_step(LoopValues *values, LoopFacts *facts, const Instruction *instruction) {
    const Step step = {values, facts, instruction};
    facts->instruction_count++;
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_NOP || instruction_is_fence(instruction))
        return;
    if (!step_as_try_at_lock(&step) && !step_exactly(&step)) step_generally(&step);
}

void loop_values_skip_call(LoopValues *values) {
    const unsigned kept = 1U << RBX | 1U << RSP | 1U << RBP | 0xfU << R12;
    for (unsigned place = 0; place < PLACE_FIRST_SLOT; place++)
        if (!(kept >> place & 1)) values->of[place] = made_from(0);
}

static bool is_unchanged(const LoopValues *values, unsigned place) {
    return values->of[place].base == place && !values->of[place].offset;
}

void loop_values_join(LoopValues *values, const LoopValues *other, Sources condition) {
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        LoopValue *value = &values->of[place];
        const LoopValue *second = &other->of[place];
        const bool is_same_sum = value->base != NO_PLACE && value->base == second->base &&
                                 value->offset == second->offset;
        if (!is_same_sum) value->base = NO_PLACE;
        if (!is_same_sum && value->writer != second->writer) value->sources |= condition;
        value->sources |= second->sources;
        value->is_kept |= second->is_kept;
    }
}

Sources loop_values_changed(const LoopValues *end) {
    Sources changed = 0;
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        if (!is_unchanged(end, place)) changed |= bit_of(place);
    return changed;
}

Sources loop_values_origins(const LoopValues *end, Sources sources) {
    for (Sources before = 0; sources != before;) {
        before = sources;
        for (unsigned place = 0; place < PLACE_COUNT; place++)
            if ((sources & bit_of(place)) && !is_unchanged(end, place))
                sources |= end->of[place].sources;
    }
    return sources;
}

Sources loop_values_carried(const LoopValues *end) {
    Sources carried = 0;
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        if (!is_unchanged(end, place))
            carried |= loop_values_origins(end, end->of[place].sources) & bit_of(place);
    return carried;
}
