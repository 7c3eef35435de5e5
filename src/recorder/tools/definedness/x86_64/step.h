// A Step is what one instruction does to the shadow: a rule, and the places that it applies to. It
// is planned when the instruction is translated, so that applying it needs no decoder.
#pragma once

#include "recorder/arch/x86_64/instruction.h"
#include "recorder/tools/definedness/x86_64/shadow_registers.h"

// In the comments, a and b are the first two inputs. For a form with two operands, a is the old
// value of the output.
typedef enum {
    RULE_DEFINED, // all outputs are, whatever the inputs

    // integer_rules.c
    RULE_MOVE, // with zeros above
    RULE_SIGN_EXTEND,
    RULE_SIGN_FILL, // every bit is the sign
    RULE_EXCHANGE,
    RULE_SWAP_BYTES,
    RULE_ADD,      // of b, or else of 1
    RULE_SUBTRACT, // likewise
    RULE_NEGATE,
    RULE_EXCHANGE_ADD,
    RULE_COMPARE_EXCHANGE,
    RULE_ADDRESS,
    RULE_MULTIPLY,   // the variant is the output that gets the low half
    RULE_LOGIC,      // the variant is a Logic
    RULE_TEST_MASKS, // likewise; it sets the carry too
    RULE_SHIFT,      // the variant is a Shift
    RULE_SHIFT_DOUBLE,
    RULE_SELECT, // b if the condition holds, else a
    RULE_SET,
    RULE_BIT_TEST,    // the variant is a Logic, by which the bit is changed
    RULE_COUNT_ZEROS, // the variant is a Shift, which gives the end to count from
    RULE_LOWEST_BIT,  // the variant is the Logic by which a meets a - 1
    RULE_KEEP_LOW,
    RULE_BIT_FIELD,
    RULE_EXTRACT_BITS,
    RULE_DEPOSIT_BITS,
    RULE_MIX, // any undefined input makes every output undefined; or `variant` bits, if not 0

    // vector_rules.c. A lane has `lane_bytes` in the output, and `source_bytes` in the inputs.
    RULE_COPY,
    RULE_COPY_LOW,      // one lane, with zeros above
    RULE_SHUFFLE,       // the variant is a Shuffle
    RULE_COPY_BY_SIGNS, // b's lanes where a's are negative
    RULE_COMPRESS,
    RULE_EXPAND,
    RULE_EXTEND, // or truncate; the variant says whether it has a sign
    RULE_BLEND_BY_MASK,
    RULE_BLEND_BY_SIGNS,
    RULE_VECTOR_LOGIC,
    RULE_TERNARY_LOGIC,
    RULE_LANES,      // each is mixed from that lane of all inputs
    RULE_CONVERT,    // each is mixed from that lane of the last input
    RULE_GIVE_SIGNS, // a, its negative or zero, by the sign of b
    RULE_PACK,
    RULE_COMPARE_LANES, // the variant is a Comparison
    RULE_CHOOSE_LANES,  // the least or the greatest; likewise
    RULE_SHIFT_LANES,   // the variant is a Shift; `source_bytes` is not 0 if each has its own count
    RULE_SIGNS_TO_BITS,
    RULE_BITS_TO_LANES,
    RULE_TEST_VECTORS,
    RULE_COMPARE_SCALARS,
    RULE_UNKNOWN_VECTOR, // its output is undefined if all of its inputs wholly are

    // bulk_rules.c
    RULE_REPEAT_MOVE,
    RULE_REPEAT_STORE,
    RULE_REPEAT_COMPARE, // the variant says whether it goes on while equal
    RULE_GATHER,
    RULE_SCATTER,
    RULE_SAVE_STATE,
    RULE_LOAD_STATE,

    // x87_rule.c; the variant is an X87Action
    RULE_X87,

    // branch_rules.c
    RULE_BRANCH,
    RULE_BRANCH_ON_COUNT,
    RULE_JUMP, // to the address in a

    FIRST_VECTOR_RULE = RULE_COPY,
    FIRST_BULK_RULE = RULE_REPEAT_MOVE,
    FIRST_BRANCH_RULE = RULE_BRANCH,
} Rule;

typedef enum { LOGIC_AND, LOGIC_AND_NOT, LOGIC_OR, LOGIC_XOR, LOGIC_NONE } Logic; // ~a & b

typedef enum { SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED, ROTATE_LEFT, ROTATE_RIGHT } Shift;

