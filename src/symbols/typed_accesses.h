// Which object an instruction accesses, and which of its bytes.
//
// value_flow.h puts the address in terms of a root, and type_clues.h says what that root points to.
// Clues often disagree without being wrong: a pointer to a member is also one into the whole
// object, and C code casts. So the answer is the largest type that holds all the best clues' types
// in the right places. If there is none, or if the code's steps do not fit its size, there is no
// answer, since a wrong name is worse than none.
#pragma once

#include "symbols/code_file.h"
#include "symbols/data_types.h"

typedef struct TypedFunction TypedFunction;

// NULL without debug information, and for code that value_flow.h cannot follow.
TypedFunction *typed_function_new(CodeFile *file, const Symbol *symbol);
void typed_function_free(TypedFunction *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypedFunction, typed_function_free)

typedef struct {
    DataPlace place; // of its first byte
    uint32_t size_bytes;
    bool writes;
    DebugInfo *info; // that has its type
} TypedAccess;

// For the instruction at this address. `stride_bytes` is the distance that was seen between its
// accesses, or 0.
bool typed_function_access(TypedFunction *function, uint64_t address, uint64_t stride_bytes,
                           TypedAccess *access);
