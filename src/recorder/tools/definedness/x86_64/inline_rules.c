// A thread may be stopped anywhere in this code, and then starts it again. So a rule either gives
// the same when it is applied twice, or says beforehand that it is being applied.
#include "recorder/tools/definedness/x86_64/inline_rules.h"

#include "recorder/tools/definedness/x86_64/shadow_code.h"
#include "recorder/tools/definedness/x86_64/words.h"

typedef enum {
    INLINE_NONE,
    INLINE_COPY,
    INLINE_LANES,    // arithmetic on 16 bytes, of which three floats often leave some unset
    INLINE_FLAGS,    // cmp and test, and `and` with a constant: all is defined if the bits used are
    INLINE_AND,      // of a register and a constant
    INLINE_OR,       // of a register and a constant or another
    INLINE_SHIFT,    // of a register by a constant
    INLINE_IN_MEMORY // `and` or `or` of memory and a constant
} InlineForm;

static bool is_general(Place place) {
    return place.kind == PLACE_WORD && place.index < REGISTER_COUNT && place.index != RSP &&
           !place.shift;
}

static bool is_plain_copy(const Step *step) {
    const Place input = step->inputs[0], output = step->outputs[0];
    // A load into its own address register, if repeated, would find that register tainted.
    return step->input_count == 1 && step->output_count == 1 &&
           !(step->writes & step->address_registers) && input.kind != PLACE_CONSTANT &&
           !input.shift && output.kind != PLACE_CONSTANT &&
           (output.kind != PLACE_WORD || (output.size_bytes >= DWORD && output.index != RSP));
}

// Narrower lanes or wider vectors would take more code than an instruction may have.
static bool has_few_lanes(const Step *step) {
    return step->lane_bytes >= DWORD && !step->source_bytes && !step->broadcasts &&
           step->outputs[0].kind == PLACE_VECTOR && step->outputs[0].size_bytes == 2 * QWORD;
}

static InlineForm form_of(const Step *step, bool flags_are_live) {
    if (step->mask || step->address_count > 1 || definedness_settings.tracks_origins)
        return INLINE_NONE;
    if (step->rule == RULE_MOVE || step->rule == RULE_COPY || step->rule == RULE_COPY_LOW)
        return is_plain_copy(step) ? INLINE_COPY : INLINE_NONE;
    if (step->rule == RULE_LANES)
        return !flags_are_live && has_few_lanes(step) ? INLINE_LANES : INLINE_NONE;
    const Place a = step->inputs[0], b = step->inputs[1];
    const bool has_constant = b.kind == PLACE_CONSTANT;
    if (flags_are_live || step->input_count != 2 || !(is_general(a) || a.kind == PLACE_MEMORY) ||
        !(has_constant || is_general(b)))
        return INLINE_NONE;
    const bool is_and = step->rule == RULE_LOGIC && step->variant == LOGIC_AND;
    const bool is_or = step->rule == RULE_LOGIC && step->variant == LOGIC_OR;
    if (!step->output_count)
        return is_and || step->rule == RULE_SUBTRACT ? INLINE_FLAGS : INLINE_NONE;
    const bool is_whole = is_general(a) && a.size_bytes >= DWORD && is_general(step->outputs[0]);
    if (step->writes & set_of(FLAGS_INDEX))
        return is_and && has_constant && is_whole ? INLINE_FLAGS : INLINE_NONE;
    if (a.kind == PLACE_MEMORY)
        return (is_and || is_or) && has_constant ? INLINE_IN_MEMORY : INLINE_NONE;
    if (!is_whole) return INLINE_NONE;
    if (is_or) return INLINE_OR;
    if (is_and && has_constant) return INLINE_AND;
    return step->rule == RULE_SHIFT && step->variant <= SHIFT_RIGHT && has_constant ? INLINE_SHIFT
                                                                                    : INLINE_NONE;
}

bool inline_rules_cover(const Step *step, bool flags_are_live) {
    return form_of(step, flags_are_live) != INLINE_NONE;
}

static MemoryOperand moved_by(MemoryOperand operand, unsigned offset) {
    operand.displacement += offset;
    return operand;
}

static MemoryOperand register_shadow(Place place) {
    return registers_field(place.kind == PLACE_WORD
                               ? offsetof(ShadowRegisters, words) + sizeof(uint64_t) * place.index
                               : offsetof(ShadowRegisters, vectors) +
                                     sizeof(Vector) * (place.index - FIRST_VECTOR_INDEX));
}

static void emit_zeros(Assembler *code, MemoryOperand shadow, unsigned from_bytes,
                       unsigned size_bytes) {
    for (unsigned done = from_bytes; done < size_bytes; done += QWORD)
        asm_mov_mi(code, QWORD, moved_by(shadow, done), 0);
}

