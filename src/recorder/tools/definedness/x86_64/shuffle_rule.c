// The rule for instructions that only rearrange lanes: the shadow is rearranged in the same way.
#include "recorder/tools/definedness/x86_64/rules.h"

// Where a lane of the output comes from.
typedef struct {
    enum { FROM_A, FROM_B, FROM_C, FROM_ZERO, FROM_UNDEFINED } input;
    unsigned lane;
} LaneSource;

static const LaneSource ZERO = {.input = FROM_ZERO};

enum { BLOCK_BYTES = 16 }; // most shuffles work within each so many bytes

static LaneSource either(bool is_b, unsigned lane) {
    return (LaneSource){is_b ? FROM_B : FROM_A, lane};
}

static LaneSource shift_source(const Step *step, unsigned lane, unsigned count) {
    const unsigned control = (uint8_t)step->immediate;
    const unsigned within = lane % BLOCK_BYTES, block = lane - within, next = within + control;
    switch (step->variant) {
    case SHUFFLE_ALIGN_BYTES:
        return next >= 2 * BLOCK_BYTES ? ZERO
                                       : either(next < BLOCK_BYTES, block + next % BLOCK_BYTES);
    case SHUFFLE_ALIGN_LANES:
        return either(lane + control % count < count, (lane + control) % count);
    case SHUFFLE_BYTES_UP:
        return within < control ? ZERO : either(false, lane - control);
    default:
        return next >= BLOCK_BYTES ? ZERO : either(false, lane + control);
    }
}

static LaneSource insert_single_source(const Step *step, unsigned lane) {
    const unsigned control = (uint8_t)step->immediate;
    if (control >> lane & 1) return ZERO;
    if (lane != (control >> 4) % 4) return either(false, lane);
    return either(true, step->inputs[1].kind == PLACE_MEMORY ? 0 : control >> 6);
}

// `count` is the number of lanes in the output.
static LaneSource fixed_source(const Step *step, unsigned lane, unsigned count) {
    const unsigned control = (uint8_t)step->immediate, of_four = control >> 2 * (lane % 4) & 3;
    const unsigned per_block = (unsigned)max_u64(BLOCK_BYTES / step->lane_bytes, 1);
    const unsigned within = lane % per_block, block = lane - within;
    const bool has_two = step->input_count > 1;
    switch (step->variant) {
    case SHUFFLE_UNPACK_LOW:
        return either(within % 2, block + within / 2);
    case SHUFFLE_UNPACK_HIGH:
        return either(within % 2, block + (per_block + within) / 2);
    case SHUFFLE_FOUR:
        return either(has_two && lane % 4 >= 2, lane / 4 * 4 + of_four);
    case SHUFFLE_TWO:
        return either(has_two && lane % 2, lane / 2 * 2 + (control >> lane & 1));
    case SHUFFLE_LOW_WORDS:
        return either(false, within < 4 ? block + of_four : lane);
    case SHUFFLE_HIGH_WORDS:
        return either(false, within < 4 ? lane : block + 4 + of_four);
    case SHUFFLE_BLEND:
        return either(control >> lane % 8 & 1, lane);
    case SHUFFLE_INSERT:
        return lane == control % count ? either(true, 0) : either(false, lane);
    case SHUFFLE_INSERT_SINGLE:
        return insert_single_source(step, lane);
    case SHUFFLE_EXTRACT:
        return lane ? ZERO
                    : either(false, control % (step->inputs[0].size_bytes / step->lane_bytes));
    case SHUFFLE_HIGH_TO_LOW:
        return either(lane == 0, 1);
    case SHUFFLE_BROADCAST:
        return either(false, 0);
    case SHUFFLE_EVEN:
        return either(false, lane & ~1U);
    case SHUFFLE_ODD:
        return either(false, lane | 1);
    case SHUFFLE_HALVES:
        return control >> 4 * lane & 8 ? ZERO
                                       : either(control >> 4 * lane & 2, control >> 4 * lane & 1);
    default:
        return shift_source(step, lane, count);
    }
}

static LaneSource chosen_source(Shuffle shuffle, unsigned lane, unsigned count, Word choice) {
    enum { MAKES_ZERO = 0x80 };
    if (shuffle == SHUFFLE_BYTES_BY_B && (word_least(choice) & MAKES_ZERO)) return ZERO;
    const uint64_t used_bits = shuffle == SHUFFLE_BYTES_BY_B ? MAKES_ZERO | (BLOCK_BYTES - 1)
                               : shuffle == SHUFFLE_BY_A     ? count - 1
                                                             : 2 * count - 1;
    if (choice.undefined & used_bits) return (LaneSource){.input = FROM_UNDEFINED};
    const unsigned index = (unsigned)(choice.value & used_bits);
    if (shuffle == SHUFFLE_BYTES_BY_B) return either(false, lane - lane % BLOCK_BYTES + index);
    if (index >= count) return (LaneSource){FROM_C, index - count};
    return either(shuffle != SHUFFLE_TWO_TABLES_BY_B, index);
}

void shuffle_rule_apply(Application *app, Vector *result) {
    const Step *step = app->step;
    const unsigned lane_bytes = step->lane_bytes, count = step->outputs[0].size_bytes / lane_bytes;
    Vector inputs[FROM_ZERO], choices;
    for (unsigned i = 0; i < COUNT_OF(inputs); i++)
        read_vector_undefined(app, i < step->input_count ? step->inputs[i] : (Place){0},
                              &inputs[i]);
    const bool is_chosen = step->variant >= SHUFFLE_BYTES_BY_B;
    const unsigned chooser =
        step->variant == SHUFFLE_BYTES_BY_B || step->variant == SHUFFLE_TWO_TABLES_BY_B;
    if (is_chosen) read_vector_value(app, step->inputs[chooser], &choices);
    for (unsigned lane = 0; lane < count; lane++) {
        const LaneSource source =
            is_chosen ? chosen_source(step->variant, lane, count,
                                      (Word){lane_of(&choices, lane, lane_bytes),
                                             lane_of(&inputs[chooser], lane, lane_bytes)})
                      : fixed_source(step, lane, count);
        for (unsigned i = 0; source.input != FROM_ZERO && i < lane_bytes; i++)
            result->bytes[lane * lane_bytes + i] =
                source.input == FROM_UNDEFINED
                    ? UINT8_MAX
                    : inputs[source.input].bytes[source.lane * lane_bytes + i];
    }
}
