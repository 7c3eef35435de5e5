// Remembers what Zydis has made of instructions, since decoding is half the cost of translating.
//
// An *encoding* here is an instruction less its displacement and its immediate. Those come last,
// and have no say in the rest. A few thousand encodings make up nearly all of any program.
#pragma once

#include "recorder/arch/x86_64/instruction.h"

typedef struct KnownEncodings KnownEncodings;

KnownEncodings *known_encodings_new(void);

// Fills in `decoded` and `operands` as Zydis would, and returns true, if the encoding is known.
bool known_encodings_find(const KnownEncodings *known, const uint8_t *bytes, size_t size_bytes,
                          Instruction *instruction);
// Notes an instruction that Zydis has had to decode.
void known_encodings_add(KnownEncodings *known, const uint8_t *bytes,
                         const Instruction *instruction);
