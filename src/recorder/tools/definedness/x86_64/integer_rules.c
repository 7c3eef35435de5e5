// The rules for general and mask registers.
#include "recorder/tools/definedness/x86_64/rules.h"

static unsigned operand_bits(const Application *app) {
    return 8U * app->step->inputs[0].size_bytes;
}

static Word input(Application *app, unsigned number) {
    return word_cut(read_word(app, app->step->inputs[number]), operand_bits(app));
}

// cmp and test have no output but the flags.
static void write_result(Application *app, uint64_t undefined, unsigned conditions) {
    if (app->step->output_count) write_word(app, app->step->outputs[0], undefined);
    write_conditions(app, conditions);
}

static void write_logical_result(Application *app, Word result) {
    write_result(app, result.undefined, word_result_conditions(result, operand_bits(app)));
}

// For a result whose carry and overflow have no exact rule.
static unsigned rough_conditions(Word result, unsigned bits, bool has_undefined_input) {
    enum { OF_RESULT = CONDITION_ZERO | CONDITION_SIGN | CONDITION_PARITY };
    return (word_result_conditions(result, bits) & OF_RESULT) |
           (has_undefined_input ? ALL_CONDITIONS & ~OF_RESULT : 0);
}

static void apply_mix(Application *app) {
    uint64_t any = read_condition_undefined(app);
    for (unsigned i = 0; i < app->step->input_count; i++)
        any |= read_undefined(app, app->step->inputs[i]);
    write_all(app, any);
    if (any && app->step->variant)
        write_word(app, app->step->outputs[0], low_bits(app->step->variant));
}

static Word carry_in(Application *app) {
    if (!(app->step->reads & set_of(FLAGS_INDEX))) return (Word){0};
    return (Word){app->thread->context.flags & ZYDIS_CPUFLAG_CF, read_condition_undefined(app)};
}

// A register that is added to itself is only shifted: no bit of it meets a different one.
static void fold_doubling(const Step *step, Word *a, Word *b) {
    if (step->input_count < 2 || !is_same_register(step->inputs[0], step->inputs[1])) return;
    *a = (Word){a->value << 1, a->undefined << 1};
    *b = (Word){0};
}

static void write_sum(Application *app, Word a, Word b) {
    const unsigned bits = operand_bits(app);
    Word first = a, second = b;
    fold_doubling(app->step, &first, &second);
    const Word carry = carry_in(app), sum = word_add(first, second, carry);
    unsigned conditions = rough_conditions(sum, bits, a.undefined | b.undefined | carry.undefined);
    // The sum carries if b is above what is left of a's range.
    if (!carry.value && !carry.undefined &&
        !(word_order_conditions(word_cut(word_not(a), bits), b) & CONDITION_BELOW))
        conditions &= ~(unsigned)CONDITION_BELOW;
    write_result(app, sum.undefined, conditions);
}

static unsigned difference_conditions(Word a, Word b, Word borrow, unsigned bits) {
    enum { OF_ORDER = ALL_CONDITIONS & ~(CONDITION_OVERFLOW | CONDITION_SIGN | CONDITION_PARITY) };
    const unsigned rough = rough_conditions(word_subtract(a, b, borrow), bits,
                                            a.undefined | b.undefined | borrow.undefined);
    if (borrow.value || borrow.undefined) return rough;
    return (rough & ~(unsigned)OF_ORDER) | word_compare(a, b, bits);
}

static void write_difference(Application *app, Word a, Word b) {
    const Word borrow = carry_in(app);
    write_result(app, word_subtract(a, b, borrow).undefined,
                 difference_conditions(a, b, borrow, operand_bits(app)));
}

static void apply_compare_exchange(Application *app) {
    const Word old = input(app, 0), new = input(app, 1), expected = input(app, 2);
    const unsigned conditions = difference_conditions(expected, old, (Word){0}, operand_bits(app));
    const bool is_equal = old.value == expected.value;
    write_result(app, is_equal ? new.undefined : old.undefined, conditions);
    write_word(app, app->step->outputs[1], is_equal ? expected.undefined : old.undefined);
}

