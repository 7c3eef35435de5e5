// Finds out, just before a store, whether it is progress in the sense of core/spin.h.
#pragma once

#include "recorder/arch/x86_64/instruction.h"
#include "recorder/core/thread.h"

typedef enum {
    STORE_REPLACES,
    STORE_REPLACES_IF_EXPECTED, // if memory equals rax
    STORE_SETS_BITS,
    STORE_SETS_NUMBERED_BIT,
} StoreEffect;

typedef struct {
    OperandAddress address;
    uint16_t size_bytes;
    bool may_be_local; // it is no progress if it goes to the stack
    // Without a known value, the store is taken to change memory.
    bool is_value_known;
    StoreEffect effect;
    Register source; // or NO_REGISTER for the constant
    uint64_t constant;
} StoreCheck;

// A hook's handler, whose data is a StoreCheck. It keeps the vector registers.
HookHandler store_check_run;