// A register that is not tainted may have anything in its shadow, which must become zeros.
static MemoryOperand emit_register_source(Builder *builder, Place place, unsigned size_bytes,
                                          bool flags_are_live) {
    Assembler *code = &builder->code;
    if (flags_are_live) put_flags_aside(builder);
    asm_test_mi(code, DWORD, tainted_half(place.index / 32), 1U << place.index % 32);
    uint8_t *if_tainted = asm_jcc(code, IF_NOT_ZERO, NULL);
    emit_zeros(code, register_shadow(place), 0, size_bytes);
    asm_set_target(code, if_tainted, code->at);
    if (flags_are_live) put_flags_back(builder);
    return register_shadow(place);
}

static MemoryOperand emit_source(Builder *builder, const Step *step, Place input,
                                 unsigned size_bytes, bool flags_are_live) {
    return input.kind == PLACE_MEMORY
               ? emit_shadow_to_read(builder, step->addresses[input.index])
               : emit_register_source(builder, input, size_bytes, flags_are_live);
}

// How much of the register's shadow any instruction of this processor can read.
static unsigned readable_bytes(Place place) {
    enum { ZMM_UPPER_HALVES = 1 << 6 };
    if (place.kind == PLACE_WORD) return QWORD;
    return context_vector_mask & ZMM_UPPER_HALVES ? VECTOR_BYTES : VECTOR_BYTES / 2;
}

// After the start of the register's shadow has been written: clears the rest, and sets its taint.
static void emit_register_taint(Builder *builder, Place place, unsigned written_bytes,
                                bool flags_are_live) {
    Assembler *code = &builder->code;
    const MemoryOperand shadow = register_shadow(place), half = tainted_half(place.index / 32);
    const uint32_t bit = 1U << place.index % 32;
    const unsigned word_count = (written_bytes + QWORD - 1) / QWORD;
    uint8_t *if_undefined[VECTOR_WORDS];
    if (flags_are_live) put_flags_aside(builder);
    for (unsigned i = 0; i < word_count; i++) {
        asm_cmp_mi(code, QWORD, moved_by(shadow, QWORD * i), 0);
        if_undefined[i] = asm_jcc(code, IF_NOT_EQUAL, NULL);
    }
    asm_and_mi(code, DWORD, half, ~bit);
    uint8_t *when_defined = asm_jmp(code, NULL);
    for (unsigned i = 0; i < word_count; i++) asm_set_target(code, if_undefined[i], code->at);
    emit_zeros(code, shadow, QWORD * word_count, readable_bytes(place));
    asm_or_mi(code, DWORD, half, bit);
    asm_set_target(code, when_defined, code->at);
    if (flags_are_live) put_flags_back(builder);
}

static void emit_copy(Builder *builder, const Step *step, bool flags_are_live) {
    Assembler *code = &builder->code;
    const Place input = step->inputs[0], output = step->outputs[0];
    const unsigned size_bytes = step->rule == RULE_COPY_LOW
                                    ? step->lane_bytes
                                    : (unsigned)min_u64(input.size_bytes, output.size_bytes);
    const MemoryOperand from = emit_source(builder, step, input, size_bytes, flags_are_live);
    builder->r10_holds = NO_REGISTER;
    const MemoryOperand to = output.kind == PLACE_MEMORY
                                 ? emit_shadow_to_write(builder, step->addresses[output.index])
                                 : register_shadow(output);
    const OperandWidth width = widest_within(size_bytes);
    for (unsigned done = 0; done < size_bytes; done += width) {
        if (width >= DWORD)
            asm_mov_rm(code, width, R10, moved_by(from, done));
        else
            asm_movzx_rm(code, width, R10, from);
        asm_mov_mr(code, output.kind == PLACE_MEMORY ? width : QWORD, moved_by(to, done), R10);
    }
    if (output.kind != PLACE_MEMORY)
        emit_register_taint(builder, output, size_bytes, flags_are_live);
}

static void emit_lanes(Builder *builder, const Step *step) {
    Assembler *code = &builder->code;
    const OperandWidth width = step->lane_bytes;
    const Place output = step->outputs[0];
    const unsigned size_bytes = step->is_scalar ? width : output.size_bytes;
    MemoryOperand inputs[STEP_MAX_INPUTS] = {0};
    for (unsigned i = 0; i < step->input_count; i++)
        inputs[i] = emit_source(builder, step, step->inputs[i], size_bytes, false);
    builder->r10_holds = NO_REGISTER;
    for (unsigned at = 0; at < size_bytes; at += width) {
        asm_mov_rm(code, width, R10, moved_by(inputs[0], at));
        for (unsigned i = 1; i < step->input_count; i++)
            asm_or_rm(code, width, R10, moved_by(inputs[i], at));
        asm_add_ri(code, width, R10, -1); // carries unless it is 0
        asm_sbb_rr(code, width, R10, R10);
        asm_mov_mr(code, step->is_scalar ? QWORD : width, moved_by(register_shadow(output), at),
                   R10);
    }
    emit_register_taint(builder, output, size_bytes, false);
}