static void apply_address(Application *app) {
    const Step *step = app->step;
    const MemoryOperand *memory = &step->addresses[0].memory;
    Word terms[2] = {{0}, {0}}; // the base and the index
    if (memory->base != NO_REGISTER) terms[0] = input(app, 0);
    if (memory->index != NO_REGISTER) terms[1] = input(app, step->input_count - 1U);
    if (memory->scale == 1) fold_doubling(step, &terms[0], &terms[1]);
    const Word scaled = {terms[1].value * memory->scale, terms[1].undefined * memory->scale};
    const Word sum = word_add(terms[0], scaled, (Word){.value = (uint64_t)memory->displacement});
    write_result(app, sum.undefined & (memory->address32 ? UINT32_MAX : UINT64_MAX), 0);
}

// An undefined bit of a factor may reach every bit from there up, past the other's known zeros.
static uint64_t reach_in_product(Word factor, Word other) {
    const uint64_t lowest =
        (factor.undefined & -factor.undefined) * (word_most(other) & -word_most(other));
    return -lowest;
}

static void apply_multiply(Application *app) {
    const Word a = input(app, 0), b = input(app, 1);
    const bool matters = (a.undefined && word_most(b)) || (b.undefined && word_most(a));
    write_all(app, matters);
    const Place *outputs = app->step->outputs;
    // If mulx has one register for both halves, that gets the high one.
    if (app->step->variant && is_same_register(outputs[0], outputs[1])) return;
    write_word(app, outputs[app->step->variant], reach_in_product(a, b) | reach_in_product(b, a));
}

static bool is_same(Word a, Word b) {
    return a.value == b.value && a.undefined == b.undefined;
}

// Compilers put a field into a word with `old ^ ((old ^ new) & mask)`. The field is then as defined
// as `new`, which no rule for a single instruction can see. This knows the last xor of that by its
// operands, and returns the bits of its result that may be undefined.
static uint64_t merged_bits(const BitMerge *merge, Word old, Word change) {
    const Word difference = word_logic(LOGIC_XOR, merge->left, merge->right);
    if (!is_same(change, word_and(difference, (Word){.value = merge->mask}))) return UINT64_MAX;
    if (is_same(old, merge->left)) return ~merge->mask | merge->right.undefined;
    return is_same(old, merge->right) ? ~merge->mask | merge->left.undefined : UINT64_MAX;
}

static void apply_logic(Application *app) {
    const Logic logic = app->step->variant;
    const Word a = input(app, 0), b = input(app, 1);
    Word result = word_logic(logic, a, b);
    BitMerge *merge = &app->shadow->merge;
    if (logic == LOGIC_XOR) {
        result.undefined &= merged_bits(merge, a, b) & merged_bits(merge, b, a);
        *merge = (BitMerge){a, b, .mask = 0};
    } else if (logic == LOGIC_AND && (!a.undefined || !b.undefined)) {
        merge->mask = a.undefined ? b.value : a.value;
    }
    write_logical_result(app, result);
}

static void apply_test_masks(Application *app) {
    const Word a = input(app, 0), b = input(app, 1), met = word_logic(app->step->variant, a, b);
    const Word rest = app->step->variant == LOGIC_AND ? word_logic(LOGIC_AND_NOT, a, b)
                                                      : word_cut(word_not(met), operand_bits(app));
    write_conditions(app, (word_zero_is_open(met) ? CONDITION_ZERO : 0) |
                              (word_zero_is_open(rest) ? CONDITION_BELOW : 0));
}

// Returns false, having made the outputs undefined, if the count is.
static bool read_count(Application *app, unsigned number, uint64_t used_bits, uint64_t *count) {
    const Word word = read_word(app, app->step->inputs[number]);
    *count = word.value & used_bits;
    if (word.undefined & used_bits) write_all(app, true);
    return !(word.undefined & used_bits);
}

