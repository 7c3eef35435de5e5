// The rules for vector registers. Each fills in a result that is all zeros at first, and
// write_masked() applies an AVX-512 mask to that.
#include "recorder/tools/definedness/x86_64/rules.h"

typedef struct {
    Vector value, undefined;
} VectorInput;

static void read_input(Application *app, unsigned number, VectorInput *input) {
    read_vector_undefined(app, app->step->inputs[number], &input->undefined);
    read_vector_value(app, app->step->inputs[number], &input->value);
}

static Word word_in(const VectorInput *input, unsigned lane, unsigned lane_bytes) {
    return (Word){lane_of(&input->value, lane, lane_bytes),
                  lane_of(&input->undefined, lane, lane_bytes)};
}

// An output that is no vector has a bit for each lane of the first input.
static bool gives_bits(const Step *step) {
    return step->outputs[0].kind == PLACE_WORD;
}

static unsigned lane_count(const Step *step) {
    if (step->is_scalar) return 1;
    return (gives_bits(step) ? step->inputs[0] : step->outputs[0]).size_bytes / step->lane_bytes;
}

static void set_whole_lane(const Step *step, Vector *result, unsigned lane, bool is_undefined) {
    if (gives_bits(step))
        result->words[0] |= (uint64_t)is_undefined << lane;
    else
        set_lane(result, lane, step->lane_bytes, all_if(is_undefined));
}

static void mix_lanes(Application *app, Vector *result) {
    const Step *step = app->step;
    Vector any, each;
    clear_vector(&any);
    for (unsigned i = 0; i < step->input_count; i++) {
        read_vector_undefined(app, step->inputs[i], &each);
        for (unsigned word = 0; word < VECTOR_WORDS; word++) any.words[word] |= each.words[word];
    }
    for (unsigned lane = 0; lane < lane_count(step); lane++) {
        const uint64_t undefined = lane_of(&any, lane, step->lane_bytes);
        // Only a product has narrower sources, and it is defined below their first undefined bit.
        const uint64_t used = undefined & low_bits(8U * step->source_bytes);
        if (step->source_bytes)
            set_lane(result, lane, step->lane_bytes, used | -used);
        else
            set_whole_lane(step, result, lane, undefined);
    }
}

static void give_signs(Application *app, Vector *result) {
    const unsigned lane_bytes = app->step->lane_bytes;
    VectorInput left, right;
    read_input(app, 0, &left);
    read_input(app, 1, &right);
    for (unsigned lane = 0; lane < lane_count(app->step); lane++) {
        const Word a = word_in(&left, lane, lane_bytes), b = word_in(&right, lane, lane_bytes);
        const uint64_t sign = top_bit(8 * lane_bytes);
        if (!word_most(a) || !word_most(b)) continue;
        const Word kept = b.value & sign ? word_subtract((Word){0}, a, (Word){0}) : a;
        set_lane(result, lane, lane_bytes,
                 kept.undefined | all_if((b.undefined & sign) || word_zero_is_open(b)));
    }
}

// For RULE_CONVERT and RULE_EXTEND. A general register or a scalar in memory is one lane.
static void resize_lanes(Application *app, Vector *result) {
    const Step *step = app->step;
    const Place input = step->inputs[0], output = step->outputs[0];
    const unsigned lane_bytes = step->lane_bytes ? step->lane_bytes : output.size_bytes;
    const unsigned source_bytes = step->source_bytes          ? step->source_bytes
                                  : input.size_bytes <= QWORD ? input.size_bytes
                                                              : lane_bytes;
    const unsigned source_count = step->broadcasts ? VECTOR_BYTES : input.size_bytes / source_bytes;
    const uint64_t count =
        step->is_scalar ? 1 : min_u64(output.size_bytes / lane_bytes, source_count);
    Vector source;
    read_vector_undefined(app, input, &source);
    for (unsigned lane = 0; lane < count; lane++) {
        uint64_t undefined = lane_of(&source, lane, source_bytes);
        if (step->rule == RULE_CONVERT) undefined = all_if(undefined);
        if (step->variant) undefined = sign_extended(undefined, 8 * source_bytes);
        set_lane(result, lane, lane_bytes, undefined);
    }
}