// As an immediate for an operand of the first input's size.
static int64_t constant_of(const Step *step, bool is_inverted) {
    const unsigned bits = 8U * step->inputs[0].size_bytes;
    return (int64_t)sign_extended((step->immediate ^ all_if(is_inverted)) & low_bits(bits), bits);
}

static void emit_flags(Builder *builder, const Step *step, const uint8_t *handler) {
    const bool is_masked = step->rule == RULE_LOGIC && step->inputs[1].kind == PLACE_CONSTANT;
    for (unsigned i = 0; i < step->input_count; i++) {
        const Place input = step->inputs[i];
        if (input.kind == PLACE_CONSTANT) continue;
        const MemoryOperand shadow = emit_source(builder, step, input, QWORD, false);
        asm_test_mi(&builder->code, input.size_bytes, shadow,
                    is_masked ? constant_of(step, false) : -1);
        asm_jcc(&builder->code, IF_NOT_ZERO, handler);
    }
    emit_define_registers(builder, step->writes, false);
}

// Clears those bits of r10 in which the input is known to have a one.
static void emit_clear_known_ones(Builder *builder, Place input) {
    Assembler *code = &builder->code;
    if (input.index == R10 || input.index == R11)
        asm_mov_rm(code, QWORD, R11, context_register(input.index));
    else
        asm_mov_rr(code, QWORD, R11, input.index);
    asm_xor_ri(code, QWORD, R11, -1);
    asm_or_rm(code, QWORD, R11, register_shadow(input));
    asm_and_rr(code, input.size_bytes, R10, R11);
}

// With the first input's shadow in r10, these three leave the output's there.
static void emit_or(Builder *builder, const Step *step) {
    const Place b = step->inputs[1];
    if (b.kind == PLACE_CONSTANT) {
        asm_mov_ri(&builder->code, QWORD, R11, ~step->immediate);
        return asm_and_rr(&builder->code, QWORD, R10, R11);
    }
    asm_or_rm(&builder->code, QWORD, R10, emit_register_source(builder, b, QWORD, false));
    emit_clear_known_ones(builder, step->inputs[0]);
    emit_clear_known_ones(builder, b);
}

static void emit_and(Assembler *code, const Step *step) {
    asm_mov_ri(code, QWORD, R11, step->immediate & low_bits(8U * step->inputs[0].size_bytes));
    asm_and_rr(code, QWORD, R10, R11);
    asm_mov_mr(code, QWORD, registers_field(offsetof(ShadowRegisters, merge.mask)), R11);
}

static void emit_shift(Builder *builder, const Step *step) {
    Assembler *code = &builder->code;
    const OperandWidth width = step->inputs[0].size_bytes;
    asm_mov_ri(code, QWORD, R11, builder->fragment.pc + builder->state.completed_bytes);
    asm_mov_mr(code, QWORD, registers_field(offsetof(ShadowRegisters, applied_pc)), R11);
    (step->variant == SHIFT_LEFT ? asm_shl_ri : asm_shr_ri)(code, width, R10,
                                                            (uint8_t)step->immediate);
}

static void emit_form(Builder *builder, const Step *step, bool flags_are_live,
                      const uint8_t *handler) {
    Assembler *code = &builder->code;
    const InlineForm form = form_of(step, flags_are_live);
    const Place a = step->inputs[0];
    if (form == INLINE_COPY) return emit_copy(builder, step, flags_are_live);
    if (form == INLINE_LANES) return emit_lanes(builder, step);
    if (form == INLINE_FLAGS) return emit_flags(builder, step, handler);
    if (form == INLINE_IN_MEMORY)
        return asm_and_mi(code, a.size_bytes,
                          emit_shadow_to_write(builder, step->addresses[a.index]),
                          constant_of(step, step->variant == LOGIC_OR));
    builder_take_scratch(builder);
    asm_mov_rm(code, a.size_bytes, R10, emit_register_source(builder, a, QWORD, false));
    if (form == INLINE_OR) emit_or(builder, step);
    if (form == INLINE_AND) emit_and(code, step);
    if (form == INLINE_SHIFT) emit_shift(builder, step);
    asm_mov_mr(code, QWORD, register_shadow(step->outputs[0]), R10);
    emit_register_taint(builder, step->outputs[0], QWORD, false);
}

// Most registers that have once been tainted are not now, and one test of those is quicker.
void inline_rules_emit(Builder *builder, const Step *step, RegisterSet suspects,
                       bool flags_are_live, const uint8_t *handler) {
    const unsigned half = !(uint32_t)suspects;
    const uint32_t tested = (uint32_t)(suspects >> 32 * half);
    uint8_t *if_defined = NULL;
    if (!flags_are_live && !step->address_count && suspects == (RegisterSet)tested << 32 * half) {
        asm_test_mi(&builder->code, DWORD, tainted_half(half), tested);
        if_defined = asm_jcc(&builder->code, IF_ZERO, NULL);
    }
    emit_form(builder, step, flags_are_live, handler);
    if (if_defined) asm_set_target(&builder->code, if_defined, builder->code.at);
}
