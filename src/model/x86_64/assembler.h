// The little that front_code.c and front_body.c need to write x86-64 code, and its registers:
//     rsi  the record        rbx  FirstLevel.times         r13  what bextr needs for a line's index
//     rdi  in Batch.blocks rbp  FirstLevel.indexed_ways  r14  the limit of rsi
//     edx  the time          r12  FirstLevel.line_starts   r15  in Batch.return_slots
// rax, rcx, r8 and r9 are scratch.
#pragma once

#include "model/x86_64/front_code.h"

#include <string.h>

enum { IF_NOT_BELOW = 0x83, IF_ZERO = 0x84, IF_NOT_ZERO = 0x85, IF_ABOVE = 0x87 };
enum { OPCODE_CALL = 0xe8, OPCODE_JUMP = 0xe9 };

static inline void put_bytes(uint8_t **at, const void *bytes, size_t count) {
    memcpy(*at, bytes, count);
    *at += count;
}

#define PUT(at, ...)                                                                               \
    put_bytes(at, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void put_32(uint8_t **at, uint64_t value) {
    put_bytes(at, &value, 4);
}

static inline void put_64(uint8_t **at, uint64_t value) {
    put_bytes(at, &value, 8);
}

// The displacement that ends an instruction.
static inline void put_relative(uint8_t **at, const void *target) {
    put_32(at, (uintptr_t)target - (uintptr_t)(*at + 4));
}

static inline void put_transfer(uint8_t **at, uint8_t opcode, const uint8_t *target) {
    PUT(at, opcode);
    put_relative(at, target);
}

static inline void put_conditional(uint8_t **at, uint8_t condition, const uint8_t *target) {
    PUT(at, 0x0f, condition);
    put_relative(at, target);
}

// An operation such as add or cmp, given by its ModRM byte, on a register and a 32-bit constant.
static inline void put_arithmetic(uint8_t **at, bool wide, uint8_t modrm, int64_t constant) {
    bool is_short = constant == (int8_t)constant;
    if (wide) PUT(at, 0x48);
    PUT(at, is_short ? 0x83 : 0x81, modrm);
    put_bytes(at, &constant, is_short ? 1 : 4);
}

// In front_body.c. Fetches `line`, after `line_before`, which is UNKNOWN_LINE if it can be any.
#define UNKNOWN_LINE UINT64_MAX
void put_fetch(FrontCode *code, uint64_t line, uint64_t line_before, uint8_t instruction);
