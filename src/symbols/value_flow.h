// Follows pointers and indexes through the machine code of one function, without running it.
//
// Optimised code seldom accesses memory through a variable that the debug information describes. It
// copies the pointer, spills it, adds an index or steps it on. So each register's value is put in
// terms of a *root*, which is a value that cannot be expressed by others: an argument, something
// that was loaded, or whichever of several values has come to a point where paths meet.
//
//     lea   (%rsi,%rsi,2),%rax      3 * rsi
//     shl   $4,%rax                 48 * rsi
//     add   %rdi,%rax               rdi + any multiple of 48
//     mov   8(%rax),%rdx            a new root, loaded from rdi + 8 + any multiple of 48
//
// Whatever is known about a root anywhere in the function then holds for all values made from it.
#pragma once

#include "base/common_step.h"
#include "isa/address_step.h"

#include <glib.h>

typedef uint32_t ValueRoot;

enum { NO_ROOT };

// scale * root + offset + any multiple of step. A constant has NO_ROOT and the scale 0.
typedef struct {
    ValueRoot root;
    int32_t scale;
    int64_t offset;
    uint64_t step;
} Value;

typedef struct {
    uint64_t address;
    AddressStep step;
    bool is_reached, starts_block;
    Value registers[STEP_REGISTERS]; // before it runs
    Value accessed;                  // the address, if it has an access
    Value transferred;               // what it loads or stores there
} FlowInstruction;

typedef struct {
    GArray *instructions; // FlowInstruction, by address
    GHashTable *inputs;   // by ValueRoot, for a choice among values: a GArray of those
} ValueFlow;

// NULL for code that does not decode, or that has over 32,768 instructions.
ValueFlow *value_flow_new(const uint8_t *code, size_t size_bytes, uint64_t address);
void value_flow_free(ValueFlow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValueFlow, value_flow_free)

static inline const FlowInstruction *value_flow_at(const ValueFlow *flow, uint32_t index) {
    return &g_array_index(flow->instructions, FlowInstruction, index);
}

// The index of the first instruction at or after this address, which may be their number.
uint32_t value_flow_find(const ValueFlow *flow, uint64_t address);

// Whether the root is an address in the binary itself, which `address` then gets.
bool value_flow_is_image_address(const ValueFlow *flow, ValueRoot root, uint64_t *address);

// Whether it could be an address: one root that is not a counter, and something added to it.
bool value_may_be_pointer(Value value);

static inline uint64_t offset_distance(int64_t a, int64_t b) {
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

// This wraps around, as the machine's arithmetic does.
static inline int64_t offset_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t offset_difference(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}
