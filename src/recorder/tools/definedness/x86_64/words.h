// Arithmetic on numbers of which some bits are undefined. A bit of a result is undefined just if
// the undefined bits of the operands could change it, except where a comment says otherwise. A
// number has `bits` bits, and nothing above them.
#pragma once

#include "recorder/tools/definedness/x86_64/step.h"

static inline uint64_t low_bits(unsigned bits) {
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline uint64_t top_bit(unsigned bits) {
    return low_bits(bits) ^ low_bits(bits) >> 1;
}

static inline uint64_t all_if(bool is_set) {
    return is_set ? UINT64_MAX : 0;
}

static inline uint64_t sign_extended(uint64_t value, unsigned bits) {
    return value | (all_if(value & top_bit(bits)) & ~low_bits(bits));
}

static inline Word word_cut(Word word, unsigned bits) {
    return (Word){word.value & low_bits(bits), word.undefined & low_bits(bits)};
}

static inline Word word_not(Word word) {
    return (Word){~word.value, word.undefined};
}

static inline uint64_t word_least(Word word) {
    return word.value & ~word.undefined;
}

static inline uint64_t word_most(Word word) {
    return word.value | word.undefined;
}

// Whether it is undefined if the number is zero.
static inline bool word_zero_is_open(Word word) {
    return word.undefined && !word_least(word);
}

static inline Word word_and(Word a, Word b) {
    return (Word){a.value & b.value, (a.undefined | b.undefined) & word_most(a) & word_most(b)};
}

static inline Word word_logic(Logic logic, Word a, Word b) {
    if (logic == LOGIC_AND) return word_and(a, b);
    if (logic == LOGIC_AND_NOT) return word_and(word_not(a), b);
    if (logic == LOGIC_OR) return word_not(word_and(word_not(a), word_not(b)));
    return (Word){a.value ^ b.value, a.undefined | b.undefined};
}

// A carry is undefined where the least and the greatest sum differ in it. The third term is
// defined, or has one bit.
static inline Word word_add(Word a, Word b, Word carry) {
    uint64_t least = word_least(a) + word_least(b) + word_least(carry);
    uint64_t most = word_most(a) + word_most(b) + word_most(carry);
    return (Word){a.value + b.value + carry.value, a.undefined | b.undefined | (least ^ most)};
}

static inline Word word_subtract(Word a, Word b, Word borrow) {
    return word_not(word_add(word_not(a), b, borrow));
}

// It moves values and undefined bits alike.
static inline uint64_t shifted(Shift shift, uint64_t number, uint64_t count, unsigned bits) {
    if (shift >= ROTATE_LEFT) {
        unsigned up = (unsigned)((shift == ROTATE_LEFT ? count : bits - count % bits) % bits);
        return up ? (number << up | number >> (bits - up)) & low_bits(bits) : number;
    }
    if (shift == SHIFT_SIGNED)
        return (uint64_t)((int64_t)sign_extended(number, bits) >> min_u64(count, 63)) &
               low_bits(bits);
    if (count >= bits) return 0;
    return shift == SHIFT_LEFT ? number << count & low_bits(bits) : number >> count;
}

// Those of "below" and "not above" that are undefined. They are decided if the ranges are apart.
static inline unsigned word_order_conditions(Word a, Word b) {
    const bool may_be_below =
        word_least(a)<word_most(b), may_be_above = word_most(a)> word_least(b);
    return (may_be_below && word_most(a) >= word_least(b) ? CONDITION_BELOW : 0) |
           (may_be_above && word_least(a) <= word_most(b) ? CONDITION_NOT_ABOVE : 0);
}

// The conditions that are undefined after cmp, of those about equality and order.
static inline unsigned word_compare(Word a, Word b, unsigned bits) {
    // With their signs inverted, signed numbers are in the order of unsigned ones.
    const unsigned with_sign = word_order_conditions((Word){a.value ^ top_bit(bits), a.undefined},
                                                     (Word){b.value ^ top_bit(bits), b.undefined});
    return word_order_conditions(a, b) | (with_sign & CONDITION_BELOW ? CONDITION_LESS : 0) |
           (with_sign & CONDITION_NOT_ABOVE ? CONDITION_NOT_GREATER : 0) |
           (word_zero_is_open(word_logic(LOGIC_XOR, a, b)) ? CONDITION_ZERO : 0);
}

// The conditions that are undefined after an instruction that has this result, and clears the carry
// and the overflow.
static inline unsigned word_result_conditions(Word result, unsigned bits) {
    return word_compare(word_cut(result, bits), (Word){0}, bits) |
           (result.undefined & top_bit(bits) ? CONDITION_SIGN : 0) |
           (result.undefined & UINT8_MAX ? CONDITION_PARITY : 0);
}