static bool read_shift_count(Application *app, unsigned number, uint64_t *count) {
    return read_count(app, number, operand_bits(app) == 64 ? 63 : 31, count);
}

static void write_shifted(Application *app, Word a, Word result, uint64_t count) {
    const unsigned bits = operand_bits(app);
    const Shift shift = app->step->variant;
    // A rotation leaves in the carry what it moved last, just as a shift does.
    const uint64_t last_out =
        shift == SHIFT_LEFT || shift == ROTATE_LEFT ? bits - count : count - 1;
    unsigned conditions = word_result_conditions(result, bits);
    if (a.undefined >> last_out % bits & 1) conditions |= CONDITION_BELOW | CONDITION_NOT_ABOVE;
    write_result(app, result.undefined, count ? conditions : 0);
}

static void apply_shift(Application *app) {
    const Word a = input(app, 0);
    const Shift shift = app->step->variant;
    const unsigned bits = operand_bits(app);
    uint64_t count;
    if (read_shift_count(app, 1, &count))
        write_shifted(
            app, a,
            (Word){shifted(shift, a.value, count, bits), shifted(shift, a.undefined, count, bits)},
            count);
}

static void apply_double_shift(Application *app) {
    const Word a = input(app, 0), b = input(app, 1);
    const Shift shift = app->step->variant, back = shift == SHIFT_LEFT ? SHIFT_RIGHT : SHIFT_LEFT;
    const unsigned bits = operand_bits(app);
    uint64_t count;
    if (!read_shift_count(app, 2, &count)) return;
    const Word result = {
        shifted(shift, a.value, count, bits) | shifted(back, b.value, bits - count, bits),
        shifted(shift, a.undefined, count, bits) | shifted(back, b.undefined, bits - count, bits)};
    write_shifted(app, a, result, count);
}

// As in Memcheck, an undefined condition is no error here. It shows where the result is used.
static void apply_select(Application *app) {
    const Step *step = app->step;
    if (!read_condition_undefined(app)) {
        const bool holds = condition_holds(step->condition, app->thread->context.flags);
        return write_result(app, read_undefined(app, step->inputs[holds]), 0);
    }
    write_result(app, word_most(word_logic(LOGIC_XOR, input(app, 0), input(app, 1))), 0);
}

static void apply_bit_test(Application *app) {
    const uint64_t undefined = read_undefined(app, app->step->inputs[0]);
    uint64_t position;
    if (!read_count(app, 1, operand_bits(app) - 1, &position)) return;
    const uint64_t bit = UINT64_C(1) << position;
    write_result(app, app->step->variant == LOGIC_OR ? undefined & ~bit : undefined,
                 undefined & bit ? CONDITION_BELOW : 0);
}

// The count is defined if a known one comes before any undefined bit. bsf and bsr show a source of
// zero in the zero flag, and the other two in the carry.
static void apply_count_zeros(Application *app) {
    const Word a = input(app, 0);
    const uint64_t ones = word_least(a);
    const bool is_open =
        app->step->variant == SHIFT_RIGHT ? a.undefined & ((ones & -ones) - 1) : a.undefined > ones;
    const unsigned of_source =
        app->step->conditions & CONDITION_BELOW ? CONDITION_BELOW : CONDITION_ZERO;
    write_result(app, all_if(is_open), word_zero_is_open(a) ? of_source : 0);
}

static void apply_lowest_bit(Application *app) {
    const Word a = input(app, 0), less = word_subtract(a, (Word){.value = 1}, (Word){0});
    write_logical_result(app, word_logic(app->step->variant, less, a));
}

