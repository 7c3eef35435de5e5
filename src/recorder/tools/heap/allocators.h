// What is known about the program's allocators, and how much of its memory the checker therefore
// covers. allocator_hooks.h describes what becomes of each.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/heap/protocol.h"

// Whose malloc a file defines.
typedef enum {
    ALLOCATOR_ABSENT,
    ALLOCATOR_GLIBC,
    ALLOCATOR_MUSL,
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_TCMALLOC,
    ALLOCATOR_MIMALLOC,
    ALLOCATOR_TBB,
    ALLOCATOR_UNKNOWN,
} AllocatorKind;

// Whether it is a known allocator other than the C library's.
static inline bool allocator_is_foreign(AllocatorKind kind) {
    return kind > ALLOCATOR_MUSL && kind < ALLOCATOR_UNKNOWN;
}

typedef struct {
    AllocatorKind allocator;
    bool is_vetted; // observed.c has made sure that it will see every use of this file's allocator
} ModuleFacts;

ModuleFacts *module_facts(const Module *module);

// These record what allocator_hooks.c finds. The caller holds the recorder's lock.

void allocators_note_kind(const Module *module, AllocatorKind kind);
void allocators_note_own_code(AddressRange code); // of a foreign allocator
// The program has an allocation function of its own, which the C++ library's operators may call.
void allocators_note_observed_function(void);
// Functions of two families are one piece of code, as in tcmalloc.
void allocators_note_shared_code(void);

// The rest needs no lock.

bool allocators_have_foreign(void);
// Whether the C++ library's operators must be left to run, so that they reach the program's code.
bool allocators_operators_must_run(void);

HeapCoverage allocators_coverage(void);
// Coverage only gets worse.
void allocators_limit_coverage(HeapCoverage limit);

// Whether malloc, new and new[] can be told apart.
bool allocators_tell_families(void);

// Whether any of the frames, which may be HeapFrames, is known to be in a replaced allocator's own
// code. What that takes for itself is none of the program's business.
bool allocators_made_call(const GuestAddress *frames, unsigned count);

// From now on, new blocks come from the replaced allocator's own memory, because the program has
// asked it for something that only it can do with them.
void allocators_hand_over(void);

// These are about the function at whose entry the thread is.

// Whether its own code must give new blocks, after a hand-over.
bool allocators_leave_new_blocks(const Thread *thread);
// Whether its own code must get this block, which is not in the checker's heap.
bool allocators_claim_block(const Thread *thread, GuestAddress block);
// Whether its realloc to no bytes gives a block, as against freeing one.
bool allocators_keep_empty_blocks(const Thread *thread);