// Each 16 bytes of the output take those of a, and then those of b. A lane is mixed from two of its
// size.
static void pack_lanes(Application *app, Vector *result) {
    const Step *step = app->step;
    const unsigned half = 16U / step->source_bytes;
    Vector inputs[2];
    for (unsigned i = 0; i < COUNT_OF(inputs); i++)
        read_vector_undefined(app, step->inputs[i], &inputs[i]);
    for (unsigned lane = 0; lane < lane_count(step); lane++) {
        const Vector *input = &inputs[lane / half % 2];
        const unsigned first = 2 * (lane / (2 * half) * half + lane % half);
        set_whole_lane(step, result, lane,
                       lane_of(input, first, step->lane_bytes) |
                           lane_of(input, first + 1, step->lane_bytes));
    }
}

static void combine_bits(Application *app, Vector *result) {
    VectorInput a, b;
    read_input(app, 0, &a);
    read_input(app, 1, &b);
    for (unsigned i = 0; i < VECTOR_WORDS; i++)
        result->words[i] =
            word_logic(app->step->variant, word_in(&a, i, QWORD), word_in(&b, i, QWORD)).undefined;
}

// The immediate is a table of truth. A bit is undefined if it may pick both a one and a zero there.
static void look_up_bits(Application *app, Vector *result) {
    enum { INPUTS = 3 };
    VectorInput inputs[INPUTS];
    for (unsigned i = 0; i < INPUTS; i++) read_input(app, i, &inputs[i]);
    for (unsigned word = 0; word < VECTOR_WORDS; word++) {
        uint64_t may_give[2] = {0, 0};
        for (unsigned row = 0; row < 1 << INPUTS; row++) {
            uint64_t may_pick = UINT64_MAX;
            for (unsigned i = 0; i < INPUTS; i++) {
                const Word bits = word_in(&inputs[i], word, QWORD);
                may_pick &= word_most(row >> (INPUTS - 1 - i) & 1 ? bits : word_not(bits));
            }
            may_give[app->step->immediate >> row & 1] |= may_pick;
        }
        result->words[word] = may_give[0] & may_give[1];
    }
}

static bool comparison_is_open(const Step *step, Word a, Word b) {
    // By the low bits of an immediate: equal, less, less or equal, and false.
    static const uint8_t with_sign[] = {CONDITION_ZERO, CONDITION_LESS, CONDITION_NOT_GREATER, 0};
    static const uint8_t without_sign[] = {CONDITION_ZERO, CONDITION_BELOW, CONDITION_NOT_ABOVE, 0};
    static const uint8_t fixed[] = {[COMPARE_EQUAL] = CONDITION_ZERO,
                                    [COMPARE_GREATER] = CONDITION_NOT_GREATER,
                                    [COMPARE_LESS] = CONDITION_LESS,
                                    [COMPARE_ABOVE] = CONDITION_NOT_ABOVE,
                                    [COMPARE_BELOW] = CONDITION_BELOW};
    if (step->variant == COMPARE_AND_ZERO) return word_zero_is_open(word_and(a, b));
    const unsigned condition = step->variant == COMPARE_SIGNED ? with_sign[step->immediate % 4]
                               : step->variant == COMPARE_UNSIGNED
                                   ? without_sign[step->immediate % 4]
                                   : fixed[step->variant];
    return word_compare(a, b, 8U * step->lane_bytes) & condition;
}

// Of a minimum or a maximum. It is defined if one operand is sure to do, even in a tie.
static uint64_t chosen_bits(const Step *step, Word a, Word b) {
    const uint64_t flip = step->variant <= COMPARE_LESS ? top_bit(8U * step->lane_bytes) : 0;
    const bool wants_least = step->variant == COMPARE_LESS || step->variant == COMPARE_BELOW;
    a.value ^= flip;
    b.value ^= flip;
    if (word_most(a) <= word_least(b)) return (wants_least ? a : b).undefined;
    if (word_most(b) <= word_least(a)) return (wants_least ? b : a).undefined;
    return UINT64_MAX;
}

static void compare_lanes(Application *app, Vector *result) {
    const Step *step = app->step;
    VectorInput left, right;
    read_input(app, 0, &left);
    read_input(app, 1, &right);
    for (unsigned lane = 0; lane < lane_count(step); lane++) {
        const Word a = word_in(&left, lane, step->lane_bytes),
                   b = word_in(&right, lane, step->lane_bytes);
        if (!a.undefined && !b.undefined) continue;
        if (step->rule == RULE_CHOOSE_LANES)
            set_lane(result, lane, step->lane_bytes, chosen_bits(step, a, b));
        else
            set_whole_lane(step, result, lane, comparison_is_open(step, a, b));
    }
}

