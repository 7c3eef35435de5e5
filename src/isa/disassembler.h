// Machine code to text. Each architecture has its own folder and one line in disassembler.c.
#pragma once

#include "trace/branch.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { SYNTAX_DEFAULT, SYNTAX_INTEL } Syntax; // the default is objdump's

enum { DISASSEMBLED_MAX_VARIABLES = 6 };

typedef struct {
    uint32_t size_bytes; // at least 1: bytes that are no instruction have the text "(bad)"
    BranchKind branch;
    uint64_t target; // of a direct jump or call
    bool is_nop;
    bool has_relative_address; // a memory operand is given by its distance from the instruction

    // The operands as numbers, which are equal where the operands are. Neither they nor
    // `constants` depend on where the instruction or its data lies.
    uint64_t variables[DISASSEMBLED_MAX_VARIABLES]; // registers and memory, in the default syntax's
                                                    // order
    uint32_t variable_count;
    uint64_t constants; // a digest of the numbers that it computes with

    // The text is for people.
    char mnemonic[48];
    char operands[160]; // a target is in hexadecimal, without 0x
} Disassembled;

// Decodes the first instruction of at least one byte.
typedef void Disassembler(const uint8_t *bytes, size_t size_bytes, uint64_t address, Syntax syntax,
                          Disassembled *result);

// For a ProfileBinary's architecture, or NULL if there is none.
Disassembler *disassembler_for(const char *architecture);

Disassembler disassemble_x86_64, disassemble_arm64;
