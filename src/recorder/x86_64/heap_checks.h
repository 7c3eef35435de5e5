// The checks of the program's accesses to the heap, which heap/accesses.h describes.
#pragma once

#include "recorder/x86_64/builder.h"

#include <ucontext.h>

// In heap_probes.c.

// Emits the checks that go before an instruction, which is one of a block that ends before `end`.
void heap_checks_emit(Builder *builder, const Instruction *instruction, const Instruction *end);

// Whether the fault came from a probe. The code is in the cache.
bool heap_probe_faulted(const siginfo_t *info, const ucontext_t *interrupted);

// The size of the access at which the thread has just faulted, or 1 if that is not known.
unsigned heap_describe_faulting_access(const Thread *thread, bool *writes);

// In heap_exact_check.c, which is compiled to leave the vector registers alone.

// The exact check, as the handler of a hook whose data is an Access.
HookHandler heap_check_access;

// In heap_lanes.c.

// Returns false if this processor cannot run probes.
bool heap_checks_init(void);

// Checks the live lanes of a masked access or a gather. The thread's vector state is saved.
void heap_check_lanes(Thread *thread, const Access *access, GuestAddress base);