static void shift_lanes(Application *app, Vector *result) {
    const Step *step = app->step;
    const unsigned lane_bytes = step->lane_bytes;
    Vector source;
    VectorInput counts;
    read_vector_undefined(app, step->inputs[0], &source);
    if (step->input_count > 1) read_input(app, 1, &counts);
    for (unsigned lane = 0; lane < lane_count(step); lane++) {
        const Word count = step->input_count < 2 ? (Word){.value = (uint8_t)step->immediate}
                           : step->source_bytes  ? word_in(&counts, lane, lane_bytes)
                                                 : word_in(&counts, 0, QWORD);
        set_lane(result, lane, lane_bytes,
                 all_if(count.undefined) |
                     shifted(step->variant, lane_of(&source, lane, lane_bytes), count.value,
                             8 * lane_bytes));
    }
}

// The signs of the input's lanes, as a bit for each.
static Word signs_of(Application *app, unsigned number, bool needs_values) {
    const Place place = app->step->inputs[number];
    const unsigned lane_bytes = app->step->lane_bytes;
    VectorInput input;
    read_vector_undefined(app, place, &input.undefined);
    read_vector_value(app, needs_values ? place : (Place){0}, &input.value);
    Word signs = {0};
    for (unsigned lane = 0; lane < place.size_bytes / lane_bytes; lane++) {
        const unsigned top = (lane + 1) * lane_bytes - 1;
        signs.value |= (uint64_t)(input.value.bytes[top] >> 7) << lane;
        signs.undefined |= (uint64_t)(input.undefined.bytes[top] >> 7) << lane;
    }
    return signs;
}

// Where the selection has no bit, the result gets the lane of `other`.
static void select_lanes(Vector *result, const Vector *other, Word selection, unsigned count,
                         unsigned lane_bytes) {
    for (unsigned lane = 0; lane < count; lane++) {
        if (selection.undefined >> lane & 1)
            set_lane(result, lane, lane_bytes, UINT64_MAX);
        else if (!(selection.value >> lane & 1))
            set_lane(result, lane, lane_bytes, lane_of(other, lane, lane_bytes));
    }
}

// Memory in the lanes that are not selected may belong to another thread, so it is not touched.
static void write_selected(Application *app, Vector *result, Place other_place, Word selection,
                           unsigned lane_bytes) {
    const Place output = app->step->outputs[0];
    const unsigned count = app->step->is_scalar ? 1 : output.size_bytes / lane_bytes;
    if (output.kind == PLACE_MEMORY) {
        for (unsigned lane = 0; lane < count; lane++)
            if (selection.value >> lane & 1)
                write_memory(app, app->addresses[output.index] + (uint64_t)lane * lane_bytes,
                             lane_bytes, lane_of(result, lane, lane_bytes));
        return;
    }
    Vector other;
    read_vector_undefined(app, other_place, &other);
    select_lanes(result, &other, selection, count, lane_bytes);
    write_vector(app, output, result);
}

static Word read_mask(Application *app) {
    if (!app->step->mask) return (Word){.value = UINT64_MAX};
    return read_word(app, (Place){PLACE_WORD, app->step->mask, .size_bytes = QWORD});
}

// What the lanes get that the mask does not select.
static Place unselected_place(const Step *step) {
    if (step->zeroes) return (Place){0};
    return step->rule == RULE_BLEND_BY_MASK ? step->inputs[0] : step->outputs[0];
}

static void write_masked(Application *app, Vector *result) {
    const Step *step = app->step;
    if (!step->mask) return write_vector(app, step->outputs[0], result);
    const Word mask = read_mask(app);
    // The values of such bits are not known here, so an undefined mask is left out of them.
    if (gives_bits(step))
        return write_word(app, step->outputs[0], result->words[0] & word_most(mask));
    write_selected(app, result, unselected_place(step), mask,
                   (unsigned)min_u64(step->mask_lane_bytes, QWORD));
}

static void compress_or_expand(Application *app, Vector *result) {
    const Step *step = app->step;
    const Word mask = read_mask(app);
    const bool compresses = step->rule == RULE_COMPRESS;
    unsigned packed = 0;
    Vector source;
    read_vector_undefined(app, step->inputs[0], &source);
    for (unsigned lane = 0; lane < lane_count(step); lane++) {
        if (!(mask.value >> lane & 1)) continue;
        set_lane(result, compresses ? packed : lane, step->lane_bytes,
                 lane_of(&source, compresses ? lane : packed, step->lane_bytes));
        packed++;
    }
    write_selected(app, result, unselected_place(step),
                   compresses ? (Word){.value = low_bits(packed)} : mask, step->lane_bytes);
}

