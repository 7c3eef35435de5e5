// The general registers of x86-64, numbered as instructions encode them.
#pragma once

// clang-format off
typedef enum {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    REGISTER_COUNT,
    NO_REGISTER = REGISTER_COUNT,
} Register;
// clang-format on
