// Which rule each mnemonic has.
#pragma once

#include "recorder/tools/definedness/x86_64/step.h"

typedef struct {
    bool is_listed;
    uint8_t rule, variant;
    uint8_t lane_bytes, source_bytes; // 0 for the size of the operand
    bool is_scalar;
} MnemonicRule;

// The caller holds the recorder's lock. The two string instructions that share a name with a vector
// instruction get the rule of that one.
MnemonicRule rule_table_find(ZydisMnemonic mnemonic);