typedef enum {
    COMPARE_EQUAL,
    COMPARE_GREATER,
    COMPARE_LESS,
    COMPARE_ABOVE,
    COMPARE_BELOW,
    COMPARE_SIGNED,   // as the immediate says
    COMPARE_UNSIGNED, // likewise
    COMPARE_AND_ZERO,
} Comparison;

typedef enum {
    SHUFFLE_UNPACK_LOW,
    SHUFFLE_UNPACK_HIGH,
    SHUFFLE_FOUR, // the immediate picks among each four lanes; of two inputs, two from each
    SHUFFLE_TWO,  // and among each two
    SHUFFLE_LOW_WORDS,
    SHUFFLE_HIGH_WORDS,
    SHUFFLE_ALIGN_BYTES,
    SHUFFLE_ALIGN_LANES,
    SHUFFLE_BYTES_UP,
    SHUFFLE_BYTES_DOWN,
    SHUFFLE_BLEND,
    SHUFFLE_INSERT,
    SHUFFLE_INSERT_SINGLE,
    SHUFFLE_EXTRACT,
    SHUFFLE_HIGH_TO_LOW,
    SHUFFLE_BROADCAST,
    SHUFFLE_EVEN,
    SHUFFLE_ODD,
    SHUFFLE_HALVES,
    // The rest take their pattern from an input.
    SHUFFLE_BYTES_BY_B,
    SHUFFLE_BY_A,
    SHUFFLE_TWO_TABLES_BY_A,
    SHUFFLE_TWO_TABLES_BY_B,
} Shuffle;

typedef enum { X87_FORGET, X87_PUSH, X87_MIX, X87_EXCHANGE } X87Action;

// For a branch that may be half of one decision: see paired_branch.h.
typedef enum { LATER_NOTHING, LATER_COMPARES, LATER_TESTS, LATER_UNKNOWN } LaterTest;

typedef enum {
    PLACE_CONSTANT, // Step.immediate; or any register that is always defined
    PLACE_WORD,     // a general or a mask register
    PLACE_VECTOR,
    PLACE_MEMORY,
    PLACE_X87,
} PlaceKind;

typedef struct {
    uint8_t kind;
    uint8_t index; // of the register, or among Step.addresses; for x87, from the top of the stack
    uint8_t size_bytes;
    uint8_t shift; // 8 for ah and its kin
} Place;

static inline bool is_same_register(Place a, Place b) {
    return (a.kind == PLACE_WORD || a.kind == PLACE_VECTOR) && a.kind == b.kind &&
           a.index == b.index && a.shift == b.shift;
}

enum { STEP_MAX_INPUTS = 4, STEP_MAX_OUTPUTS = 4, STEP_MAX_ADDRESSES = 2 };

typedef struct {
    // If none of these is tainted and no input in memory has an undefined bit, the step only has to
    // define its output in memory.
    RegisterSet reads, writes;
    uint16_t address_registers; // those of `reads` in which a taint is an error

    uint8_t rule, variant;
    uint8_t lane_bytes, source_bytes;
    bool is_scalar;     // only the lowest lane matters, and the others are taken as defined
    uint8_t condition;  // the FlagCondition that it reads, if `reads` has the flags
    uint8_t conditions; // those that it may leave undefined, if `writes` has the flags
    // For AVX-512: the mask's index or 0, and the size of the lanes that it selects.
    uint8_t mask, mask_lane_bytes;
    bool zeroes, broadcasts;
    bool is_bit_string; // b is an offset in bits from the address of a
    // A LaterTest of a and b, and the FlagCondition under which this branch does not matter.
    uint8_t later_test, later_condition;

    uint8_t input_count, output_count, address_count;
    Place inputs[STEP_MAX_INPUTS], outputs[STEP_MAX_OUTPUTS];
    uint64_t immediate;
    OperandAddress addresses[STEP_MAX_ADDRESSES];
} Step;

// Whether the step must be applied even if it meets no taint, because its addresses cannot be known
// from the general registers alone.
static inline bool step_is_always_applied(const Step *step) {
    return (step->rule >= FIRST_BULK_RULE && step->rule < RULE_X87) || step->is_bit_string;
}

// Whether a mask chooses which bytes of an output in memory are written.
static inline bool step_stores_in_part(const Step *step) {
    return step->mask || step->rule == RULE_COPY_BY_SIGNS;
}
