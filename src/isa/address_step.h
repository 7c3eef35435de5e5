// What an instruction does to pointers and indexes, in terms that belong to no instruction set.
// That is enough to follow a pointer through a function (symbols/value_flow.h). Only x86-64 has a
// decoder so far. Registers have their numbers in DWARF.
#pragma once

#include "trace/branch.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STEP_REGISTERS = 16,
    STEP_STACK_POINTER = 7,
    STEP_RETURNED_VALUE = 0,
    STEP_ENTRY_FRAME_BYTES = 8, // from the stack pointer at a function's entry to DWARF's CFA
    POINTER_BYTES = 8,
    // These stand in the place of a register.
    STEP_NONE = STEP_REGISTERS,
    STEP_LOADED, // what the instruction has read from memory
    STEP_IMAGE,  // the address at which the binary was loaded
};

// base + index * scale + constant
typedef struct {
    uint8_t base, index;
    int64_t scale, constant;
} LinearSum;

typedef enum {
    RESULT_IS_SUM,
    RESULT_IS_EITHER,   // of the sum's base and index
    RESULT_IS_MULTIPLE, // of the sum's scale, and is otherwise unknown
} ResultForm;

typedef struct {
    uint8_t size_bytes;
    uint8_t branch; // BranchKind
    bool is_padding;
    uint64_t target; // of a direct jump or call

    // Its explicit operand in memory, if `access_bytes` is not 0.
    LinearSum address;
    uint32_t access_bytes;
    bool writes;
    uint8_t stored; // the register that it writes there, or STEP_NONE

    uint8_t result; // the register that gets a value of a known form, or STEP_NONE
    uint8_t form;   // ResultForm
    LinearSum sum;
    int32_t stack_change; // by a push or a pop
    uint32_t clobbered;   // a bit for each register that gets any other value
} AddressStep;

// Decodes the first instruction, which lies at `address`. False if there is none.
bool address_step_decode_x86_64(const uint8_t *code, size_t size_bytes, uint64_t address,
                                AddressStep *step);
