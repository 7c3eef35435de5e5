// How to get from a frame to its caller's, reduced from DWARF to the forms that compilers emit.
#pragma once

#include "recorder/tools/common/eh_frame.h"

// A frame's top is the stack pointer before the call, so the return address lies just below it.
typedef enum {
    RULE_OUTERMOST, // or a form that is none of these
    RULE_FROM_RSP,  // the top is `words` above that register
    RULE_FROM_RBP,
    RULE_GUESS,     // the same, if rbp looks like a frame pointer
    RULE_REALIGNED, // the top is stored `words` below rbp, and the caller's rbp at rbp
    RULE_SIGNAL,    // the stack pointer is at a ucontext
} RuleKind;

enum { RULE_RBP_BITS = 7, RULE_WORD_BITS = 22 };

typedef struct {
    uint32_t kind : 3;
    uint32_t rbp_words : RULE_RBP_BITS; // how far below the top rbp is saved; 0 if it is unchanged
    uint32_t words : RULE_WORD_BITS;
} FrameRule;

// Returns false if the tables do not cover the address.
bool frame_rule_find(const EhFrame *tables, uint64_t address, FrameRule *rule);
