// Decodes one instruction of the program, and decides how it is translated.
#pragma once

#include "recorder/arch/x86_64/known_encodings.h"

typedef enum {
    DECODE_OK,
    DECODE_TRUNCATED,
    DECODE_INVALID, // on every processor
    DECODE_UNKNOWN, // perhaps newer than the decoder
} DecodeResult;

// Call these between arch_enter_library() and arch_leave_library(), since Zydis was built to use
// the thread pointer.
DecodeResult instruction_decode(Instruction *instruction, GuestAddress pc, const uint8_t *bytes,
                                size_t size_bytes);
// The same, but faster for the encodings that `known` has met. That may be NULL.
DecodeResult instruction_decode_with(KnownEncodings *known, Instruction *instruction,
                                     GuestAddress pc, const uint8_t *bytes, size_t size_bytes);
// The length of the instruction at `bytes`, or 0 if there is none.
unsigned instruction_length(const uint8_t *bytes, size_t size_bytes);

// How many of the instructions before this one belong to a client request that it ends.
unsigned instruction_request_prefix_count(const Instruction *instruction);