static void test_vectors(Application *app) {
    VectorInput a, b;
    read_input(app, 0, &a);
    read_input(app, 1, &b);
    unsigned conditions = 0;
    for (Logic logic = LOGIC_AND; logic <= LOGIC_AND_NOT; logic++) {
        uint64_t undefined = 0, ones = 0;
        for (unsigned i = 0; i < VECTOR_WORDS; i++) {
            const Word met = word_logic(logic, word_in(&a, i, QWORD), word_in(&b, i, QWORD));
            undefined |= met.undefined;
            ones |= word_least(met);
        }
        if (undefined && !ones) conditions |= logic == LOGIC_AND ? CONDITION_ZERO : CONDITION_BELOW;
    }
    write_conditions(app, conditions);
}

static void compare_scalars(Application *app) {
    const Step *step = app->step;
    const uint64_t any =
        read_undefined(app, step->inputs[0]) | read_undefined(app, step->inputs[1]);
    write_conditions(app, any & low_bits(8U * step->lane_bytes) ? ALL_CONDITIONS : 0);
}

static void guess(Application *app, Vector *result) {
    const Step *step = app->step;
    uint8_t all = UINT8_MAX;
    for (unsigned i = 0; i < step->input_count; i++) {
        read_vector_undefined(app, step->inputs[i], result);
        for (unsigned at = 0; at < min_u64(step->inputs[i].size_bytes, VECTOR_BYTES); at++)
            all &= result->bytes[at];
    }
    // Even then, the output may have a part that is always zero. So only its first byte is marked.
    clear_vector(result);
    result->bytes[0] = all == UINT8_MAX && !gives_bits(step) ? UINT8_MAX : 0;
}

static void compute(Application *app, Vector *result) {
    const Step *step = app->step;
    switch (step->rule) {
    case RULE_COPY:
        return read_vector_undefined(app, step->inputs[0], result);
    case RULE_COPY_LOW:
        return set_lane(result, 0, step->lane_bytes, read_undefined(app, step->inputs[0]));
    case RULE_SHUFFLE:
        return shuffle_rule_apply(app, result);
    case RULE_BLEND_BY_MASK:
        return read_vector_undefined(app, step->inputs[1], result);
    case RULE_EXTEND:
    case RULE_CONVERT:
        return resize_lanes(app, result);
    case RULE_VECTOR_LOGIC:
        return combine_bits(app, result);
    case RULE_TERNARY_LOGIC:
        return look_up_bits(app, result);
    case RULE_LANES:
        return mix_lanes(app, result);
    case RULE_GIVE_SIGNS:
        return give_signs(app, result);
    case RULE_PACK:
        return pack_lanes(app, result);
    case RULE_COMPARE_LANES:
    case RULE_CHOOSE_LANES:
        return compare_lanes(app, result);
    case RULE_SHIFT_LANES:
        return shift_lanes(app, result);
    case RULE_SIGNS_TO_BITS:
        result->words[0] = signs_of(app, 0, false).undefined;
        return;
    case RULE_BITS_TO_LANES:
        return select_lanes(result, result,
                            (Word){.undefined = read_undefined(app, step->inputs[0])},
                            lane_count(step), step->lane_bytes);
    case RULE_UNKNOWN_VECTOR:
        return guess(app, result);
    default:
        return;
    }
}

void vector_rules_apply(Application *app) {
    const Step *step = app->step;
    Vector result;
    clear_vector(&result);
    switch (step->rule) {
    case RULE_TEST_VECTORS:
        return test_vectors(app);
    case RULE_COMPARE_SCALARS:
        return compare_scalars(app);
    case RULE_COMPRESS:
    case RULE_EXPAND:
        return compress_or_expand(app, &result);
    case RULE_COPY_BY_SIGNS:
        read_vector_undefined(app, step->inputs[1], &result);
        return write_selected(app, &result, (Place){0}, signs_of(app, 0, true), step->lane_bytes);
    case RULE_BLEND_BY_SIGNS:
        read_vector_undefined(app, step->inputs[1], &result);
        return write_selected(app, &result, step->inputs[0], signs_of(app, 2, true),
                              step->lane_bytes);
    default:
        compute(app, &result);
        return write_masked(app, &result);
    }
}