static void apply_bit_field(Application *app) {
    const Word a = input(app, 0);
    const bool has_start = app->step->rule == RULE_BIT_FIELD;
    uint64_t control;
    if (!read_count(app, 1, has_start ? UINT16_MAX : UINT8_MAX, &control)) return;
    const uint64_t start = has_start ? control % 256 : 0;
    const Word moved = {shifted(SHIFT_RIGHT, a.value, start, 64),
                        shifted(SHIFT_RIGHT, a.undefined, start, 64)};
    write_logical_result(app, word_cut(moved, (unsigned)(has_start ? control / 256 : control)));
}

static void apply_bits_by_mask(Application *app) {
    const uint64_t undefined = read_undefined(app, app->step->inputs[0]);
    uint64_t mask, result = 0;
    if (!read_count(app, 1, UINT64_MAX, &mask)) return;
    for (uint64_t packed = 1; mask; mask &= mask - 1, packed <<= 1) {
        const uint64_t spread = mask & -mask;
        if (app->step->rule == RULE_EXTRACT_BITS)
            result |= undefined & spread ? packed : 0;
        else
            result |= undefined & packed ? spread : 0;
    }
    write_result(app, result, 0);
}

static void apply_exchange(Application *app) {
    const Step *step = app->step;
    const uint64_t a = read_undefined(app, step->inputs[0]),
                   b = read_undefined(app, step->inputs[1]);
    if (step->rule == RULE_EXCHANGE_ADD)
        write_sum(app, input(app, 0), input(app, 1));
    else
        write_word(app, step->outputs[0], b);
    write_word(app, step->outputs[1], a);
}

// These need no values.
static uint64_t moved_bits(Application *app) {
    const uint64_t undefined = read_undefined(app, app->step->inputs[0]);
    const unsigned bits = operand_bits(app);
    switch (app->step->rule) {
    case RULE_SIGN_EXTEND:
        return sign_extended(undefined, bits);
    case RULE_SIGN_FILL:
        return all_if(undefined & top_bit(bits));
    case RULE_SWAP_BYTES:
        return __builtin_bswap64(undefined) >> (64 - bits);
    default:
        return undefined;
    }
}

void integer_rules_apply(Application *app) {
    const Step *step = app->step;
    const Word one = {.value = 1};
    switch (step->rule) {
    case RULE_MOVE:
    case RULE_SIGN_EXTEND:
    case RULE_SIGN_FILL:
    case RULE_SWAP_BYTES:
        return write_word(app, step->outputs[0], moved_bits(app));
    case RULE_EXCHANGE:
    case RULE_EXCHANGE_ADD:
        return apply_exchange(app);
    case RULE_ADD:
        return write_sum(app, input(app, 0), step->input_count > 1 ? input(app, 1) : one);
    case RULE_SUBTRACT:
        return write_difference(app, input(app, 0), step->input_count > 1 ? input(app, 1) : one);
    case RULE_NEGATE:
        return write_difference(app, (Word){0}, input(app, 0));
    case RULE_COMPARE_EXCHANGE:
        return apply_compare_exchange(app);
    case RULE_ADDRESS:
        return apply_address(app);
    case RULE_MULTIPLY:
        return apply_multiply(app);
    case RULE_LOGIC:
        return apply_logic(app);
    case RULE_TEST_MASKS:
        return apply_test_masks(app);
    case RULE_SHIFT:
        return apply_shift(app);
    case RULE_SHIFT_DOUBLE:
        return apply_double_shift(app);
    case RULE_SELECT:
        return apply_select(app);
    case RULE_SET:
        return write_result(app, read_condition_undefined(app), 0);
    case RULE_BIT_TEST:
        return apply_bit_test(app);
    case RULE_COUNT_ZEROS:
        return apply_count_zeros(app);
    case RULE_LOWEST_BIT:
        return apply_lowest_bit(app);
    case RULE_KEEP_LOW:
    case RULE_BIT_FIELD:
        return apply_bit_field(app);
    case RULE_EXTRACT_BITS:
    case RULE_DEPOSIT_BITS:
        return apply_bits_by_mask(app);
    default:
        return apply_mix(app);
    }
}
